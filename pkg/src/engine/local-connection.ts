import type { Connection, Word } from '../client/connection.js'
import { ReplyError, StoreClosedError } from '../errors.js'
import { HAS_OUTPUT, HAS_WORK } from './instance.js'
import { TOO_LARGE } from './mailbox.js'
import { ReplyReader, readReply } from './reply-reader.js'
import type { Engine, Peer, Store } from './store.js'

/** A call whose reply the engine holds back. */
interface Waiter {
  resolve(reply: unknown): void
  reject(error: unknown): void
  binary: boolean
  next: Waiter | undefined
}

/** A connection to an engine in this thread. */
export class LocalConnection implements Connection, Peer {
  readonly synchronous: boolean
  readonly #store: Store
  readonly #id: number
  readonly #ownsStore: boolean
  #first: Waiter | undefined
  #last: Waiter | undefined
  #lastReply: Promise<unknown> | undefined
  #closedBecause: Error | undefined

  /** The connection that `open` returns: closing it closes the store. */
  static owning(store: Store): LocalConnection {
    return new LocalConnection(store, true, ({ exports }) => exports.connect_local())
  }

  private constructor(store: Store, ownsStore: boolean, connect: (engine: Engine) => number) {
    this.synchronous = !store.persistent
    this.#store = store
    this.#ownsStore = ownsStore
    this.#id = store.attach(this, connect)
  }

  send(command: number, words: readonly Word[], binary: boolean): unknown {
    if (this.#closedBecause) throw this.#closedBecause
    const { exports, mailbox } = this.#store.engine
    let status = TOO_LARGE
    try {
      const length = mailbox.writeWords(words)
      if (length !== TOO_LARGE) status = exports.call(this.#id, command, length)
    } catch (error) {
      throw this.#store.crash(error)
    }
    if (status === TOO_LARGE) throw new RangeError('The arguments are too large for the store')
    if (status & HAS_WORK) this.#store.schedulePump()
    if (!(status & HAS_OUTPUT)) return this.#wait(binary)
    return readReply(mailbox.memory, mailbox.outputStart, mailbox.outputEnd, binary)
  }

  #wait(binary: boolean): Promise<unknown> {
    this.#lastReply = new Promise((resolve, reject) => {
      const waiter: Waiter = { resolve, reject, binary, next: undefined }
      if (this.#last) this.#last.next = waiter
      else this.#first = waiter
      this.#last = waiter
    })
    return this.#lastReply
  }

  #nextWaiter(): Waiter | undefined {
    const waiter = this.#first
    this.#first = waiter?.next
    if (!this.#first) {
      this.#last = undefined
      this.#lastReply = undefined
    }
    return waiter
  }

  receive(memory: Uint8Array, start: number, end: number): void {
    const reader = new ReplyReader(memory, start, end)
    while (this.#first && !reader.done) {
      const reply = reader.read(this.#first.binary)
      const waiter = this.#nextWaiter()
      if (reply instanceof ReplyError) waiter?.reject(reply)
      else waiter?.resolve(reply)
    }
  }

  hangUp(reason: Error): void {
    this.#closedBecause ??= reason
    while (this.#first) this.#nextWaiter()?.reject(reason)
    // After QUIT on the last connection, nothing can reach the store. A later close() reports any failure.
    queueMicrotask(() => {
      if (this.#store.connections === 0) this.#store.close().catch(() => {})
    })
  }

  duplicate(): Connection {
    if (this.#closedBecause) throw this.#closedBecause
    return new LocalConnection(this.#store, false, ({ exports }) => exports.duplicate(this.#id))
  }

  async close(): Promise<void> {
    if (this.#ownsStore) return this.#store.close()
    const reason = new StoreClosedError('The connection is closed')
    this.#closedBecause ??= reason
    await Promise.allSettled([this.#lastReply])
    this.#store.detach(this.#id, this)
    this.hangUp(reason)
  }
}
