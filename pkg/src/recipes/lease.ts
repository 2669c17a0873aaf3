import type { Minium } from '../api.js'
import { sleep } from '../sleep.js'

export const DEFAULT_LEASE_MS = 10_000

/** The lease ran out, or its key was removed, while it was thought to be held. */
export class LockLostError extends Error {
  override readonly name = 'LockLostError'
}

/** Gives the next token, or 0 with no counter, and otherwise the holder's time left. */
const TAKE = `
if redis.call('exists', KEYS[1]) == 1 then return {0, redis.call('pttl', KEYS[1])} end
local token = KEYS[2] and redis.call('incr', KEYS[2]) or 0
redis.call('set', KEYS[1], ARGV[1], 'px', ARGV[2])
return {1, token}`

/** The start of a script that only the owner, ARGV[1], of the lease at KEYS[1] gets through. */
export const OWNER_ONLY = `if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end`

const RENEW = `${OWNER_ONLY} return redis.call('pexpire', KEYS[1], ARGV[2])`
const RELEASE = `${OWNER_ONLY} redis.call('del', KEYS[1]) redis.call('publish', KEYS[1], '') return 1`

export interface Terms {
  /** Holds the owner's id. Its release is published on the channel of the same name. */
  key: string
  /** The key that counts the holders, if they need tokens. */
  counter?: string
  ms: number
}

/** The sole right to something, which is renewed until it is released and lapses if its holder dies. */
export class Lease {
  readonly owner = crypto.getRandomValues(new Uint32Array(4)).join('-')
  token = 0
  readonly #db: Minium
  readonly #terms: Terms
  readonly #ending = new AbortController()
  readonly signal = this.#ending.signal
  #renewal: ReturnType<typeof setTimeout> | undefined
  #expiry: ReturnType<typeof setTimeout> | undefined
  #released: Promise<boolean> | undefined

  constructor(db: Minium, terms: Terms) {
    this.#db = db
    this.#terms = terms
  }

  /** Tries once. Gives how long the present holder may keep it, or undefined on success. */
  async attempt(): Promise<number | undefined> {
    const { key, counter, ms } = this.#terms
    const keys = counter === undefined ? [key] : [key, counter]
    const askedAt = performance.now()
    const reply = await this.#db.eval(TAKE, keys.length, keys, this.owner, ms)
    const [isTaken, figure] = reply as [number, number]
    // A key with no deadline is not a lease, but may yet be deleted.
    if (!isTaken) return figure < 0 ? ms : figure + 1
    this.token = figure
    this.#holdFrom(askedAt)
    return undefined
  }

  /** Sleeps between tries, until a release is published or the holder's time is up. */
  async take(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted()
    if ((await this.attempt()) !== undefined) await this.#waitForTurn(signal)
    if (!signal?.aborted) return
    await this.release()
    throw signal.reason
  }

  async #waitForTurn(signal: AbortSignal | undefined): Promise<void> {
    let waking = new AbortController()
    const wake = (): void => waking.abort()
    const unsubscribe = await this.#db.subscribe(this.#terms.key, wake)
    signal?.addEventListener('abort', wake)
    try {
      for (;;) {
        signal?.throwIfAborted()
        // Before the try, so that a release just after it is not slept through.
        waking = new AbortController()
        const left = await this.attempt()
        if (left === undefined) return
        await sleep(left, waking.signal)
      }
    } finally {
      signal?.removeEventListener('abort', wake)
      unsubscribe()
    }
  }

  /** Time counts from the request, so the holder gives up no later than the store does. */
  #holdFrom(askedAt: number): void {
    const left = askedAt + this.#terms.ms - performance.now()
    clearTimeout(this.#expiry)
    this.#expiry = later(() => this.#lose(), left)
    this.#renewal = later(() => this.#renew(), left / 3)
  }

  async #renew(): Promise<void> {
    const { key, ms } = this.#terms
    const askedAt = performance.now()
    try {
      const isOwner = await this.#db.eval(RENEW, 1, key, this.owner, ms)
      if (!isOwner) this.#lose()
      else if (!this.signal.aborted) this.#holdFrom(askedAt)
    } catch (error) {
      if ((error as Error).name === 'StoreClosedError') this.#lose(error)
      else if (!this.signal.aborted) this.#renewal = later(() => this.#renew(), ms / 10)
    }
  }

  #lose(cause?: unknown): void {
    this.#end(new LockLostError(`The lease on ${this.#terms.key} was lost`, { cause }))
  }

  #end(reason?: Error): void {
    clearTimeout(this.#renewal)
    clearTimeout(this.#expiry)
    this.#ending.abort(reason)
  }

  /** Tells whether it was still held. */
  release(): Promise<boolean> {
    const wasHeld = !this.signal.aborted
    this.#end()
    this.#released ??= this.#db
      .eval(RELEASE, 1, this.#terms.key, this.owner)
      .then((isOwner) => wasHeld && isOwner === 1)
    return this.#released
  }
}

/** A timer that does not keep Node alive. A browser's timers are numbers. */
function later(callback: () => void, ms: number): ReturnType<typeof setTimeout> {
  const timer = setTimeout(callback, Math.max(ms, 0))
  timer.unref?.()
  return timer
}
