import { type ComponentType, type KeyboardEvent, lazy, Suspense, useState } from 'react'
import { Console } from './console/console.tsx'
import { Header } from './header.tsx'
import { Boundary } from './ui/boundary.tsx'
import { useFileDrops } from './ui/dropped.ts'
import { useEvent } from './ui/hooks.ts'
import { IsShown, Writes } from './ui/writes.tsx'
import { useWorkspace } from './workspace.ts'

interface Panel {
  title: string
  View: ComponentType<{ isShown: boolean }>
  /** It shows one store's data, and starts again with another store. */
  isPerStore?: boolean
}

const PANELS = {
  console: { title: 'Console', View: Console },
  keys: { title: 'Keys', View: lazy(() => import('./keys/keys.tsx')), isPerStore: true },
  search: { title: 'Search', View: lazy(() => import('./search/panel.tsx')), isPerStore: true },
  sync: { title: 'Sync', View: lazy(() => import('./sync/panel.tsx')) },
  lua: { title: 'Lua', View: lazy(() => import('./panels/lua.tsx')) },
  pubsub: { title: 'Pub/sub', View: lazy(() => import('./panels/pubsub.tsx')), isPerStore: true },
  network: { title: 'Network', View: lazy(() => import('./panels/network.tsx')) },
  stats: { title: 'Stats', View: lazy(() => import('./panels/stats.tsx')), isPerStore: true },
  benchmark: { title: 'Benchmark', View: lazy(() => import('./panels/benchmark.tsx')) },
  data: { title: 'Data', View: lazy(() => import('./panels/data.tsx')), isPerStore: true },
} satisfies Record<string, Panel>
type PanelName = keyof typeof PANELS
const NAMES = Object.keys(PANELS) as PanelName[]

/** There the console has a column of its own, and no tab. */
const WIDE = matchMedia('(min-width: 62rem)')

export function App() {
  const { store } = useWorkspace()
  const isWide = useEvent(WIDE, 'change', () => WIDE.matches)
  const hash = useEvent(window, 'hashchange', () => location.hash.slice(1))
  const offered = isWide ? NAMES.slice(1) : NAMES
  const active = offered.find((name) => name === hash) ?? offered[0]
  // A panel starts when it is first shown, and then keeps its state.
  const [started, setStarted] = useState<PanelName[]>([])
  if (!started.includes(active)) setStarted([...started, active])
  const show = (name: PanelName): void => location.replace(`#${name}`)

  useFileDrops(() => show('data'))

  function moveAmongTabs(event: KeyboardEvent): void {
    const at = offered.indexOf(active)
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % offered.length, Home: 0, End: -1 }[event.key]
    const name = to === undefined ? undefined : offered.at(to)
    if (!name) return
    event.preventDefault()
    show(name)
    document.getElementById(`tab-${name}`)?.focus()
  }

  function panel(name: PanelName) {
    const { title, View, isPerStore }: Panel = PANELS[name]
    const isShown = name === active || !offered.includes(name)
    return (
      <section
        key={name}
        id={`panel-${name}`}
        className={`panel ${name}`}
        role={offered.includes(name) ? 'tabpanel' : undefined}
        aria-label={title}
        hidden={!isShown}
      >
        <Boundary>
          <Suspense fallback={<p className="empty">Loading…</p>}>
            <IsShown value={isShown}>
              {(name === 'console' || started.includes(name)) && (
                <View key={isPerStore ? store.id : undefined} isShown={isShown} />
              )}
            </IsShown>
          </Suspense>
        </Boundary>
      </section>
    )
  }

  return (
    <>
      <Header />
      <Writes />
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
              {PANELS[name].title}
            </button>
          ))}
        </div>
        {NAMES.map(panel)}
      </main>
    </>
  )
}
