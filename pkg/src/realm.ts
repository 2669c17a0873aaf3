// The stores that this realm has open, so that a module which is reloaded gets the engine that it had.
import type { Minium } from './api.js'
import type { Store } from './engine/store.js'
import { StoreLockedError, StoreVersionError } from './errors.js'
import { TABLE_ID } from './generated/table.js'
import type { Settings } from './options.js'

export interface Running {
  store: Store
  /** Gives a client that holds the store open. */
  newClient(): Minium
}

interface Entry {
  place: string
  settings: Settings
  running: Promise<Running>
}

/** It is global because a server's hot reload may evaluate the package itself again. */
function entries(): Set<Entry> {
  const realm = globalThis as unknown as Record<symbol, Set<Entry> | undefined>
  const key = Symbol.for(`minium.stores.${TABLE_ID}`)
  realm[key] ??= new Set()
  return realm[key]
}

function areAlike(a: Settings, b: Settings): boolean {
  const textOf = ({ config, keepsCopy, hasWorker, preload, version }: Settings): string =>
    JSON.stringify([config, keepsCopy ?? false, hasWorker, preload, version])
  // Each copy of the package has a default clock of its own.
  const isSameClock = a.now === b.now || !(a.hasOwnClock || b.hasOwnClock)
  return textOf(a) === textOf(b) && isSameClock
}

/** The store, once it is open and if it still is. Otherwise this waits until it has let go of its storage. */
async function whenOpen(entry: Entry): Promise<Running | undefined> {
  const running = await entry.running.catch(() => undefined)
  if (running?.store.accepting) return running
  await running?.store.ended
  entries().delete(entry)
  return undefined
}

/**
 * Gives a client of the store at `place`, which `start` opens unless it is open already. With `hasOneEngine` there
 * cannot be a second engine for other settings, as there can among tabs.
 */
export async function openOnce(
  place: string,
  settings: Settings,
  hasOneEngine: boolean,
  start: () => Promise<Running & { db: Minium }>,
): Promise<Minium> {
  for (;;) {
    const entry = [...entries()].find(
      (it) => it.place === place && (hasOneEngine || areAlike(it.settings, settings)),
    )
    if (!entry) break
    const running = await whenOpen(entry)
    if (!running?.store.accepting) continue
    if (areAlike(entry.settings, settings)) return running.newClient()
    const [theirs = 0, own = 0] = [entry.settings.version, settings.version]
    if (theirs === own)
      throw new StoreLockedError(`This program has ${place} open already, with other options`)
    const outdated = new StoreVersionError(
      `the data has version ${Math.max(theirs, own)}, which is newer than the option "version"`,
    )
    if (theirs > own) throw outdated
    await running.store.evict(outdated)
  }
  const starting = start()
  const entry = { place, settings, running: starting }
  entries().add(entry)
  const forget = (): unknown => entries().delete(entry)
  starting.then(({ store }) => store.ended).then(forget, forget)
  return (await starting).db
}

/** Closes the store at `place` if it is open, and tells its clients why. */
export async function evict(place: string, cause: Error): Promise<void> {
  for (const entry of entries()) if (entry.place === place) await (await whenOpen(entry))?.store.evict(cause)
}
