import { useLayoutEffect, useState } from 'react'
import logo from './logo.svg'
import { Notices, Status } from './status.tsx'
import { useEvent } from './ui/hooks.ts'
import { recall, remember } from './ui/memory.ts'
import { useWorkspace } from './workspace.ts'

const PREFERS_DARK = matchMedia('(prefers-color-scheme: dark)')

const MOON = 'M20 14.5A8 8 0 0 1 9.5 4a8 8 0 1 0 10.5 10.5z'
const SUN =
  'M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.5 1.5M17.5 17.5 19 19M5 19l1.5-1.5M17.5 6.5 19 5'

function ThemeSwitch() {
  const preferred = useEvent(PREFERS_DARK, 'change', () => (PREFERS_DARK.matches ? 'dark' : 'light'))
  const [chosen, setChosen] = useState(recall('theme'))
  const theme = chosen || preferred
  const other = theme === 'dark' ? 'light' : 'dark'
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme
  }, [theme])

  function toggle(): void {
    // Back at the system's theme, the page follows the system again.
    const choice = other === preferred ? '' : other
    remember('theme', choice)
    setChosen(choice)
  }

  return (
    <button type="button" className="icon" aria-label={`Use the ${other} theme`} onClick={toggle}>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d={theme === 'dark' ? SUN : MOON} />
      </svg>
    </button>
  )
}

function DatabaseChoice() {
  const { database, setDatabase } = useWorkspace()
  return (
    <select
      aria-label="Database"
      value={database}
      onChange={(event) => setDatabase(Number(event.target.value))}
    >
      {[...new Set([...Array(16).keys(), database])].map((number) => (
        <option key={number} value={number}>
          db {number}
        </option>
      ))}
    </select>
  )
}

export function Header() {
  return (
    <header className="masthead">
      <img src={logo} alt="" width="36" height="36" />
      <h1>Minium</h1>
      <p className="tagline">Redis, running in your browser.</p>
      <code className="install">npm install minium</code>
      <Status />
      <DatabaseChoice />
      <ThemeSwitch />
      <Notices />
    </header>
  )
}
