import { Duplex } from 'node:stream'
import { UNHEARD, type Wire } from '../net/wire.js'
import { pooledCopy } from '../node/socket-wire.js'

let lastPort = 0

/**
 * As much of a `net.Socket` as ioredis and node-redis use, with a wire for its other end. It holds no handle, and waits only
 * for promises, which fake timers leave alone.
 */
export class LocalSocket extends Duplex {
  connecting = true
  #listener = UNHEARD
  /** Replies that the client has yet to get; null is their end. */
  #unread: (Buffer | null)[] = []
  #isCatching = false
  #caught: Uint8Array | undefined
  #isRepeating = false

  readonly wire: Wire = {
    peer: `127.0.0.1:${(lastPort++ % 65_535) + 1}`,
    local: '127.0.0.1:6379',
    listen: (listener) => {
      this.#listener = listener
    },
    write: (bytes) => {
      if (!this.#isCatching) return this.#deliver(pooledCopy(bytes))
      this.#caught = bytes
      return true
    },
    // Whoever awaits a reply may count on other clients having had their messages.
    expectMore: () => {
      this.#isCatching = false
    },
    // The engine has taken a write by the time it returns, so there is nothing to hold back.
    pause() {},
    resume() {},
    end: () => this.#deliver(null),
    close: () => this.#deliver(null),
    destroy: () => this.destroy(),
  }

  constructor() {
    super({ allowHalfOpen: false })
  }

  /** Later, because a listener may send a command, and the engine is still in the middle of this one. */
  #deliver(bytes: Buffer | null): true {
    if (this.#unread.push(bytes) === 1) {
      queueMicrotask(() => {
        for (const chunk of this.#unread.splice(0)) if (!this.destroyed) this.push(chunk)
      })
    }
    return true
  }

  /** Whether it is open, and the client has had all replies so far. */
  get isQuiet(): boolean {
    return this.#unread.length === 0 && this.readableLength === 0 && this.writable
  }

  /** Writes requests, and gives the replies that come at once. Those lie in the engine's memory until its next use. */
  exchange(requests: Uint8Array): Uint8Array | undefined {
    this.#caught = undefined
    this.#isCatching = true
    this.#listener.data(requests)
    this.#isCatching = false
    return this.#caught
  }

  /** Leaves out what `send` writes, because `exchange` has written it already. */
  repeat<T>(send: () => T): T {
    this.#isRepeating = true
    try {
      return send()
    } finally {
      this.#isRepeating = false
    }
  }

  /** The engine takes a write at once, so the stream has nothing to queue. */
  override write(chunk: string | Uint8Array): boolean {
    if (!this.writable) return super.write(chunk)
    if (!this.#isRepeating) this.#listener.data(typeof chunk === 'string' ? Buffer.from(chunk) : chunk)
    return true
  }

  /** The connection is made as soon as the client waits for it. */
  override once(event: string, listener: Parameters<Duplex['once']>[1]): this {
    if (event === 'connect') queueMicrotask(() => this.connect())
    return super.once(event, listener)
  }

  protected connect(): void {
    if (!this.connecting) return
    this.connecting = false
    this.emit('connect')
  }

  override _read(): void {}

  override _final(done: () => void): void {
    this.#listener.end()
    done()
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.connecting = false
    queueMicrotask(() => this.#listener.close())
    done(error)
  }

  setNoDelay(): this {
    return this
  }

  setKeepAlive(): this {
    return this
  }

  setTimeout(): this {
    return this
  }

  ref(): this {
    return this
  }

  unref(): this {
    return this
  }
}
