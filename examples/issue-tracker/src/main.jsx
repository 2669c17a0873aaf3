import { StrictMode, useCallback, useEffect, useState } from 'react'
import { createRoot } from 'react-dom/client'
import { openStore } from './data.js'
import { SignIn } from './sign-in.jsx'
import { Tracker } from './tracker.jsx'
import './style.css'

function App() {
  // It is kept for each tab, so two tabs can be two users.
  const [account, setAccount] = useState(() => sessionStorage.getItem('account'))
  const [db, setDb] = useState()
  const [error, setError] = useState()
  const signOut = useCallback(() => setAccount(null), [])

  useEffect(() => {
    if (!account) return sessionStorage.removeItem('account')
    sessionStorage.setItem('account', account)
    const opening = openStore(account)
    opening.then(setDb, setError)
    return () => {
      setDb(undefined)
      opening.then(
        (db) => db.close(),
        () => {},
      )
    }
  }, [account])

  if (error) return <p role="alert">The issues cannot be opened: {error.message}</p>
  if (!account) return <SignIn onChoose={setAccount} />
  return db && <Tracker db={db} account={account} onSignOut={signOut} />
}

createRoot(document.getElementById('root')).render(
  <StrictMode>
    <App />
  </StrictMode>,
)

if (import.meta.env.PROD) navigator.serviceWorker?.register('/sw.js')
