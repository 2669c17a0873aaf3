import type { Minium } from '../api.js'
import { checkCount, checkType, rejectUnknownOptions } from '../checks.js'
import { MAX_TIMEOUT_MS } from '../sleep.js'
import { DEFAULT_LEASE_MS, Lease, OWNER_ONLY } from './lease.js'

export interface CacheOptions<T> {
  /** How long a value is kept, in milliseconds. */
  ttl: number
  /** Fetches a value from its source. `undefined` is given to the caller and not kept. */
  load(key: string): T | Promise<T>
  /** Writes a value to its source, for `set`. */
  save?: ((key: string, value: T) => unknown) | undefined
  /** For how long after `ttl` a value may still be given when its load fails, in milliseconds. The default is never. */
  staleIfError?: number | undefined
  /** Gets the error of a load, when a stale value was given in its place. */
  onStale?: ((error: unknown, key: string) => void) | undefined
  /** How values become text. The default is `JSON`. */
  codec?: { stringify(value: T): string; parse(text: string): T } | undefined
  /** How long a tab that has died in a load holds the others up, in milliseconds. The default is 10,000. */
  lease?: number | undefined
}

export interface Cache<T> {
  /** The kept value, or else the result of one load, however many clients ask. */
  get(key: string): Promise<T>
  /** Saves the value and then keeps it. If saving fails, nothing is kept. */
  set(key: string, value: T): Promise<void>
  /** Forgets the value, also one that is being loaded. */
  delete(key: string): Promise<void>
}

/** KEYS[3] is a copy that outlasts the value. So the value's own key is fresh for any reader, whatever its options. */
const KEEP = `${OWNER_ONLY}
if ARGV[4] then redis.call('set', KEYS[3], ARGV[2], 'px', ARGV[4]) else redis.call('del', KEYS[3]) end
redis.call('set', KEYS[2], ARGV[2], 'px', ARGV[3])
return 1`

/** A look-aside cache. A key's loads and writes take turns, so a slow load never replaces a newer value. */
export function createCache<T>(db: Minium, name: string, options: CacheOptions<T>): Cache<T> {
  const { ttl, load, save = () => {}, codec = JSON, lease: ms = DEFAULT_LEASE_MS, ...rest } = options
  const { staleIfError, onStale = () => {}, ...unknown } = rest
  rejectUnknownOptions('createCache', unknown)
  checkType('name', name, 'string')
  checkCount('ttl', ttl)
  checkCount('lease', ms, MAX_TIMEOUT_MS)
  checkType('load', load, 'function')
  checkType('save', save, 'function')
  checkType('onStale', onStale, 'function')
  if (staleIfError !== undefined) checkCount('staleIfError', staleIfError, Number.MAX_SAFE_INTEGER - ttl)
  const lifetimes = staleIfError === undefined ? [ttl] : [ttl, ttl + staleIfError]
  const loads = new Map<string, Promise<string | undefined>>()

  function placeOf(key: string): string {
    checkType('key', key, 'string')
    return `cache:{${name}:${key}}`
  }

  const staleOf = (key: string): string => `${placeOf(key)}:stale`
  const forget = (key: string): Promise<unknown> => db.del(placeOf(key), staleOf(key))

  async function inTurn<R>(
    key: string,
    work: (keep: (text: string) => Promise<unknown>) => Promise<R>,
  ): Promise<R> {
    const place = placeOf(key)
    const turn = `${place}:lease`
    const lease = new Lease(db, { key: turn, ms })
    await lease.take()
    try {
      return await work((text) =>
        db.eval(KEEP, 3, turn, place, staleOf(key), lease.owner, text, ...lifetimes),
      )
    } finally {
      // If this fails the lease lapses.
      lease.release().catch(() => {})
    }
  }

  const fill = (key: string): Promise<string | undefined> =>
    inTurn(key, async (keep) => {
      const theirs = await db.get(placeOf(key))
      if (theirs !== null) return theirs
      let value: T
      try {
        value = await load(key)
      } catch (error) {
        const stale = staleIfError === undefined ? null : await db.get(staleOf(key))
        if (stale === null) throw error
        onStale(error, key)
        return stale
      }
      if (value === undefined) {
        // The source no longer has it, so a later failure must not bring it back.
        if (staleIfError !== undefined) await db.del(staleOf(key))
        return undefined
      }
      const text = codec.stringify(value)
      await keep(text)
      return text
    }).finally(() => loads.delete(key))

  return {
    async get(key) {
      let text: string | null | undefined = await db.get(placeOf(key))
      if (text === null) {
        if (!loads.has(key)) loads.set(key, fill(key))
        text = await loads.get(key)
      }
      // Also for the caller that loaded it, so that a hit and a miss give the same.
      return text === undefined ? (undefined as T) : codec.parse(text)
    },

    async set(key, value) {
      const text = codec.stringify(value)
      if (typeof text !== 'string') throw new TypeError(`The cache cannot keep ${String(value)}`)
      await inTurn(key, async (keep) => {
        // First, so that a tab that dies while it saves leaves no old value behind.
        await forget(key)
        await save(key, value)
        // With the lease lost, another client may have loaded the old value.
        if (!(await keep(text))) await forget(key)
      })
    },

    async delete(key) {
      await inTurn(key, () => forget(key))
    },
  }
}
