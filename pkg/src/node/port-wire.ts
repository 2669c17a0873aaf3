import type { MessagePort } from 'node:worker_threads'
import { UNHEARD, type Wire, type WireListener } from '../net/wire.js'

const FIRST_CAPACITY = 64 * 1024
const MAX_IDLE_CAPACITY = 4 * 1024 * 1024

/**
 * A wire to another thread, for a multiplexer, whose streams bound what is on its way. All the writes of one turn of the event
 * loop share a message, since a message costs as much as ten commands.
 */
export class PortWire implements Wire {
  readonly peer = ''
  readonly local = ''
  readonly #port: MessagePort
  #unsent = new Uint8Array(FIRST_CAPACITY)
  #length = 0
  #listener = UNHEARD

  constructor(port: MessagePort) {
    this.#port = port
  }

  listen(listener: WireListener): void {
    if (this.#listener === UNHEARD) {
      this.#port.on('message', (bytes: ArrayBuffer) => this.#listener.data(new Uint8Array(bytes)))
      this.#port.on('close', () => this.#listener.close())
    }
    this.#listener = listener
  }

  write(bytes: Uint8Array): boolean {
    if (this.#length === 0) setImmediate(this.#flush)
    const end = this.#length + bytes.length
    if (end > this.#unsent.length) {
      const larger = new Uint8Array(2 * end)
      larger.set(this.#unsent.subarray(0, this.#length))
      this.#unsent = larger
    }
    this.#unsent.set(bytes, this.#length)
    this.#length = end
    return true
  }

  readonly #flush = (): void => {
    if (this.#length === 0) return
    const { buffer } = this.#unsent.slice(0, this.#length)
    this.#length = 0
    if (this.#unsent.length > MAX_IDLE_CAPACITY) this.#unsent = new Uint8Array(FIRST_CAPACITY)
    this.#port.postMessage(buffer, [buffer])
  }

  // A multiplexer pauses its streams, and never their wire.
  pause(): void {}
  resume(): void {}

  end(): void {
    this.close()
  }

  close(): void {
    this.#flush()
    this.#port.close()
  }

  destroy(): void {
    this.#port.close()
  }
}
