import type { ExposeOptions, Minium, Stop } from '../api.js'
import type { Connection, Home, MessageHandler, Serving } from '../client/connection.js'
import { connectionClosed, ReplyError } from '../errors.js'
import { readReply } from '../resp/reply-reader.js'
import type { Word } from '../resp/words.js'
import { DETACHED, HANDLE_SHIFT, HAS_OUTPUT, HAS_SEVERAL, HAS_WORK } from './instance.js'
import { TOO_LARGE } from './mailbox.js'
import type { Networking } from './outgoing.js'
import { ReplyQueue } from './reply-queue.js'
import type { Engine, Peer, Store } from './store.js'

/** What all connections to one store have in common. */
interface StoreTraits {
  home: Home
  networking: Networking
  synchronous: boolean
  openEmpty(): Promise<Minium>
  /** The instance is a tab's member, and the engine may be elsewhere. */
  isShared?: boolean
}

interface ConnectionOptions {
  /** Closing the connection closes the store. */
  ownsStore?: boolean
  /** The connection ends with this one. */
  parent?: LocalConnection
  onMessage?: MessageHandler | undefined
  onEnd?: (() => void) | undefined
}

/** A connection to an instance in this thread. */
export class LocalConnection implements Connection, Peer {
  readonly synchronous: boolean
  readonly home: Home
  readonly #traits: StoreTraits
  readonly #store: Store
  readonly #id: number
  readonly #options: ConnectionOptions
  readonly #replies: ReplyQueue
  readonly #dependents = new Set<LocalConnection>()
  #closedBecause: Error | undefined
  #finished: Promise<void> | undefined
  #onHangUp: (() => void) | undefined

  /** The connection that `open` returns. */
  static owning(store: Store, traits: StoreTraits): LocalConnection {
    return new LocalConnection(store, traits, ({ exports }) => exports.connect_local(), { ownsStore: true })
  }

  private constructor(
    store: Store,
    traits: StoreTraits,
    connect: (engine: Engine) => number,
    options: ConnectionOptions,
  ) {
    this.synchronous = traits.synchronous
    this.home = traits.home
    this.#traits = traits
    this.#store = store
    this.#options = options
    this.#replies = new ReplyQueue(options.onMessage)
    this.#id = store.attach(this, connect)
    if (options.parent) options.parent.#dependents.add(this)
  }

  send(command: number, words: readonly Word[], binary: boolean, atOnce = false): unknown {
    if (this.#closedBecause) throw this.#closedBecause
    const { exports, mailbox } = this.#store.engine
    let status = TOO_LARGE
    try {
      const length = mailbox.writeWords(words)
      if (length !== TOO_LARGE) status = exports.call(this.#id, command, length, Number(atOnce))
    } catch (error) {
      throw this.#store.crash(error)
    }
    if (status === TOO_LARGE) throw new RangeError('The arguments are too large for the store')
    if (status & HAS_WORK) this.#store.schedulePump()
    if (!(status & HAS_OUTPUT)) return this.#indirectReply(status, binary)
    return readReply(mailbox.memory, mailbox.outputStart, mailbox.outputEnd, binary)
  }

  #indirectReply(status: number, binary: boolean): unknown {
    // In a Worker, the timer that this reply waits for may have died with another request.
    if (this.synchronous && !(status & HAS_WORK)) this.#store.schedulePump()
    if (status & DETACHED) {
      return new LocalConnection(this.#store, this.#traits, () => status >>> HANDLE_SHIFT, {
        parent: this,
      }).#replies.expect(binary)
    }
    if (!(status & HAS_SEVERAL)) return this.#replies.expect(binary)
    const { mailbox } = this.#store.engine
    let reply: unknown
    const keep = (outcome: unknown): void => {
      reply = outcome
    }
    this.#replies.add({ resolve: keep, reject: keep, binary, next: undefined })
    this.receive(mailbox.memory, mailbox.outputStart, mailbox.outputEnd)
    if (reply instanceof ReplyError) throw reply
    return reply
  }

  receive(memory: Uint8Array, start: number, end: number): void {
    this.#replies.receive(memory, start, end)
  }

  hangUp(reason: Error): void {
    this.#closedBecause ??= reason
    this.#replies.rejectAll(reason)
    this.#finished ??= Promise.resolve()
    this.#onHangUp?.()
    this.#options.onEnd?.()
    if (this.#options.parent) this.#options.parent.#dependents.delete(this)
    // Deferred, because the store may be in the middle of delivering.
    queueMicrotask(() => {
      for (const dependent of this.#dependents) dependent.#drop(reason)
      // After QUIT on the last connection, nothing can reach the store. A later close() reports any failure.
      if (this.#store.connections === 0) this.#store.close().catch(() => {})
    })
  }

  duplicate(): Connection {
    return this.#branch({})
  }

  companion(onMessage?: MessageHandler, onEnd?: () => void): Connection {
    return this.#branch({ parent: this, onMessage, onEnd })
  }

  #branch(options: ConnectionOptions): Connection {
    if (this.#closedBecause) throw this.#closedBecause
    return new LocalConnection(
      this.#store,
      this.#traits,
      ({ exports }) => exports.duplicate(this.#id),
      options,
    )
  }

  get serving(): Serving {
    const store = this.#store
    const acceptor: Serving['acceptor'] = async () => {
      const { acceptWire } = await this.#traits.networking.loadNetwork()
      return (wire) => acceptWire(store, wire)
    }
    return { isOpen: () => store.accepting, acceptor, ended: store.ended }
  }

  openEmpty(): Promise<Minium> {
    return this.#traits.openEmpty()
  }

  async expose(url: string, options: ExposeOptions): Promise<Stop> {
    if (this.#closedBecause) throw this.#closedBecause
    const { networking } = this.#traits
    const { expose } = await networking.loadNetwork()
    return expose(this.#store, networking.dial, url, options)
  }

  async close(): Promise<void> {
    if (this.#options.ownsStore) return this.#store.close()
    const reason = connectionClosed()
    this.#closedBecause ??= reason
    if (this.#traits.isShared) return this.#finish()
    await this.#replies.drained()
    // A blocked call that has been served may only be waiting for the log.
    await this.#store.committed()
    this.#drop(reason)
  }

  /** The member ends the connection once the leader has answered. */
  #finish(): Promise<void> {
    this.#finished ??= new Promise((resolve) => {
      this.#onHangUp = resolve
      this.#store.pump(({ exports }) => exports.finish(this.#id))
    })
    return this.#finished
  }

  #drop(reason: Error): void {
    for (const dependent of this.#dependents) dependent.#drop(reason)
    this.#store.detach(this.#id, this)
    this.hangUp(reason)
  }
}
