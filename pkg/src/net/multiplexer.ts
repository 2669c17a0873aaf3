import { decodeText, encoder } from '../text.js'
import { MAX_PIECE, MessageWire } from './message-wire.js'
import type { Wire } from './wire.js'

/** What a store sends a relay before it logs in. After that, the wire carries a multiplexer. */
export const EXPOSE = ['MINIUM', 'EXPOSE']

/** A frame is one of these bytes, a stream's number and a count, the last two as 32 bits, big end first. */
const OPEN = 1 // The count is the length of what follows: the client's address, a space, and the relay's.
const DATA = 2 // The count is the length of what follows.
const GRANT = 3
const END = 4
const CLOSE = 5
const PING = 6
const PONG = 7
const HEADER = 9

/** They end up in CLIENT LIST, where a space or a line end would forge a field. */
const ADDRESSES = /^([!-~]+) ([!-~]+)$/
const MAX_ADDRESSES = 256
/** A thread also gives the path of a Unix socket, which may have spaces. */
const LOCAL_ADDRESSES = /^(.*)\0(.*)$/s
const MAX_LOCAL_ADDRESSES = 16 * 1024

const HEARTBEAT_MS = 15_000
const MAX_SILENT_BEATS = 3

interface Options {
  /** What has been read from the wire already. */
  early?: Uint8Array
  /** Only the side that has this is handed streams. */
  accept?(stream: Wire): void
  /** The other side is a thread of this process. It may be busy for long, but cannot go away unnoticed. */
  isLocal?: boolean
}

/** Many streams on one wire. Each has its own credit, so one that is not read holds up no other. */
export class Multiplexer {
  /** Resolves once the wire, and with it every stream, has closed. */
  readonly closed: Promise<void>
  readonly #wire: Wire
  readonly #accept: ((stream: Wire) => void) | undefined
  readonly #isLocal: boolean
  readonly #streams = new Map<number, MessageWire>()
  /** Those that found the wire full, in their order of turn. */
  readonly #stalled = new Set<MessageWire>()
  #lastId = 0
  #silentBeats = 0
  readonly #frame = new DataView(new ArrayBuffer(HEADER + MAX_PIECE))
  /** The frame that is being read: its header and, if it opens a stream, the addresses. */
  readonly #head = new Uint8Array(HEADER + MAX_LOCAL_ADDRESSES)
  readonly #headView = new DataView(this.#head.buffer)
  #headLength = 0
  #headWanted = HEADER
  #dataLeft = 0
  #isBroken = false

  constructor(wire: Wire, { early, accept, isLocal = false }: Options) {
    this.#wire = wire
    this.#accept = accept
    this.#isLocal = isLocal
    // Each side also answers the other, because a hidden tab's timers are slow.
    const beat = (): unknown =>
      ++this.#silentBeats > MAX_SILENT_BEATS ? wire.destroy() : this.#send(PING, 0, 0)
    const heartbeat = isLocal ? undefined : setInterval(beat, HEARTBEAT_MS)
    this.closed = new Promise((resolve) => {
      wire.listen({
        data: (bytes) => this.#read(bytes),
        drain: () => this.#drain(),
        end: () => wire.destroy(),
        close: () => {
          clearInterval(heartbeat)
          for (const stream of this.#streams.values()) stream.closed()
          resolve()
        },
      })
    })
    if (early) this.#read(early)
  }

  open(peer: string, local: string): Wire {
    this.#lastId = (this.#lastId + 1) >>> 0
    const addresses = encoder.encode([peer, local].join(this.#isLocal ? '\0' : ' '))
    this.#send(OPEN, this.#lastId, addresses.length, addresses)
    return this.#add(this.#lastId, peer, local)
  }

  #add(id: number, peer: string, local: string): MessageWire {
    const stream: MessageWire = new MessageWire(
      {
        hasCredit: true,
        send: (bytes) => {
          const hasRoom = this.#send(DATA, id, bytes.length, bytes)
          if (!hasRoom) this.#stalled.add(stream)
          return hasRoom
        },
        grant: (bytes) => this.#send(GRANT, id, bytes),
        end: () => this.#send(END, id, 0),
        close: () => this.#streams.delete(id) && this.#send(CLOSE, id, 0),
      },
      peer,
      local,
    )
    this.#streams.set(id, stream)
    return stream
  }

  #send(type: number, id: number, count: number, payload?: Uint8Array): boolean {
    const frame = new Uint8Array(this.#frame.buffer, 0, HEADER + (payload?.length ?? 0))
    frame[0] = type
    this.#frame.setUint32(1, id)
    this.#frame.setUint32(5, count)
    if (payload) frame.set(payload, HEADER)
    return this.#wire.write(frame)
  }

  #drain(): void {
    const stalled = [...this.#stalled]
    this.#stalled.clear()
    for (const stream of stalled) stream.drained()
  }

  #read(bytes: Uint8Array): void {
    this.#silentBeats = 0
    for (let at = 0; at < bytes.length && !this.#isBroken; ) {
      const piece = bytes.subarray(at, at + (this.#dataLeft || this.#headWanted - this.#headLength))
      at += piece.length
      if (this.#dataLeft > 0) {
        this.#dataLeft -= piece.length
        this.#streams.get(this.#headView.getUint32(1))?.received(piece)
        continue
      }
      this.#head.set(piece, this.#headLength)
      this.#headLength += piece.length
      if (this.#headLength === this.#headWanted && !this.#handleFrame()) {
        this.#isBroken = true
        this.#wire.destroy()
      }
    }
  }

  /** Acts on the head of a frame, and tells whether it made sense. A stream that has closed here is ignored. */
  #handleFrame(): boolean {
    const type = this.#head[0]
    const id = this.#headView.getUint32(1)
    const count = this.#headView.getUint32(5)
    if (type === OPEN && this.#headLength === HEADER) {
      this.#headWanted += count
      return count > 0 && count <= (this.#isLocal ? MAX_LOCAL_ADDRESSES : MAX_ADDRESSES)
    }
    this.#headLength = 0
    this.#headWanted = HEADER
    const stream = this.#streams.get(id)
    if (type === OPEN) {
      const pattern = this.#isLocal ? LOCAL_ADDRESSES : ADDRESSES
      const [, peer, local] = pattern.exec(decodeText(this.#head, HEADER, HEADER + count)) ?? []
      if (!this.#accept || stream || !peer || !local) return false
      this.#accept(this.#add(id, peer, local))
    } else if (type === DATA) this.#dataLeft = count
    else if (type === GRANT) stream?.granted(count)
    else if (type === END) stream?.ended()
    else if (type === CLOSE) {
      this.#streams.delete(id)
      stream?.closed()
    } else if (type === PING) this.#send(PONG, 0, 0)
    else return type === PONG
    return true
  }
}
