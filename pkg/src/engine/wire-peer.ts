import { HAS_OUTPUT, HAS_WORK } from '../engine/instance.js'
import { TOO_LARGE } from '../engine/mailbox.js'
import type { Engine, Peer, Store } from '../engine/store.js'
import type { Wire } from '../net/wire.js'

/** Makes a wire's other side a remote client of the store. */
export function acceptWire(store: Store, wire: Wire): void {
  if (store.accepting)
    new WirePeer(store, wire, ({ bindings }) => bindings.connect_remote(wire.peer, wire.local))
  else wire.destroy()
}

/** Moves bytes between a wire and one of the engine's connections. */
export class WirePeer implements Peer {
  readonly #store: Store
  readonly #wire: Wire
  readonly #id: number
  #open = true
  #isFull = false
  #hasEnded = false
  #isWatched = false

  /** `connect` makes the connection, and returns its id. The store must be accepting. */
  constructor(store: Store, wire: Wire, connect: (engine: Engine) => number, onClose?: () => void) {
    this.#store = store
    this.#wire = wire
    this.#id = store.attach(this, connect)
    // The engine may have something to say first, or need a timer.
    store.schedulePump()
    wire.listen({
      data: (bytes) => this.#feed(bytes),
      drain: () => {
        this.#isFull = false
        if (this.#open) store.resumeOutput(this.#id)
        if (this.#hasEnded) queueMicrotask(() => this.#finish())
      },
      end: () =>
        this.#open &&
        store.pump(({ exports }) => exports.end_input(this.#id) || queueMicrotask(() => this.#finish())),
      close: () => {
        this.#open = false
        store.detach(this.#id, this)
        onClose?.()
      },
    })
  }

  /** Its connection's id, for as long as the engine has not given that to another. */
  get id(): number | undefined {
    return this.#open ? this.#id : undefined
  }

  #feed(bytes: Uint8Array): void {
    if (!this.#open || !this.#store.accepting) return
    if (this.#wire.isWatched && !this.#isWatched) {
      this.#isWatched = true
      this.#store.engine.bindings.watch_link(this.#id)
    }
    const { exports, mailbox } = this.#store.engine
    try {
      const length = mailbox.writeBytes(bytes)
      if (length === TOO_LARGE) {
        this.#wire.destroy()
        return
      }
      const status = exports.feed(this.#id, length)
      if (status & HAS_WORK) {
        this.#store.schedulePump()
        this.#wire.expectMore?.()
      }
      if (status & HAS_OUTPUT) this.receive(mailbox.memory, mailbox.outputStart, mailbox.outputEnd)
    } catch (error) {
      this.#store.crash(error)
    }
  }

  receive(memory: Uint8Array, start: number, end: number): void {
    if (this.#wire.write(memory.subarray(start, end))) return
    this.#isFull = true
    this.#store.holdOutput(this.#id)
  }

  hangUp(): void {
    this.#open = false
    this.#wire.close()
  }

  /** A client that has stopped sending, as `nc` does, still gets the replies that it is owed. */
  async #finish(): Promise<void> {
    this.#hasEnded = true
    await this.#store.fetched()
    await this.#store.committed()
    if (!this.#isFull) this.hangUp()
  }
}
