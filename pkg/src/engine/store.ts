import {
  connectionClosed,
  ENGINE_ERRORS,
  StorageError,
  StoreClosedError,
  StoreCrashedError,
} from '../errors.js'
import { decodeText } from '../text.js'
import { Alarm, type Timer } from './alarm.js'
import { type Bindings, CLOSED, type Exports, type Instance, READY } from './instance.js'
import { Mailbox } from './mailbox.js'
import { perform, type Storage, type StorageRequest, storageError } from './storage.js'

/** The host's end of one of the engine's connections. */
export interface Peer {
  /** Takes whole replies. They lie in the engine's memory, so they must be consumed at once. */
  receive(memory: Uint8Array, start: number, end: number): void
  /** No more replies will come. */
  hangUp(reason: Error): void
}

/** A running engine. */
export interface Engine extends Instance {
  mailbox: Mailbox
}

/** What an instance works with. */
export interface StoreOptions {
  storage?: Storage | undefined
  /** Opens a connection that the engine has made, and attaches it before it returns. */
  dial?(store: Store, id: number, url: string): void
  /** Where plain timers will not do. */
  newAlarm?: ((ring: () => void) => Timer) | undefined
  /** Sends the instance's messages for other tabs, a sentinel's events, or the questions for a server's hooks. */
  sendPosts?(engine: Engine): void
  /** Follows each round of work, once the store is ready. */
  afterPump?(): void
  /** Frees what the instance held. Its callers hear of the end after this. */
  release?(): Promise<void>
}

/**
 * Drives one engine: delivers its held replies, performs its storage requests and wakes it when it asks.
 * Whatever is thrown out of the engine leaves it in an unknown state, and must be passed to `crash`.
 */
export class Store {
  /** Resolves when the store has ended and its lock is free: with the failure, if one ended it. */
  readonly ended: Promise<Error | undefined>
  /** The connections that have calls waiting behind one that the engine has postponed. */
  readonly postponed = new Set<{ poll(engine: Engine): void; flush(): void }>()
  /** For each `open` that has given this store and has not been closed, its connections. */
  readonly holders = new Set<object>()
  /** Dropped at the end, so that the memory is freed even if the user keeps the client. */
  #engine: Engine | undefined
  readonly #options: StoreOptions
  readonly #peers = new Map<number, Peer>()
  readonly #alarm: Timer
  #request: Promise<void> | undefined
  /** The fetches of parts that are under way. */
  readonly #fetches = new Set<Promise<void>>()
  #closing = false
  #failure: Error | undefined
  /** What its clients are told, if it is being closed over their heads. */
  #eviction: Error | undefined
  #onReady: (() => void) | undefined
  #onEnded!: (failure: Error | undefined) => void

  constructor(instance: Instance, options: StoreOptions) {
    this.#engine = { ...instance, mailbox: new Mailbox(instance.exports) }
    this.#options = options
    const ring = (): void => this.pump(({ exports }) => exports.tick())
    this.#alarm = options.newAlarm?.(ring) ?? new Alarm(ring)
    this.ended = new Promise((resolve) => {
      this.#onEnded = resolve
    })
  }

  /** Resolves once the store is ready for commands, and rejects if it ends first. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#onReady = resolve
      this.ended.then(reject)
      this.pump()
    })
  }

  /** Whether the store takes new work: it is not closing and has not ended. */
  get accepting(): boolean {
    return this.#engine !== undefined && !this.#closing
  }

  /** The engine, for new work. Throws unless the store is accepting. */
  get engine(): Engine {
    if (!this.accepting) throw this.#endReason()
    return this.#engine as Engine
  }

  /** Adds the connection that `connect` makes, and returns its id. */
  attach(peer: Peer, connect: (engine: Engine) => number): number {
    const { engine } = this
    try {
      const id = connect(engine)
      this.#peers.set(id, peer)
      return id
    } catch (error) {
      throw this.crash(error)
    }
  }

  /** Ends a connection from the host's side. */
  detach(id: number, peer: Peer): void {
    // The engine may have given the id to another connection since it closed this one.
    if (this.#peers.get(id) !== peer) return
    this.#peers.delete(id)
    this.pump(({ exports }) => exports.disconnect(id))
  }

  get connections(): number {
    return this.#peers.size
  }

  /** For a peer that is receiving. It takes effect at once, or the pump would run all its queued commands. */
  holdOutput(id: number): void {
    this.#engine?.exports.set_writable(id, 0)
  }

  resumeOutput(id: number): void {
    this.pump(({ exports }) => this.#peers.has(id) && exports.set_writable(id, 1))
  }

  /** To be called when a status has `HAS_WORK`. The calls made until the microtask runs share a commit. */
  schedulePump(): void {
    Promise.resolve().then(this.#pumpAfterCalls)
  }

  // A loop of awaited calls never lets a timer fire, so work that is due gets a slice here too.
  readonly #pumpAfterCalls = (): void =>
    this.pump(({ exports }) => exports.next_delay() === 0 && exports.tick())

  /** Resolves once the writes made so far are stored: by the request in flight, or by the next. */
  async committed(): Promise<void> {
    this.pump()
    await this.#request
    await this.#request
  }

  /** Resolves once no part is on its way, and the commands that waited for one have run. */
  async fetched(): Promise<void> {
    while (this.#fetches.size > 0) await Promise.all(this.#fetches)
  }

  /** Delivers pending replies and stores pending writes. Rejects if a failure has ended the store. */
  async close(): Promise<void> {
    if (this.postponed.size > 0) this.pump()
    // The calls behind one that waits for a part may need another.
    while (this.postponed.size > 0 && this.#fetches.size > 0) {
      await Promise.all(this.#fetches)
      this.pump()
    }
    if (!this.#closing) {
      for (const connection of this.postponed) connection.flush()
      this.postponed.clear()
      this.#closing = true
      this.pump(({ exports }) => exports.shutdown())
    }
    const failure = await this.ended
    if (failure) throw failure
  }

  /** Closes the store, and gives its clients `cause` as the reason. */
  async evict(cause: Error): Promise<void> {
    this.#eviction = cause
    await this.close().catch(() => {})
  }

  /** Ends the store because the engine threw, and returns the error for its callers. */
  crash(cause: unknown): Error {
    this.end(engineError(cause))
    return this.#endReason()
  }

  #endReason(): Error {
    return this.#failure ?? this.#eviction ?? new StoreClosedError('The store is closed')
  }

  /** Tells the engine of an event, then does all that it asks for. */
  pump(event?: (engine: Engine) => unknown): void {
    const engine = this.#engine
    if (!engine) return
    const { exports, bindings, mailbox } = engine
    try {
      event?.(engine)
      this.#dial(exports, mailbox)
      this.#deliver(exports, mailbox)
      if (this.postponed.size > 0) for (const connection of this.postponed) connection.poll(engine)
      this.#startRequest(bindings)
      this.#options.sendPosts?.(engine)
      this.#fetchParts(engine)
      const phase = exports.phase()
      if (phase === CLOSED) {
        this.end(undefined)
        return
      }
      if (phase === READY) {
        this.#onReady?.()
        this.#onReady = undefined
        this.#options.afterPump?.()
      }
      this.#alarm.set(exports.next_delay(), phase !== READY || exports.keeps_alive() !== 0)
    } catch (error) {
      this.crash(error)
    }
  }

  #dial(exports: Exports, mailbox: Mailbox): void {
    for (let id = exports.next_dial(); id !== -1; id = exports.next_dial()) {
      const url = decodeText(mailbox.memory, mailbox.outputStart, mailbox.outputEnd)
      if (this.accepting) this.#options.dial?.(this, id, url)
    }
  }

  #deliver(exports: Exports, mailbox: Mailbox): void {
    for (let id = exports.next_output(); id !== -1; id = exports.next_output()) {
      const peer = this.#peers.get(id)
      const { memory, outputStart, outputEnd } = mailbox
      if (outputEnd > outputStart) {
        peer?.receive(memory, outputStart, outputEnd)
      } else if (peer) {
        this.#peers.delete(id)
        exports.disconnect(id)
        peer.hangUp(this.#eviction ?? connectionClosed())
      }
    }
  }

  #fetchParts({ exports, parts }: Engine): void {
    const bits = exports.wanted_parts()
    if (bits === 0n) return
    const fetch = parts.load(bits).then(async (failure) => {
      this.pump(({ bindings }) => bindings.parts_settled(bits, failure?.message ?? ''))
      // The calls that waited behind the first run in a microtask, and should share its failure.
      await undefined
      this.pump(() => exports.retry_parts())
      this.#fetches.delete(fetch)
    })
    this.#fetches.add(fetch)
  }

  #startRequest(bindings: Bindings): void {
    const { storage } = this.#options
    if (this.#request || !storage) return
    const request = bindings.next_storage()
    if (request) this.#request = this.#complete(storage, request)
  }

  async #complete(storage: Storage, request: StorageRequest): Promise<void> {
    try {
      const result = await perform(storage, request)
      this.#request = undefined
      this.pump(({ bindings }) => bindings.storage_done(result))
    } catch (error) {
      this.end(storageError(error))
    }
  }

  /** Stops the instance at once, whatever it was doing. */
  async end(failure: Error | undefined): Promise<void> {
    if (!this.#engine) return
    this.#engine = undefined
    this.#failure = failure
    this.#alarm.clear()
    try {
      // The lock must outlast the last write, and be free by the time callers hear of the end.
      await this.#request
      await this.#options.storage?.close()
      await this.#options.release?.()
    } catch (error) {
      this.#failure ??= storageError(error)
    }
    const peers = [...this.#peers.values()]
    this.#peers.clear()
    for (const peer of peers) peer.hangUp(this.#endReason())
    this.#onEnded(this.#failure)
  }
}

function engineError(cause: unknown): Error {
  const { name, message } = Object(cause) as Partial<Error>
  const Known = name === 'StorageFullError' ? StorageError : ENGINE_ERRORS[`${name}`]
  if (Known) return new Known(message)
  return new StoreCrashedError(`The engine crashed: ${message ?? String(cause)}`, { cause })
}
