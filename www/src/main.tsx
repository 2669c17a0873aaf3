import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app.tsx'
import { startWorkspace } from './workspace.ts'

// Not awaited, since the panels import from this file's bundle and would have to wait for its end.
startWorkspace().then(() =>
  createRoot(document.getElementById('app') as HTMLElement).render(
    <StrictMode>
      <App />
    </StrictMode>,
  ),
)

// Pages that are neither HTTPS nor on localhost have no service workers.
if (import.meta.env.PROD) navigator.serviceWorker?.register('./service-worker.js')
