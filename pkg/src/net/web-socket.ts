import { MessageWire } from './message-wire.js'

/** Under this subprotocol, text messages carry flow control: a number grants bytes, and `end` half-closes. */
export const WITH_CREDIT = 'minium'
/** Nothing but binary messages. A server that just takes the first offer gets this one. */
export const PLAIN = 'binary'
export const PROTOCOLS = [PLAIN, WITH_CREDIT]

/** A larger message ends the connection. */
export const MAX_MESSAGE = 1024 * 1024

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

  constructor({ protocol, peer, local, sendBytes, sendText, ...controls }: OpenSocket) {
    const hasCredit = protocol === WITH_CREDIT
    const grant = (bytes: number): void => sendText(String(bytes))
    super({ hasCredit, send: sendBytes, grant, end: () => sendText('end'), ...controls }, peer, local)
    this.hasCredit = hasCredit
  }

  message(data: Uint8Array | string): void {
    if (data.length > MAX_MESSAGE) this.destroy(new Error('a WebSocket message is larger than 1 MiB'))
    else if (typeof data !== 'string') this.received(data)
    else if (this.hasCredit && data === 'end') this.ended()
    else if (this.hasCredit && /^\d{1,9}$/.test(data)) this.granted(Number(data))
    else this.destroy(new Error('RESP must come in binary WebSocket messages'))
  }
}
