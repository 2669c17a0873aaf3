import { ShardMapError, StoreClosedError } from '../errors.js'
import { Backoff } from '../net/backoff.js'
import type { Session } from '../session/session.js'

/** The mover calls on it when there are more shards. It is a shard channel, since no pattern matches those. */
const channelFor = (shards: number): string => `minium:shards:${shards}`

/** Reads the map, subscribes at each of its shards, and gives their number. */
type CatchUp = () => Promise<number>

/** A connection to the home that is on one channel. */
interface Subscription {
  connection: Session
  /** Resolves at a message, or once one could be missed. */
  notified: Promise<unknown>
}

/** Keeps a client's subscriptions at every shard. */
export class ShardWatcher {
  /** Resolves once the subscriptions are at the shards of the stored map. */
  readonly started: Promise<void>
  readonly #home: Session
  readonly #catchUp: CatchUp
  readonly #signal: AbortSignal
  #shards: number
  #subscription: Subscription | undefined

  constructor(home: Session, shards: number, catchUp: CatchUp, signal: AbortSignal) {
    this.#home = home
    this.#shards = shards
    this.#catchUp = catchUp
    this.#signal = signal
    signal.addEventListener('abort', () => this.#leave())
    this.started = this.#resubscribe()
    this.started.then(
      () => this.#watch(),
      () => this.#leave(),
    )
  }

  /** The map is read after the channel is joined, and the last channel left after that. So no shard is missed. */
  async #resubscribe(): Promise<void> {
    for (let known = 0; known !== this.#shards && !this.#signal.aborted; ) {
      known = this.#shards
      const subscription = await this.#join(known)
      try {
        this.#shards = await this.#catchUp()
      } finally {
        this.#leave()
        this.#subscription = subscription
        if (this.#signal.aborted) this.#leave()
      }
    }
  }

  /** Undefined where it fails, as it does for a user who may not use the channel. The map is then polled. */
  async #join(shards: number): Promise<Subscription | undefined> {
    let notify!: (message?: unknown) => void
    const notified = new Promise((resolve) => {
      notify = resolve
    })
    const connection = this.#home.companion(notify, notify)
    try {
      await connection.ask(['HELLO', '3'])
      await connection.ask(['ssubscribe', channelFor(shards)])
      return { connection, notified }
    } catch {
      await connection.close().catch(() => {})
      return undefined
    }
  }

  async #watch(): Promise<void> {
    const backoff = new Backoff()
    while (!this.#signal.aborted) {
      if (this.#subscription) {
        backoff.connected()
        await this.#subscription.notified
      }
      await backoff.pause(this.#signal)
      try {
        await this.#resubscribe()
      } catch (error) {
        this.#leave()
        // A subscription has no call left to reject.
        if (error instanceof ShardMapError) console.error(error)
        if (error instanceof ShardMapError || error instanceof StoreClosedError) return
      }
    }
  }

  #leave(): void {
    this.#subscription?.connection.close().catch(() => {})
    this.#subscription = undefined
  }
}
