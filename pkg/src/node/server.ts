import { resolve } from 'node:path'
import { Hooks } from '../access/hooks.js'
import type { AccessSettings } from '../access/options.js'
import type { Minium } from '../api.js'
import type { Store, StoreOptions } from '../engine/store.js'
import { acceptWire } from '../engine/wire-peer.js'
import { parseAddress } from '../net/address.js'
import type { Wire } from '../net/wire.js'
import { clientOf, loadEngine, openStore } from '../open.js'
import { systemClock } from '../options.js'
import type { Platform } from '../platform.js'
import { configFiles } from './config-files.js'
import { becomeGateway } from './gateway.js'
import { listenInThreads } from './io-threads.js'
import { type Addresses, listen } from './listeners.js'
import { adoptRedisData } from './redis-data.js'
import { reportEvents } from './sentinel-events.js'

export interface ServerOptions {
  /** A redis.conf or a sentinel.conf. */
  file: string | undefined
  /** Each is a setting's name and its values. */
  flags: string[][]
  persistent: boolean
  isSentinel: boolean
  access?: AccessSettings | undefined
  /** The URL of the Redis that it is a gateway to. */
  upstream?: string | undefined
}

export interface Log {
  log(line: string): void
  error(line: string): void
}

export interface Server {
  store: Store
  /** The store's directory, unless it is in memory. */
  location: string | undefined
  listeners: Addresses
  hooks: Hooks | undefined
  /** The client that has made it a gateway, and owns the store. */
  db: Minium | undefined
  /** Resolves once the store has ended and its ports are free: with the failure, if one ended it. */
  ended: Promise<Error | undefined>
}

const DEFAULT_DIR = './minium-data'

/** The flags were checked before anything was bound, but the stored users are known only now. */
async function guard(store: Store, { exposure }: Addresses): Promise<void> {
  if (!exposure || store.engine.bindings.has_password()) return
  await store.close()
  throw new Error(
    `${exposure}, and a command has removed the default user's password: give a new --requirepass`,
  )
}

/** Opens a store and listens for its clients. */
export async function startServer(platform: Platform, options: ServerOptions, log: Log): Promise<Server> {
  const { flags, persistent, isSentinel, access, upstream } = options
  if (upstream) parseAddress(upstream)
  const file = options.file && resolve(options.file)
  const configuredEngine = async () => {
    const engine = await loadEngine(platform)
    return { engine, plan: engine.bindings.read_config(configFiles, file, flags, persistent, isSentinel) }
  }
  const { engine, plan } = await configuredEngine()
  if (plan.ignored.length > 0)
    log.error(`minium: these settings have no effect here: ${plan.ignored.join(', ')}`)
  // Sentinels commonly share a `dir`, since Redis keeps their state in the file itself.
  const dir = isSentinel && file ? `${file}.state` : plan.dir || DEFAULT_DIR
  const location = persistent ? resolve(dir) : undefined
  const openAt = async (location: string) => {
    const settings = { location, config: [], now: systemClock }
    return clientOf(
      platform,
      await openStore(platform, (await configuredEngine()).engine, settings),
      location,
    )
  }
  const adopted = location ? await adoptRedisData(location, plan.redisFiles, openAt) : undefined
  if (adopted) log.log(`Loaded ${adopted.keys} keys and ${adopted.commands} commands from ${adopted.source}`)
  if (adopted?.wasCut)
    log.error('minium: the append-only file is cut short, so its last command or transaction was left out')

  let onOpened!: (store: Promise<Store>) => void
  const opened = new Promise<Store>((resolve) => {
    onOpened = resolve
  })
  const served = {
    isOpen: plan.isOpen && !access,
    hasPlayground: !isSentinel,
    takesTokens: access !== undefined,
  }
  const accept = (wire: Wire): void => {
    opened.then((store) => acceptWire(store, wire)).catch(() => wire.destroy())
  }
  const report = (line: string): void => log.error(line)
  const onFailure = (error: Error): unknown => opened.then((store) => store.end(error)).catch(() => {})
  // As in Redis, the number includes the thread that runs the commands.
  const listeners = await (plan.ioThreads > 1
    ? listenInThreads(plan.ioThreads - 1, { ...plan, ...served }, accept, { warn: report, onFailure })
    : listen({ ...plan, ...served }, accept))
  let hooks: Hooks | undefined
  const extras: StoreOptions = {
    sendPosts: isSentinel ? reportEvents(log, plan.dir) : (it) => hooks?.poll(it),
  }
  let db: Minium | undefined
  const prepare = async (store: Store): Promise<Store> => {
    hooks = access && new Hooks(store, access, { report })
    await guard(store, listeners)
    if (upstream) {
      db = clientOf(platform, store)
      await becomeGateway(db, upstream, report)
    }
    return store
  }
  const settings = { location, config: [], now: systemClock, port: listeners.port }
  onOpened(openStore(platform, engine, settings, 'stored', extras).then(prepare))
  const store = await opened.catch(async (error: unknown) => {
    await listeners.stop()
    throw error
  })
  const ended = store.ended.then(async (failure) => {
    await listeners.stop()
    return failure
  })
  return { store, location, listeners, hooks, db, ended }
}
