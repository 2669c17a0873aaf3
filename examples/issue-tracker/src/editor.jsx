import { useEffect, useRef, useState } from 'react'

export function Editor({ issue, canWrite, onSave, onDelete, onClose }) {
  const dialog = useRef()
  const [error, setError] = useState()
  const close = () => dialog.current?.close()
  useEffect(() => dialog.current.showModal(), [])

  function submit(event) {
    event.preventDefault()
    onSave(Object.fromEntries(new FormData(event.target))).then(close, setError)
  }

  return (
    <dialog ref={dialog} onClose={onClose} aria-label={issue.id ? 'Issue' : 'New issue'}>
      <form onSubmit={submit}>
        <label>
          Title
          <input name="title" defaultValue={issue.title} readOnly={!canWrite} required />
        </label>
        <label>
          Description
          <textarea name="body" defaultValue={issue.body} readOnly={!canWrite} rows={5} />
        </label>
        <label>
          Priority
          <select name="priority" defaultValue={issue.priority} disabled={!canWrite}>
            <option>low</option>
            <option>normal</option>
            <option>high</option>
          </select>
        </label>
        {error && <p role="alert">{error.message}</p>}
        <div className="actions">
          {canWrite && issue.id && (
            <button type="button" className="danger" onClick={() => onDelete().then(close, setError)}>
              Delete
            </button>
          )}
          <button type="button" onClick={close}>
            Cancel
          </button>
          {canWrite && (
            <button type="submit" className="primary">
              Save
            </button>
          )}
        </div>
      </form>
    </dialog>
  )
}
