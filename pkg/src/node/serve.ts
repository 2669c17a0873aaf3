import { resolve } from 'node:path'
import type { Store } from '../engine/store.js'
import { acceptWire } from '../net/wire-peer.js'
import { clientOf, loadEngine, openStore } from '../open.js'
import { systemClock } from '../options.js'
import { configFiles } from './config-files.js'
import { announce, listen, stopListening } from './listeners.js'
import { nodePlatform } from './platform.js'
import { adoptRedisData } from './redis-data.js'

export interface ServeOptions {
  /** A redis.conf. */
  file: string | undefined
  /** Each is a setting's name and its values. */
  flags: string[][]
  persistent: boolean
}

const DEFAULT_DIR = './minium-data'

/** Serves a store until SHUTDOWN, SIGTERM or SIGINT. */
export async function serve({ file, flags, persistent }: ServeOptions): Promise<void> {
  const configuredEngine = async () => {
    const engine = await loadEngine(nodePlatform)
    return {
      engine,
      plan: engine.bindings.read_config(configFiles, file && resolve(file), flags, persistent),
    }
  }
  const { engine, plan } = await configuredEngine()
  if (plan.ignored.length > 0)
    console.error(`minium: these settings have no effect here: ${plan.ignored.join(', ')}`)
  const location = persistent ? resolve(plan.dir || DEFAULT_DIR) : undefined
  const openAt = async (location: string) => {
    const settings = { location, config: [], now: systemClock }
    const store = await openStore(nodePlatform, (await configuredEngine()).engine, settings)
    return clientOf(nodePlatform, store, location)
  }
  const adopted = location && (await adoptRedisData(location, plan.redisFiles, openAt))
  if (adopted)
    console.log(`Loaded ${adopted.keys} keys and ${adopted.commands} commands from ${adopted.source}`)

  let useStore!: (store: Store) => void
  const opened = new Promise<Store>((resolve) => {
    useStore = resolve
  })
  const whenOpen = (use: (store: Store) => unknown): void => {
    // A failure of the store is reported below.
    opened.then(use).catch(() => {})
  }
  const listeners = await listen(plan, (wire) => whenOpen((store) => acceptWire(store, wire)))
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => whenOpen((store) => store.close()))

  const { port } = listeners
  const store = await openStore(nodePlatform, engine, { location, config: [], now: systemClock, port })
  useStore(store)
  announce(listeners)
  const failure = await store.ended
  await stopListening(listeners)
  if (failure) throw failure
}
