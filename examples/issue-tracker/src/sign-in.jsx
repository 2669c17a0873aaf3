import { ACCOUNTS } from '../shared/accounts.js'

function describe({ read, write }) {
  const onlyRead = read.filter((project) => !write.includes(project))
  const parts = [
    write.length > 0 && `Edits ${write.join(', ')}.`,
    onlyRead.length > 0 && `Reads ${onlyRead.join(', ')}.`,
  ]
  return parts.filter(Boolean).join(' ')
}

export function SignIn({ onChoose }) {
  return (
    <main className="sign-in">
      <h1 className="brand">Issues</h1>
      <p>Choose a sample account. Open a second tab to be someone else at the same time.</p>
      {[...ACCOUNTS].map(([account, rights]) => (
        <button key={account} type="button" onClick={() => onChoose(account)}>
          <span className="avatar" aria-hidden="true">
            {account[0]}
          </span>
          <strong>{account}</strong>
          <small>{describe(rights)}</small>
        </button>
      ))}
    </main>
  )
}
