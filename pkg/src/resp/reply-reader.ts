import { ReplyError } from '../errors.js'
import { decodeText } from '../text.js'

const CR = 0x0d
const BULK = 0x24
export const SIMPLE = 0x2b
export const PUSH = 0x3e
const INTEGER = 0x3a
const MINUS = 0x2d
const ZERO = 0x30
/** With its type and its line end. Fifteen digits are always a safe integer. */
const LONGEST_SMALL_INTEGER = 18

/**
 * A long reply is decoded this many bytes at a time, and its strings are cut from the result. A string
 * that is kept may keep that whole text alive, hence the bound.
 */
const WINDOW = 4096

/** With fewer bytes than this left after a string, a window would not pay for itself. */
const MIN_WINDOW_GAIN = 96

/** Decodes a range that holds exactly one reply, and throws it if it is an error. */
export function readReply(bytes: Uint8Array, start: number, end: number, binary: boolean): unknown {
  // The commonest replies need no parser, since their end is known.
  const type = bytes[start]
  if (type === INTEGER && end - start <= LONGEST_SMALL_INTEGER && bytes[start + 1] !== MINUS) {
    let value = 0
    for (let at = start + 1; at < end - 2; at++) value = value * 10 + ((bytes[at] as number) - ZERO)
    return value
  }
  if (type === BULK) {
    if (bytes[start + 1] === MINUS) return null
    let header = start + 2
    while (header < end && bytes[header] !== CR) header++
    return binary ? bytes.slice(header + 2, end - 2) : decodeText(bytes, header + 2, end - 2)
  }
  const isOk = type === SIMPLE && end - start === 5 && bytes[start + 1] === 0x4f && bytes[start + 2] === 0x4b
  if (isOk && !binary) return 'OK'
  const reply = new ReplyReader(bytes, start, end).read(binary)
  if (reply instanceof ReplyError) throw reply
  return reply
}

/**
 * Decodes whole RESP2 and RESP3 replies into ioredis's results: maps are flat arrays, doubles are strings,
 * and an error is a `ReplyError` that is returned, not thrown.
 */
export class ReplyReader {
  readonly #bytes: Uint8Array
  readonly #end: number
  #at: number
  /** The text of the window, or empty if its offsets do not match those of the bytes. */
  #window = ''
  #windowStart = 0
  #windowEnd = 0

  constructor(bytes: Uint8Array, start: number, end: number) {
    this.#bytes = bytes
    this.#at = start
    this.#end = end
  }

  get done(): boolean {
    return this.#at >= this.#end
  }

  /** The first byte of what comes next. */
  get type(): number | undefined {
    return this.#bytes[this.#at]
  }

  /** Reads a line that is a type and a number, and not a reply. */
  readMark(): number {
    this.#at++
    return this.#length()
  }

  read(binary: boolean): unknown {
    const type = this.#bytes[this.#at++]
    switch (type) {
      case BULK:
        return this.#bulk(binary, 0)
      case SIMPLE:
      case 0x2c: // , double
        return this.#line(binary)
      case INTEGER:
      case 0x28: // ( big number
        return this.#integer()
      case 0x2a: // * array
      case 0x7e: // ~ set
      case PUSH:
        return this.#array(this.#length(), binary)
      case 0x25: // % map
        return this.#array(this.#length() * 2, binary)
      case 0x2d: // - error
        return new ReplyError(this.#line(false) as string)
      case 0x5f: // _ null
        this.#at += 2
        return null
      case 0x23: // # boolean
        return this.#line(false) === 't' ? 1 : 0
      case 0x3d: // = verbatim string
        return this.#bulk(binary, 'txt:'.length)
      default:
        throw new Error(`Unknown RESP type byte ${type}`)
    }
  }

  #length(): number {
    const bytes = this.#bytes
    let at = this.#at
    const negative = bytes[at] === MINUS
    if (negative) at++
    let value = 0
    for (let byte = bytes[at] as number; byte >= ZERO; byte = bytes[++at] as number) {
      value = value * 10 + (byte - ZERO)
    }
    this.#at = at + 2
    return negative ? -value : value
  }

  #integer(): number | bigint {
    const start = this.#at
    const value = this.#length()
    const end = this.#at - 2
    if (Number.isSafeInteger(value)) return value
    return BigInt(decodeText(this.#bytes, start, end))
  }

  #array(length: number, binary: boolean): unknown[] | null {
    if (length < 0) return null
    const elements = new Array<unknown>(length)
    const bytes = this.#bytes
    for (let i = 0; i < length; i++) {
      if (!binary && this.#window !== '') i = this.#cutFromWindow(elements, i)
      if (i === length) break
      const at = this.#at
      // The answers for a batch are mostly integers of one digit.
      if (bytes[at] === INTEGER && bytes[at + 2] === CR) {
        elements[i] = (bytes[at + 1] as number) - ZERO
        this.#at = at + 4
      } else elements[i] = this.read(binary)
    }
    return elements
  }

  /** Fills in elements for as long as they are strings within the window, and returns the next one's index. */
  #cutFromWindow(elements: unknown[], first: number): number {
    const bytes = this.#bytes
    const window = this.#window
    const windowStart = this.#windowStart
    const windowEnd = this.#windowEnd
    let at = this.#at
    let i = first
    for (; i < elements.length && bytes[at] === BULK; i++) {
      let start = at + 2
      let length = (bytes[at + 1] as number) - ZERO
      if (length < 0) break
      for (let byte = bytes[start] as number; byte >= ZERO; byte = bytes[++start] as number) {
        length = length * 10 + (byte - ZERO)
      }
      start += 2
      if (start + length > windowEnd) break
      elements[i] = window.slice(start - windowStart, start - windowStart + length)
      at = start + length + 2
    }
    this.#at = at
    return i
  }

  #line(binary: boolean): string | Uint8Array {
    const bytes = this.#bytes
    const start = this.#at
    let end = start
    while (end < this.#end && bytes[end] !== CR) end++
    this.#at = end + 2
    return binary ? bytes.slice(start, end) : decodeText(bytes, start, end)
  }

  #bulk(binary: boolean, skip: number): string | Uint8Array | null {
    const length = this.#length()
    if (length < 0) return null
    const start = this.#at + skip
    const end = this.#at + length
    this.#at = end + 2
    return binary ? this.#bytes.slice(start, end) : this.#text(start, end)
  }

  #text(start: number, end: number): string {
    if (end > this.#windowEnd) {
      const windowEnd = Math.min(start + WINDOW, this.#end)
      if (windowEnd - end < MIN_WINDOW_GAIN) return decodeText(this.#bytes, start, end)
      const window = decodeText(this.#bytes, start, windowEnd)
      // Any sequence of several bytes makes the text shorter than the bytes.
      this.#window = window.length === windowEnd - start ? window : ''
      this.#windowStart = start
      this.#windowEnd = windowEnd
    }
    if (this.#window === '') return decodeText(this.#bytes, start, end)
    return this.#window.slice(start - this.#windowStart, end - this.#windowStart)
  }
}
