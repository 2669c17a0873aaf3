import { LINGER_MS, UNHEARD, type Wire, type WireListener } from './wire.js'

/** How many bytes may be on their way before the reader has granted more. */
export const WINDOW = 1024 * 1024
const GRANT_STEP = WINDOW / 4
/** The most that one message carries. Cloudflare takes up to 1 MiB. */
export const MAX_PIECE = 256 * 1024
/** What a side that knows no credit may send to a paused wire. */
const MAX_UNCREDITED = 32 * WINDOW

/** How many bytes a wire may send, and how many it has read and not yet granted. */
export type Flow = [credit: number, consumed: number]

/** What takes a `MessageWire`'s messages to the other side. */
export interface Carrier {
  /** Whether both sides send `grant` and `end`. */
  readonly hasCredit: boolean
  /** Must not keep the bytes. After false, it calls the wire's `drained` when it has room. */
  send(bytes: Uint8Array): boolean
  grant(bytes: number): void
  end(): void
  /** After the messages that it has taken, unless `atOnce`. */
  close(atOnce: boolean): void
  /** Stops or starts reading, where it can. */
  setPaused?(paused: boolean): void
}

/**
 * A wire made of messages. A browser can neither stop reading a WebSocket nor learn that a message has gone, so
 * each side sends only what the other has granted.
 */
export class MessageWire implements Wire {
  readonly peer: string
  readonly local: string
  readonly #carrier: Carrier
  #listener = UNHEARD
  readonly #unsent: Uint8Array[] = []
  #credit: number
  #isCarrierFull = false
  #owesDrain = false
  /** What follows the unsent bytes. */
  #ending: 'end' | 'close' | undefined
  #hasEnded = false
  #linger: ReturnType<typeof setTimeout> | undefined
  #isClosed = false
  #isPaused = true
  /** What has yet to be told to the listener, in order. */
  #unread: (Uint8Array | ((listener: WireListener) => void))[] = []
  #ungranted: number
  #consumed: number
  #hasHeardEnd = false

  constructor(carrier: Carrier, peer: string, local: string, flow?: Flow) {
    this.peer = peer
    this.local = local
    this.#carrier = carrier
    this.#credit = flow?.[0] ?? (carrier.hasCredit ? WINDOW : Infinity)
    this.#consumed = this.#ungranted = flow?.[1] ?? 0
  }

  get isClosed(): boolean {
    return this.#isClosed
  }

  /** All that a new wire needs to take this one's place. Undefined while that is not all. */
  get flow(): Flow | undefined {
    const isBusy = this.#unsent.length + this.#unread.length > 0 || this.#ending || this.#hasHeardEnd
    return isBusy || this.#isClosed ? undefined : [this.#credit, this.#consumed]
  }

  listen(listener: WireListener): void {
    this.#listener = listener
    this.resume()
  }

  write(bytes: Uint8Array): boolean {
    if (this.#isClosed || this.#ending) return true
    const sent = this.#unsent.length === 0 ? this.#send(bytes) : 0
    if (sent < bytes.length) this.#unsent.push(new Uint8Array(bytes.subarray(sent)))
    this.#owesDrain = this.#unsent.length > 0 || this.#isCarrierFull
    return !this.#owesDrain
  }

  /** Returns how many of the bytes have gone. */
  #send(bytes: Uint8Array): number {
    let sent = 0
    while (sent < bytes.length && this.#credit > 0 && !this.#isCarrierFull) {
      const size = Math.min(bytes.length - sent, this.#credit, MAX_PIECE)
      this.#credit -= size
      this.#isCarrierFull = !this.#carrier.send(bytes.subarray(sent, sent + size))
      sent += size
    }
    return sent
  }

  #flush(): void {
    if (this.#isClosed) return
    let whole = 0
    for (const bytes of this.#unsent) {
      const sent = this.#send(bytes)
      if (sent < bytes.length) {
        this.#unsent[whole] = bytes.subarray(sent)
        break
      }
      whole++
    }
    this.#unsent.splice(0, whole)
    if (this.#ending) this.#finish()
    else if (this.#owesDrain && this.#unsent.length === 0 && !this.#isCarrierFull) {
      this.#owesDrain = false
      this.#listener.drain()
    }
  }

  #finish(): void {
    clearTimeout(this.#linger)
    if (this.#unsent.length > 0) {
      if (this.#ending === 'close') this.#linger = setTimeout(() => this.destroy(), LINGER_MS)
    } else if (this.#ending === 'close' || !this.#carrier.hasCredit) this.#shut(false)
    else if (!this.#hasEnded) {
      this.#hasEnded = true
      this.#carrier.end()
    }
  }

  pause(): void {
    this.#isPaused = true
    this.#carrier.setPaused?.(true)
  }

  resume(): void {
    this.#isPaused = false
    this.#carrier.setPaused?.(false)
    if (this.#unread.length > 0) queueMicrotask(() => this.#tell())
  }

  end(): void {
    this.#ending ??= 'end'
    this.#flush()
  }

  close(): void {
    this.#ending = 'close'
    this.#flush()
    this.#stopReading()
  }

  destroy(error?: Error): void {
    this.#shut(true, error)
    this.#stopReading()
  }

  /** Bytes are dropped from here on, but still granted, or two closing wires could wait for each other. */
  #stopReading(): void {
    const listener = this.#listener
    this.#listener = { ...UNHEARD, close: (error) => listener.close(error) }
    if (listener !== UNHEARD) this.resume()
  }

  #shut(atOnce: boolean, error?: Error): void {
    if (this.#isClosed) return
    this.#carrier.close(atOnce)
    this.closed(error)
  }

  #tell(): void {
    while (!this.#isPaused) {
      const next = this.#unread.shift()
      if (next === undefined) return
      if (typeof next === 'function') next(this.#listener)
      else this.#deliver(next)
    }
  }

  #deliver(bytes: Uint8Array): void {
    this.#consumed += bytes.length
    if (this.#consumed >= GRANT_STEP) {
      if (this.#carrier.hasCredit && !this.#isClosed) this.#carrier.grant(this.#consumed)
      this.#ungranted -= this.#consumed
      this.#consumed = 0
    }
    this.#listener.data(bytes)
  }

  // The carrier calls the rest.

  received(bytes: Uint8Array): void {
    if (this.#isClosed || this.#hasHeardEnd || bytes.length === 0) return
    this.#ungranted += bytes.length
    if (this.#ungranted > (this.#carrier.hasCredit ? WINDOW : MAX_UNCREDITED)) {
      this.destroy(new Error('the other side sent more than there was room for'))
    } else if (this.#isPaused || this.#unread.length > 0) this.#unread.push(bytes)
    else this.#deliver(bytes)
  }

  granted(bytes: number): void {
    this.#credit += bytes
    if (bytes > 0 && this.#credit <= WINDOW) this.#flush()
    else this.destroy(new Error('the other side granted what was never sent'))
  }

  drained(): void {
    this.#isCarrierFull = false
    this.#flush()
  }

  ended(): void {
    if (this.#isClosed || this.#hasHeardEnd) return
    this.#hasHeardEnd = true
    this.#unread.push((listener) => listener.end())
    this.#tell()
  }

  closed(error?: Error): void {
    if (this.#isClosed) return
    this.#isClosed = true
    this.#unsent.length = 0
    clearTimeout(this.#linger)
    this.#unread.push((listener) => listener.close(error))
    queueMicrotask(() => this.#tell())
  }
}
