import { loader } from 'built:loader'
import type { DeleteOptions, Minium, OpenOptions, Salvage, StoreLocation } from './api.js'
import { checkOption, kindOf } from './checks.js'
import { createClient } from './client/client.js'
import { type InitOptions, type Instance, instantiate, type TabRole } from './engine/instance.js'
import { LocalTransport, type StoreTraits } from './engine/local-transport.js'
import { dialer } from './engine/outgoing.js'
import { initialize, ownEngine, type Recipe } from './engine/starting.js'
import { storageError } from './engine/storage.js'
import { Store, type StoreOptions } from './engine/store.js'
import { StoreDeletedError, StoreLockedError } from './errors.js'
import type { PartName } from './generated/parts.js'
import { readLocation, readOptions, type Settings } from './options.js'
import type { Platform } from './platform.js'
import { evict, openOnce, type Running } from './realm.js'
import type { StorageInfo } from './session/transport.js'
import { upgradeIfDue } from './upgrade.js'

const IN_MEMORY: StorageInfo = {
  persist: async () => false,
  estimate: async () => ({ usage: 0, quota: 0 }),
  isLeader: true,
}

/** Another tab takes the lead from one that freezes, and its upgrade then starts again. */
const MAX_UPGRADE_ATTEMPTS = 5

function fail(error: unknown): never {
  throw storageError(error)
}

export async function openOn(platform: Platform, options: OpenOptions = {}): Promise<Minium> {
  const settings = readOptions(options, platform)
  const place = placeOf(platform, settings)
  const start = () => startUpgraded(platform, settings, options)
  const hasOneEngine = settings.location === undefined || !platform.share
  const db = place === undefined ? (await start()).db : await openOnce(place, settings, hasOneEngine, start)
  const { onVersionChange } = settings
  if (onVersionChange) db.onClose((cause) => cause?.name === 'StoreVersionError' && onVersionChange())
  return db
}

/** What tells the store from the others of this realm. One that has no name or directory is always a new one. */
function placeOf(platform: Platform, { location, standsFor }: Settings): string | undefined {
  if (location !== undefined) return `"${platform.resolve?.(location) ?? location}"`
  return standsFor && `"${standsFor}" in memory`
}

async function startUpgraded(
  platform: Platform,
  settings: Settings,
  options: OpenOptions,
): Promise<Running & { db: Minium }> {
  for (let attempt = 1; ; attempt++) {
    const running = await start(platform, settings, options)
    const db = running.newClient()
    try {
      await upgradeIfDue(db, settings)
      return { ...running, db }
    } catch (error) {
      const failure = await db.close().catch((failure: Error) => failure)
      if (!(failure instanceof StoreLockedError) || attempt === MAX_UPGRADE_ATTEMPTS) throw failure ?? error
    }
  }
}

async function start(platform: Platform, settings: Settings, { config, now }: OpenOptions): Promise<Running> {
  const { location, standsFor, keepsCopy = false } = settings
  if (location !== undefined) platform.warmUp?.()
  // A copy must be able to follow whatever another tab writes.
  const preload: PartName[] = [...(settings.preload ?? []), ...(keepsCopy ? ['data' as const] : [])]
  const module = settings.wasm === undefined ? undefined : await compile(platform, settings.wasm)
  const newInstance = (): Promise<Instance> => (module ? givenEngine(module) : ownEngine(preload))
  const openEmpty = () => openOn(platform, { config, now, preload, wasm: module })
  if (location === undefined || !platform.share) {
    const store = await openStore(platform, await newInstance(), settings)
    // What a unit test may do with `db.sync` is what the page may.
    const synchronous = location === undefined && (standsFor === undefined || keepsCopy)
    return { store, newClient: () => clientOf(platform, store, location, { openEmpty, synchronous }) }
  }
  const optionsFor = (tab: TabRole): InitOptions => initOptions(platform, settings, 'stored', tab)
  const { store, storage } = await platform.share(
    location,
    keepsCopy,
    async (tab) => initialize(await newInstance(), optionsFor(tab), settings.now),
    settings.hasWorker ? (tab): Recipe => ({ options: optionsFor(tab), preload, module }) : undefined,
  )
  const traits = { storage, synchronous: keepsCopy, isShared: true, openEmpty }
  return { store, newClient: () => clientOf(platform, store, location, traits) }
}

/** The client that owns a store whose engine runs here. */
export function clientOf(
  platform: Platform,
  store: Store,
  location?: string,
  traits?: Partial<StoreTraits>,
): Minium {
  const storage =
    location === undefined
      ? IN_MEMORY
      : { persist: platform.persist, estimate: () => platform.estimate(location), isLeader: true }
  return createClient(
    LocalTransport.owning(store, {
      storage,
      networking: platform,
      synchronous: location === undefined,
      openEmpty: () => openOn(platform),
      ...traits,
    }),
  )
}

export async function salvageOn(platform: Platform, options: StoreLocation): Promise<Salvage> {
  const settings = readLocation(options, platform)
  const store = await openStore(platform, await loadEngine(platform, settings.wasm), settings, 'salvaged')
  const damage = store.engine.bindings.damage()
  const db = clientOf(platform, store)
  try {
    return { data: await db.export(), damage }
  } finally {
    await db.close()
  }
}

export async function deleteOn(platform: Platform, options: DeleteOptions): Promise<void> {
  const { signal, onBlocked, ...location } = Object(options) as DeleteOptions
  const settings = readLocation(location, platform)
  checkOption('signal', signal, typeof signal?.addEventListener === 'function', 'an AbortSignal')
  checkOption('onBlocked', onBlocked, typeof onBlocked === 'function', 'a function')
  signal?.throwIfAborted()
  if (settings.location === undefined)
    return evict(placeOf(platform, settings) as string, new StoreDeletedError('the store has been deleted'))
  await platform.deleteStorage(settings.location, { signal, onBlocked }).catch((error: unknown) => {
    throw signal?.aborted && error === signal.reason ? error : storageError(error)
  })
}

export async function loadEngine(platform: Platform, wasm?: OpenOptions['wasm']): Promise<Instance> {
  return wasm === undefined ? ownEngine([]) : instantiate(await compile(platform, wasm))
}

/** The last module that the option `wasm` gave, and that was of this version. */
let givenModule: WebAssembly.Module | undefined

async function givenEngine(module: WebAssembly.Module): Promise<Instance> {
  const instance = await instantiate(module)
  givenModule = module
  return instance
}

/** An instance with no store. A program that gives its stores an engine may be unable to load the package's own. */
export function spareEngine(part: PartName): Promise<Instance> {
  return givenModule ? instantiate(givenModule) : ownEngine([part])
}

function initOptions(
  platform: Platform,
  { location, config, port, version }: Settings,
  keeping: InitOptions['keeping'],
  tab?: TabRole,
): InitOptions {
  return { ...platform.describe(), config, keeping, tab, port, dir: location, version }
}

export async function openStore(
  platform: Platform,
  instance: Instance,
  settings: Settings,
  keeping: 'stored' | 'salvaged' = 'stored',
  extras: StoreOptions = {},
): Promise<Store> {
  const { location } = settings
  // Before storage is touched, so that a bad setting leaves nothing behind.
  const options = initOptions(platform, settings, location === undefined ? 'memory' : keeping)
  const { bindings } = await initialize(instance, options, settings.now, platform.cpuTime)
  const storage =
    location === undefined
      ? undefined
      : await platform.openStorage(location, bindings, keeping === 'stored').catch(fail)
  const store = new Store(instance, { storage, newAlarm: platform.newAlarm, ...dialer(platform), ...extras })
  await store.start()
  return store
}

async function compile(platform: Platform, wasm: string | object): Promise<WebAssembly.Module> {
  const kind = kindOf(wasm)
  if (kind === 'WebAssembly.Module') return wasm
  if (kind === 'String' || kind === 'URL')
    return loader.compile(await platform.readWasm(wasm as string | URL))
  if (kind === 'ArrayBuffer' || ArrayBuffer.isView(wasm)) return loader.compile(wasm as BufferSource)
  throw new TypeError('The option "wasm" must be a WebAssembly.Module, bytes or a URL')
}
