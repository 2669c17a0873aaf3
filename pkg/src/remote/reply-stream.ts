import { ReplyReader } from '../engine/reply-reader.js'

const LF = 0x0a
const EMPTY = new Uint8Array()

/** By type byte: how many values each unit of its count stands for, or else one of these. */
const LINE = -1
const BULK = -2
const SHAPES = new Int8Array(256)
for (const [types, shape] of Object.entries({ '+-:,(#_': LINE, '$=': BULK, '*~>': 1, '%': 2 })) {
  for (const type of types) SHAPES[type.charCodeAt(0)] = shape
}

const malformed = (): Error => new Error('the server does not speak RESP')

function readCount(bytes: Uint8Array, start: number, end: number): number {
  if (end - start === 2 && bytes[start] === 0x2d && bytes[start + 1] === 0x31) return -1
  let count = 0
  for (let at = start; at < end; at++) {
    const digit = (bytes[at] as number) - 0x30
    if (digit < 0 || digit > 9) throw malformed()
    count = count * 10 + digit
  }
  return count
}

/** Finds the whole replies in a stream of bytes. However a reply is cut up, it is scanned once. */
export class ReplyStream {
  /** Holds the start of a reply, from `#start` to `#end`. */
  #bytes: Uint8Array = EMPTY
  #start = 0
  #end = 0
  #scanned = 0
  /** How many values that reply lacks after what has been scanned. */
  #missing = 0

  /** The replies that these bytes complete. Throws if they are not RESP. */
  take(chunk: Uint8Array): ReplyReader {
    this.#append(chunk)
    const bytes = this.#bytes
    const start = this.#start
    const end = this.#end
    let at = this.#scanned
    let missing = this.#missing
    let whole = start
    while (at < end) {
      const shape = SHAPES[bytes[at] as number] as number
      if (shape === 0) throw malformed()
      let next = at + 1
      while (next < end && bytes[next] !== LF) next++
      if (next++ === end) break
      const count = shape === LINE ? -1 : readCount(bytes, at + 1, next - 2)
      if (shape === BULK && count >= 0) next += count + 2
      if (next > end) break
      missing = (missing || 1) - 1 + (shape > 0 && count > 0 ? count * shape : 0)
      at = next
      if (missing === 0) whole = at
    }
    this.#start = whole
    this.#scanned = at
    this.#missing = missing
    if (whole === end) this.#bytes = EMPTY
    return new ReplyReader(bytes, start, whole)
  }

  #append(chunk: Uint8Array): void {
    const kept = this.#end - this.#start
    if (kept > 0 && this.#end + chunk.length <= this.#bytes.length) {
      this.#bytes.set(chunk, this.#end)
      this.#end += chunk.length
      return
    }
    // Not Node's Buffer, whose `slice` does not copy.
    const bytes =
      kept === 0
        ? new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.length)
        : new Uint8Array(2 * kept + chunk.length)
    if (kept > 0) {
      bytes.set(this.#bytes.subarray(this.#start, this.#end))
      bytes.set(chunk, kept)
    }
    this.#bytes = bytes
    this.#scanned -= this.#start
    this.#start = 0
    this.#end = kept + chunk.length
  }
}
