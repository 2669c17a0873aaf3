import { RpcTarget } from 'cloudflare:workers'
import { MessageWire } from '../net/message-wire.js'
import { LINGER_MS, type Wire } from '../net/wire.js'
import type { ConnectionStub } from './stub.js'

/** Commands wait while this much of their replies is unread. An RPC's result can have 32 MiB. */
const MAX_UNREAD = 4 * 1024 * 1024

/**
 * The object's end of a Worker's connection. The runtime disposes of it when the Worker's request ends, whether or
 * not its client was closed. A WebSocket would keep that request alive instead.
 */
export class RpcConnection extends RpcTarget implements ConnectionStub {
  readonly #wire: MessageWire
  #unread: Uint8Array[] = []
  #unreadBytes = 0
  #isClosed = false
  #onOutput: (() => void) | undefined
  #unclaimed: ReturnType<typeof setTimeout> | undefined

  constructor(accept: (wire: Wire) => void) {
    super()
    const send = (bytes: Uint8Array): boolean => {
      this.#unread.push(bytes.slice())
      this.#unreadBytes += bytes.length
      this.#onOutput?.()
      return this.#unreadBytes < MAX_UNREAD
    }
    const close = (): void => {
      this.#isClosed = true
      this.#onOutput?.()
    }
    this.#wire = new MessageWire(
      { hasCredit: false, send, close, grant() {}, end() {} },
      'worker:0',
      'object:0',
    )
    accept(this.#wire)
  }

  /** Waits until the connection has ended, or else has so much output that its commands wait. Tells which. */
  static async runsToEnd(connection: RpcConnection): Promise<boolean> {
    await connection.#until(() => connection.#unreadBytes >= MAX_UNREAD)
    return connection.#isClosed
  }

  /** For a connection that is about to be returned to a Worker, which may have gone in the meantime. */
  static handOver(connection: RpcConnection): ConnectionStub {
    connection.#unclaimed = setTimeout(() => connection[Symbol.dispose](), LINGER_MS)
    return connection
  }

  async #until(isReady: () => boolean): Promise<void> {
    while (!this.#isClosed && !isReady()) {
      await new Promise<void>((resolve) => {
        this.#onOutput = resolve
      })
    }
  }

  async write(bytes: Uint8Array): Promise<void> {
    this.#wire.received(bytes)
  }

  async end(): Promise<void> {
    this.#wire.ended()
  }

  async read(): Promise<Uint8Array[]> {
    clearTimeout(this.#unclaimed)
    await this.#until(() => this.#unreadBytes > 0)
    const pieces = this.#unread
    this.#unread = []
    this.#unreadBytes = 0
    this.#wire.drained()
    return pieces
  }

  async close(): Promise<void> {
    this[Symbol.dispose]()
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#unclaimed)
    this.#wire.destroy()
  }
}
