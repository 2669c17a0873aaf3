import type { Minium } from '../api.js'
import { sleep } from '../sleep.js'

export const DEFAULT_LEASE_MS = 10_000

/** The lease ran out, or its key was removed, while it was thought to be held. */
export class LockLostError extends Error {
  override readonly name = 'LockLostError'
}

/** How long the first waiter has to claim its turn. It may have died. */
const TURN_MS = 1000
/** How long the queue outlasts the time at which its waiters will next try. */
const QUEUE_MARGIN_MS = 60_000

/** A device refuses a script with this first line on keys that sync: offline, two devices would both get the lock. */
const LOCK = '--!lock'

/** Keeps the lease at KEYS[1] for the first waiter in the queue at KEYS[2], if there is one. */
const PASS_ON = `
local function pass_on()
  local waiter = redis.call('lpop', KEYS[2])
  if waiter then
    redis.call('set', KEYS[1], waiter, 'px', ${TURN_MS})
    redis.call('publish', KEYS[1], '')
  end
  return waiter
end`

/** The last token of any lock. One counter for all leaves nothing behind for each name. */
const COUNTER = 'lock:token'

const DRAW_TOKEN = `
local function draw_token(counter, floor)
  local token = math.max(tonumber(redis.call('get', counter)) or 0, floor) + 1
  redis.call('set', counter, token)
  return token
end`

/**
 * Gives 0 and the holder's time left, or else 1 and a token. A key with no deadline may yet be deleted. KEYS[3] is
 * the lock's own counter and KEYS[4] the common one, without which the token is only the lock's last.
 */
const TAKE = `${LOCK}${PASS_ON} ${DRAW_TOKEN}
local holder = redis.call('get', KEYS[1]) or pass_on()
if holder and holder ~= ARGV[1] then
  local left = redis.call('pttl', KEYS[1])
  if left < 0 then left = tonumber(ARGV[2]) end
  if ARGV[3] == 'queue' then
    if not redis.call('lpos', KEYS[2], ARGV[1]) then redis.call('rpush', KEYS[2], ARGV[1]) end
    redis.call('pexpire', KEYS[2], left + ${QUEUE_MARGIN_MS})
  end
  return {0, left + 1}
end
local token = KEYS[3] and tonumber(redis.call('get', KEYS[3])) or 0
if KEYS[4] then
  token = draw_token(KEYS[4], token)
  redis.call('del', KEYS[3])
end
redis.call('set', KEYS[1], ARGV[1], 'px', ARGV[2])
return {1, token}`

/** The start of a script that only the owner, ARGV[1], of the lease at KEYS[1] gets through. */
export const OWNER_ONLY = `if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end`

const DRAW = `${DRAW_TOKEN} return draw_token(KEYS[1], tonumber(ARGV[1]))`
const CONFIRM = `${OWNER_ONLY} redis.call('del', KEYS[2]) return 1`
const RENEW = `${OWNER_ONLY} return redis.call('pexpire', KEYS[1], ARGV[2])`
const RELEASE = `${LOCK}${PASS_ON}
redis.call('lrem', KEYS[2], 1, ARGV[1])
${OWNER_ONLY}
if not pass_on() then redis.call('del', KEYS[1]) end
return 1`

export interface LeaseOptions {
  /** Holds the owner's id. Its passing to a waiter is published on the channel of the same name. */
  key: string
  hasTokens?: boolean
  ms: number
}

/** Clients of a cluster or of shards, where one script cannot reach both a lock and the counter. */
const partitioned = new WeakSet<Minium>()

/** The sole right to something, which is renewed until it is released and lapses if its holder dies. */
export class Lease {
  readonly owner = crypto.getRandomValues(new Uint32Array(4)).join('-')
  token = 0
  readonly #db: Minium
  readonly #terms: LeaseOptions
  /** The lease's and its queue's. */
  readonly #keys: string[]
  readonly #ending = new AbortController()
  readonly signal = this.#ending.signal
  #renewal: ReturnType<typeof setTimeout> | undefined
  #expiry: ReturnType<typeof setTimeout> | undefined
  #released: Promise<boolean> | undefined

  constructor(db: Minium, terms: LeaseOptions) {
    this.#db = db
    this.#terms = terms
    this.#keys = [terms.key, `${terms.key}:queue`]
  }

  /** Tries once. Gives how long the present holder may keep it, or undefined on success. */
  async attempt(ifHeld: 'queue' | 'leave' = 'leave'): Promise<number | undefined> {
    const askedAt = performance.now()
    const [isTaken, figure] = await this.#ask(ifHeld)
    if (!isTaken) return figure
    this.token = figure
    this.#holdFrom(askedAt)
    return undefined
  }

  async #ask(ifHeld: string): Promise<[number, number]> {
    const take = (...counters: string[]): Promise<[number, number]> => {
      const keys = [...this.#keys, ...counters]
      return this.#db.eval(TAKE, keys.length, keys, this.owner, this.#terms.ms, ifHeld) as Promise<
        [number, number]
      >
    }
    if (!this.#terms.hasTokens) return take()
    // A store may hold a counter of this lock's own, as earlier versions kept. Tokens go on from there.
    const ownCounter = `${this.#terms.key}:token`
    try {
      if (!partitioned.has(this.#db)) return await take(ownCounter, COUNTER)
    } catch (error) {
      if (!(error as Error).message.startsWith('CROSSSLOT')) throw error
      partitioned.add(this.#db)
    }
    const [isTaken, figure] = await take(ownCounter)
    return isTaken ? this.#takeTokenSeparately(ownCounter, figure) : [0, figure]
  }

  /** A token is in order only if it was drawn while the lease was held, so that is checked afterwards. */
  async #takeTokenSeparately(ownCounter: string, floor: number): Promise<[number, number]> {
    try {
      const token = (await this.#db.eval(DRAW, 1, COUNTER, floor)) as number
      const isOwner = await this.#db.eval(CONFIRM, 2, this.#terms.key, ownCounter, this.owner)
      return isOwner ? [1, token] : [0, 0]
    } catch (error) {
      // If this fails too, the lease lapses.
      this.release().catch(() => {})
      throw error
    }
  }

  /** Sleeps between tries, until a release is published or the holder's time is up. */
  async take(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted()
    try {
      if ((await this.attempt()) !== undefined) await this.#waitForTurn(signal)
      signal?.throwIfAborted()
    } catch (error) {
      // It may have a place in the queue, or the lease. If this fails too, they lapse.
      this.release().catch(() => {})
      throw error
    }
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
        const left = await this.attempt('queue')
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
      .eval(RELEASE, 2, this.#keys, this.owner)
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
