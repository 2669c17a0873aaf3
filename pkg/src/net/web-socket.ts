import { type Flow, MessageWire } from './message-wire.js'

/** Under this subprotocol, text messages carry flow control: a number grants bytes, and `end` half-closes. */
const WITH_CREDIT = 'minium'
/** Nothing but binary messages. A server that just takes the first offer gets this one. */
const PLAIN = 'binary'
export const PROTOCOLS = [PLAIN, WITH_CREDIT]

export const chooseProtocol = (offers: Set<string>): string | undefined =>
  [WITH_CREDIT, PLAIN].find((protocol) => offers.has(protocol))

/** With this, a Durable Object asks for `PING` in place of other heartbeats: it answers that in its sleep. */
export const HIBERNATES = 'hibernates'
export const PING = 'ping'
export const PONG = 'pong'
const PING_MS = 20_000

/** A larger message ends the connection. */
export const MAX_MESSAGE = 1024 * 1024

export const messageOf = (data: ArrayBuffer | string): Uint8Array | string =>
  typeof data === 'string' ? data : new Uint8Array(data)

/** An open WebSocket, in any runtime. */
export interface OpenSocket {
  protocol: string
  peer: string
  local: string
  /** As `Carrier.send`. */
  sendBytes(bytes: Uint8Array): boolean
  sendText(text: string): void
  close(atOnce: boolean): void
  setPaused?(paused: boolean): void
}

export class WebSocketWire extends MessageWire {
  readonly hasCredit: boolean
  readonly #sendText: OpenSocket['sendText']
  #watch: ReturnType<typeof setInterval> | undefined
  #isPinged = false

  constructor({ protocol, peer, local, sendBytes, sendText, ...controls }: OpenSocket, flow?: Flow) {
    const hasCredit = protocol === WITH_CREDIT
    const grant = (bytes: number): void => sendText(String(bytes))
    super({ hasCredit, send: sendBytes, grant, end: () => sendText('end'), ...controls }, peer, local, flow)
    this.hasCredit = hasCredit
    this.#sendText = sendText
  }

  get isWatched(): boolean {
    return this.#watch !== undefined
  }

  readonly #beat = (): void => {
    if (this.#isPinged) this.destroy(new Error('the server has stopped answering'))
    else this.#sendText(PING)
    this.#isPinged = true
  }

  override closed(error?: Error): void {
    clearInterval(this.#watch)
    super.closed(error)
  }

  message(data: Uint8Array | string): void {
    this.#isPinged = false
    if (this.isClosed || (this.isWatched && data === PONG)) return
    if (data.length > MAX_MESSAGE) this.destroy(new Error('a WebSocket message is larger than 1 MiB'))
    else if (typeof data !== 'string') this.received(data)
    else if (this.hasCredit && data === 'end') this.ended()
    else if (this.hasCredit && data === HIBERNATES) this.#watch ??= setInterval(this.#beat, PING_MS)
    else if (this.hasCredit && /^\d{1,9}$/.test(data)) this.granted(Number(data))
    else this.destroy(new Error('RESP must come in binary WebSocket messages'))
  }
}
