import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './app.tsx'
import { startParser } from './words.ts'
import { startWorkspace } from './workspace.ts'

const PATIENCE_MS = 5000

function render(): void {
  createRoot(document.getElementById('app') as HTMLElement).render(
    <StrictMode>
      <App />
    </StrictMode>,
  )
}

function say(text: string): void {
  const splash = document.querySelector('.splash p')
  if (splash) splash.textContent = text
}

/** A tab cannot join a store while a script runs there. */
const hint = setTimeout(say, PATIENCE_MS, 'Still starting. If another tab is running a script, end it there.')

// Not awaited, since the panels import from this file's bundle and would have to wait for its end.
Promise.all([startWorkspace(), startParser()])
  .then(render, ({ message }: Error) => say(`Minium could not start. ${message}`))
  .finally(() => clearTimeout(hint))

// Pages that are neither HTTPS nor on localhost have no service workers.
if (import.meta.env.PROD) navigator.serviceWorker?.register('./service-worker.js')
