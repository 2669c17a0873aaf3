import { ReplyReader } from './reply-reader.js'

const CR = 0x0d
const LF = 0x0a
const MINUS = 0x2d
const VERBATIM = 0x3d
const EMPTY = new Uint8Array()

/** By type byte: how many values each unit of its count stands for, or else one of these. */
const LINE = -1
const BULK = -2
const INTEGER = -3
const NULL = -4
const SHAPES = new Int8Array(256)
const TYPES = { '+-,#': LINE, '$=': BULK, ':(': INTEGER, _: NULL, '*~>': 1, '%': 2 }
for (const [types, shape] of Object.entries(TYPES)) {
  for (const type of types) SHAPES[type.charCodeAt(0)] = shape
}

const malformed = (): Error => new Error('the server does not speak RESP')

/** Checks the text of a line, because the reader trusts it. Returns its count, or -1 if it has none. */
function readCount(shape: number, bytes: Uint8Array, start: number, end: number): number {
  if (shape === LINE || (shape === NULL && start === end)) return -1
  if (shape === NULL) throw malformed()
  const isNegative = bytes[start] === MINUS
  const value = readDigits(bytes, isNegative ? start + 1 : start, end)
  if (shape === INTEGER || (isNegative && value === 1 && end - start === 2)) return -1
  if (isNegative) throw malformed()
  return value
}

function readDigits(bytes: Uint8Array, start: number, end: number): number {
  if (start === end) throw malformed()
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
  /** How much of the line that starts there is known to have no end. */
  #searched = 0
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
    let searched = this.#searched
    let whole = start
    while (at < end) {
      const shape = SHAPES[bytes[at] as number] as number
      if (shape === 0) throw malformed()
      let lineEnd = at + 1 + searched
      while (lineEnd < end && bytes[lineEnd] !== CR && bytes[lineEnd] !== LF) lineEnd++
      searched = lineEnd - at - 1
      let next = lineEnd + 2
      if (next > end) break
      if (bytes[lineEnd] !== CR || bytes[lineEnd + 1] !== LF) throw malformed()
      const count = readCount(shape, bytes, at + 1, lineEnd)
      if (shape === BULK && count >= 0) {
        if (bytes[at] === VERBATIM && count < 'txt:'.length) throw malformed()
        next += count + 2
        if (next > end) break
        if (bytes[next - 2] !== CR || bytes[next - 1] !== LF) throw malformed()
      }
      searched = 0
      missing = (missing || 1) - 1 + (shape > 0 && count > 0 ? count * shape : 0)
      at = next
      if (missing === 0) whole = at
    }
    this.#start = whole
    this.#scanned = at
    this.#searched = searched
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
