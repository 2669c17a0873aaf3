import { type KeyboardEvent, lazy, type ReactNode, Suspense, useState } from 'react'
import { Console } from './console/console.tsx'
import { Header } from './header.tsx'
import { Keys } from './keys/keys.tsx'
import { Benchmark } from './panels/benchmark.tsx'
import { Data } from './panels/data.tsx'
import { Network } from './panels/network.tsx'
import { PubSub } from './panels/pubsub.tsx'
import { Stats } from './panels/stats.tsx'
import { lookAtTabs } from './presence.ts'
import type { FirstStore } from './stores.ts'
import { Boundary } from './ui/boundary.tsx'
import { useDroppedFile, useEvent, usePoll } from './ui/hooks.ts'

const Lua = lazy(() => import('./panels/lua.tsx'))

const TITLES = {
  console: 'Console',
  keys: 'Keys',
  lua: 'Lua',
  pubsub: 'Pub/sub',
  network: 'Network',
  stats: 'Stats',
  benchmark: 'Benchmark',
  data: 'Data',
}
type PanelName = keyof typeof TITLES
const PANELS = Object.keys(TITLES) as PanelName[]

/** There the console has a column of its own, and no tab. */
const WIDE = matchMedia('(min-width: 62rem)')

export function App({ first }: { first: FirstStore }) {
  const { local } = first
  const [server, setServer] = useState(first.server)
  const [notice, setNotice] = useState(first.notice)
  const store = server ?? local
  const [database, setDatabase] = useState(0)
  const [selected, setSelected] = useState<Uint8Array>()

  const isWide = useEvent(WIDE, 'change', () => WIDE.matches)
  const hash = useEvent(window, 'hashchange', () => location.hash.slice(1))
  const offered = isWide ? PANELS.slice(1) : PANELS
  const active = offered.find((name) => name === hash) ?? offered[0]
  // A panel starts when it is first shown, and then keeps its state.
  const [started, setStarted] = useState<PanelName[]>([])
  if (!started.includes(active)) setStarted([...started, active])
  const show = (name: PanelName): void => location.replace(`#${name}`)

  const tabs = usePoll(local.kind === 'browser' ? local.db : undefined, lookAtTabs) ?? []
  const dropped = useDroppedFile(() => show('data'))

  function switchTo(next: typeof server): void {
    server?.db.close()
    setServer(next)
    setNotice(undefined)
    setDatabase(0)
    setSelected(undefined)
  }

  function moveAmongTabs(event: KeyboardEvent): void {
    const at = offered.indexOf(active)
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % offered.length, Home: 0, End: -1 }[event.key]
    const name = to === undefined ? undefined : offered.at(to)
    if (!name) return
    event.preventDefault()
    show(name)
    document.getElementById(`tab-${name}`)?.focus()
  }

  const { db, id } = store
  const panels: Record<PanelName, ReactNode> = {
    console: <Console key={id} db={db} onDatabase={setDatabase} onShowKey={setSelected} />,
    keys: (
      <Keys
        key={id}
        root={active === 'keys' ? db : undefined}
        {...{ database, selected }}
        onDatabase={setDatabase}
        onSelect={setSelected}
      />
    ),
    lua: <Lua db={db} database={database} />,
    pubsub: <PubSub key={id} db={db} tabs={tabs} />,
    network: <Network {...{ local, server }} isShown={active === 'network'} onSwitch={switchTo} />,
    stats: <Stats key={id} db={db} isShown={active === 'stats'} />,
    benchmark: <Benchmark />,
    data: <Data key={id} store={store} dropped={dropped} />,
  }

  return (
    <>
      <Header {...{ store, tabs, notice }} />
      <main className="workspace">
        <div className="tabs" role="tablist" aria-label="Panels" onKeyDown={moveAmongTabs}>
          {offered.map((name) => (
            <button
              key={name}
              id={`tab-${name}`}
              type="button"
              role="tab"
              aria-selected={name === active}
              aria-controls={`panel-${name}`}
              tabIndex={name === active ? 0 : -1}
              onClick={() => show(name)}
            >
              {TITLES[name]}
            </button>
          ))}
        </div>
        {PANELS.map((name) => (
          <section
            key={name}
            id={`panel-${name}`}
            className={`panel ${name}`}
            role={offered.includes(name) ? 'tabpanel' : undefined}
            aria-label={TITLES[name]}
            hidden={offered.includes(name) && name !== active}
          >
            <Boundary>
              <Suspense fallback={<p className="empty">Loading…</p>}>
                {(name === 'console' || started.includes(name)) && panels[name]}
              </Suspense>
            </Boundary>
          </section>
        ))}
      </main>
    </>
  )
}
