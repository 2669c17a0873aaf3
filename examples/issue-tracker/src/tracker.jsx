import { useLive, useSync } from 'minium/react'
import { useEffect, useState } from 'react'
import { ACCOUNTS, tokenOf } from '../shared/accounts.js'
import { listProjects, SYNC_URL } from './data.js'
import { Project } from './project.jsx'

export function Tracker({ db, account, onSignOut }) {
  const [failures, setFailures] = useState([])
  const report = (failure) => setFailures((all) => [...all, { id: crypto.randomUUID(), ...failure }])
  const onError = (error) => report({ error })
  const { link, online, pending, error } = useSync(db, SYNC_URL, {
    token: tokenOf(account),
    onRejected: report,
  })
  const { data: projects = [] } = useLive(link && db, listProjects)
  const [chosen, choose] = useState()
  const project = projects.find(({ id }) => id === chosen) ?? projects[0]

  // A logout in any tab ends the links of all.
  useEffect(() => {
    if (error?.code === 'LEFT') onSignOut()
  }, [error, onSignOut])

  function logOut() {
    if (pending === 0 || confirm(`Log out and lose ${changes(pending)} that the server does not have yet?`))
      link.logout({ force: pending > 0 }).catch(onError)
  }

  return (
    <div className="tracker">
      <header>
        <h1 className="brand">Issues</h1>
        <p role="status" className={`status ${online ? 'online' : 'offline'}`}>
          {online ? (pending ? `Sending ${changes(pending)}` : 'Synced') : 'Offline'}
          {!online && pending > 0 && `, ${changes(pending)} waiting`}
        </p>
        <span className="account">{account}</span>
        <button type="button" onClick={logOut} disabled={!link}>
          Log out
        </button>
      </header>
      <nav aria-label="Projects">
        {projects.map(({ id, name, open }) => (
          <button key={id} type="button" aria-current={id === project.id} onClick={() => choose(id)}>
            {name} <small>{open}</small>
          </button>
        ))}
      </nav>
      <main>
        {error && !['NETWORK', 'LEFT'].includes(error.code) && (
          <Trouble error={error} onRecover={(choice) => link.recover(choice).catch(onError)} />
        )}
        {failures.map((failure) => (
          <Failure
            key={failure.id}
            {...failure}
            onDismiss={() => setFailures((all) => all.filter((it) => it !== failure))}
          />
        ))}
        {project ? (
          <Project
            key={project.id}
            db={db}
            project={project}
            account={account}
            canWrite={ACCOUNTS.get(account).write.includes(project.id)}
            onError={onError}
          />
        ) : (
          <p className="empty">Your projects appear once the server has been reached.</p>
        )}
      </main>
    </div>
  )
}

const changes = (count) => (count === 1 ? '1 change' : `${count} changes`)

function Trouble({ error, onRecover }) {
  return (
    <div role="alert" className="notice">
      <p>
        <strong>Not syncing.</strong> {error.message}
      </p>
      {error.code === 'RESET' && (
        <div className="actions">
          <button type="button" onClick={() => onRecover('upload')}>
            Upload my copy
          </button>
          <button type="button" onClick={() => onRecover('discard')}>
            Use the server’s
          </button>
        </div>
      )}
    </div>
  )
}

/** A write that the server has rejected, or that this device has refused at once and so has no `commands`. */
function Failure({ error, commands, onDismiss }) {
  return (
    <div role="alert" className="notice">
      <div>
        <p>
          <strong>{commands ? 'A change was undone.' : 'That did not work.'}</strong>{' '}
          {error.message.replace(/^[A-Z]{3,} /, '')}
        </p>
        {commands && (
          <details>
            <summary>What was written</summary>
            <pre>{commands.map((words) => words.join(' ')).join('\n')}</pre>
          </details>
        )}
      </div>
      <button type="button" onClick={onDismiss}>
        Dismiss
      </button>
    </div>
  )
}
