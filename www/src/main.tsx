import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app.tsx'
import { startParser } from './words.ts'
import { startWorkspace } from './workspace.ts'

function render(): void {
  createRoot(document.getElementById('app') as HTMLElement).render(
    <StrictMode>
      <App />
    </StrictMode>,
  )
}

function showFailure({ message }: Error): void {
  const splash = document.querySelector('.splash p') as HTMLElement
  splash.textContent = `Minium could not start. ${message}`
}

// Not awaited, since the panels import from this file's bundle and would have to wait for its end.
Promise.all([startWorkspace(), startParser()]).then(render, showFailure)

// Pages that are neither HTTPS nor on localhost have no service workers.
if (import.meta.env.PROD) navigator.serviceWorker?.register('./service-worker.js')
