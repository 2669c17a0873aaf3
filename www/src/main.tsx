import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app.tsx'
import { openFirstStore } from './stores.ts'

const first = await openFirstStore()

createRoot(document.getElementById('app') as HTMLElement).render(
  <StrictMode>
    <App first={first} />
  </StrictMode>,
)

// Pages that are neither HTTPS nor on localhost have no service workers.
if (import.meta.env.PROD) navigator.serviceWorker?.register('./service-worker.js')
