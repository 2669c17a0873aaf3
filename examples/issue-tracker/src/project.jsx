import { useLive } from 'minium/react'
import { useState } from 'react'
import { addIssue, deleteIssue, editIssue, findIssues } from './data.js'
import { Editor } from './editor.jsx'

const PAGE = 50
const NEW_ISSUE = { title: '', body: '', priority: 'normal' }
const day = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' })

export function Project({ db, project, account, canWrite, onError }) {
  const [status, setStatus] = useState('open')
  const [text, setText] = useState('')
  const [limit, setLimit] = useState(PAGE)
  const [edited, edit] = useState()
  const { data, error } = useLive(
    db,
    (db) => findIssues(db, { project: project.id, status, text, limit }),
    [project.id, status, text, limit],
    { keepPrevious: true },
  )

  async function save(fields) {
    if (edited === NEW_ISSUE) await addIssue(db, { project: project.id, author: account }, fields)
    else if (!(await editIssue(db, edited, fields))) throw new Error('Someone has deleted this issue.')
  }

  return (
    <>
      <div className="heading">
        <h2>{project.name}</h2>
        {canWrite ? (
          <button type="button" className="primary" onClick={() => edit(NEW_ISSUE)}>
            New issue
          </button>
        ) : (
          <span className="chip">Read only</span>
        )}
      </div>
      <div className="filters">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search issues"
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <div className="switch">
          {['open', 'closed'].map((it) => (
            <button key={it} type="button" aria-pressed={it === status} onClick={() => setStatus(it)}>
              {it}
            </button>
          ))}
        </div>
      </div>
      {error && <p role="alert">{error.message}</p>}
      {data?.total === 0 && <p className="empty">No {status} issues were found.</p>}
      {data?.total > 0 && (
        <ul className="issues" aria-label="Issues">
          {data.items.map((issue) => (
            <li key={issue.id}>
              <input
                type="checkbox"
                aria-label={`Closed: ${issue.title}`}
                checked={issue.status === 'closed'}
                disabled={!canWrite}
                onChange={({ target }) =>
                  editIssue(db, issue, { status: target.checked ? 'closed' : 'open' }).catch(onError)
                }
              />
              <div>
                <button type="button" className="title" onClick={() => edit(issue)}>
                  {issue.title}
                </button>
                <p>{issue.body}</p>
              </div>
              <div className="facts">
                {issue.isPending && <span className="chip pending">Not synced</span>}
                {issue.priority !== 'normal' && (
                  <span className={`chip ${issue.priority}`}>{issue.priority}</span>
                )}
                <small>
                  {issue.author}, {day.format(issue.created)}
                </small>
              </div>
            </li>
          ))}
        </ul>
      )}
      {data?.total > limit && (
        <button type="button" onClick={() => setLimit(limit + PAGE)}>
          Show more
        </button>
      )}
      {edited && (
        <Editor
          issue={edited}
          canWrite={canWrite}
          onSave={save}
          onDelete={() => deleteIssue(db, edited)}
          onClose={() => edit(undefined)}
        />
      )}
    </>
  )
}
