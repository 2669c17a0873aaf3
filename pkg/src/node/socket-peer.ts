import { isIPv6, type Socket } from 'node:net'
import { HAS_OUTPUT, HAS_WORK } from '../engine/instance.js'
import { TOO_LARGE } from '../engine/mailbox.js'
import type { Peer, Store } from '../engine/store.js'

export function formatAddress(host: string | undefined, port: number | undefined): string {
  return isIPv6(host ?? '') ? `[${host}]:${port}` : `${host}:${port}`
}

/** Moves bytes between a socket and one of the engine's connections. */
export class SocketPeer implements Peer {
  readonly #store: Store
  readonly #socket: Socket
  readonly #id: number
  #open = true

  /** `path` is that of the Unix socket, if the client came through one. */
  constructor(store: Store, socket: Socket, path?: string) {
    this.#store = store
    this.#socket = socket
    const peer = formatAddress(path ?? socket.remoteAddress, socket.remotePort ?? 0)
    const local = formatAddress(path ?? socket.localAddress, socket.localPort ?? 0)
    this.#id = store.attach(this, ({ bindings }) => bindings.connect_remote(peer, local))
    // The engine may be turning the client away, or need a timer for it.
    store.schedulePump()
    socket.on('data', (bytes: Buffer) => this.#feed(bytes))
    socket.on('drain', () => {
      store.setWritable(this.#id, true)
      if (socket.readableEnded) queueMicrotask(() => this.#finish())
    })
    socket.on('end', () => this.#finish())
    socket.on('close', () => store.detach(this.#id, this))
  }

  #feed(bytes: Uint8Array): void {
    if (!this.#open || !this.#store.accepting) return
    const { exports, mailbox } = this.#store.engine
    try {
      const length = mailbox.writeBytes(bytes)
      if (length === TOO_LARGE) {
        this.#socket.destroy()
        return
      }
      const status = exports.feed(this.#id, length)
      if (status & HAS_WORK) this.#store.schedulePump()
      if (status & HAS_OUTPUT) this.receive(mailbox.memory, mailbox.outputStart, mailbox.outputEnd)
    } catch (error) {
      this.#store.crash(error)
    }
  }

  receive(memory: Uint8Array, start: number, end: number): void {
    if (!this.#socket.writable) return
    const copy = Buffer.allocUnsafe(end - start)
    copy.set(memory.subarray(start, end))
    if (!this.#socket.write(copy)) this.#store.setWritable(this.#id, false)
  }

  hangUp(): void {
    this.#open = false
    this.#socket.destroySoon()
  }

  /** A client that has stopped sending, as `nc` does, still gets the replies that it is owed. */
  async #finish(): Promise<void> {
    await this.#store.committed()
    if (!this.#socket.writableNeedDrain) this.hangUp()
  }
}
