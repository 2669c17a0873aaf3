import type { Word } from '../resp/words.js'
import { encoder } from '../text.js'
import type { Exports } from './instance.js'

/** Up to this length a loop in JavaScript beats the fixed cost of calling TextEncoder, which browsers raise. */
const SHORT_TEXT = 'indexedDB' in globalThis ? 320 : 48
const LENGTH_BYTES = 4
/** The request buffer is never smaller than 64 KB, so up to here another short word fits. */
const SURE_ROOM = 60_000
const MAX_REQUEST = 2 ** 31
/** Between these numbers of words, one call of TextEncoder for all of them is the faster, and their text is not large. */
const FEWEST_JOINED = 100
const MOST_JOINED = 100_000

/** The words of the mailbox. */
const REQUEST_POINTER = 0
const REQUEST_CAPACITY = 1
const OUTPUT_POINTER = 2
const OUTPUT_LENGTH = 3

/** What the `write` methods return in place of a length when the engine has no room for the request. */
export const TOO_LARGE = -1

/** The two buffers in the engine's memory through which requests and replies cross. */
export class Mailbox {
  readonly #exports: Exports
  readonly #address: number
  #bytes = new Uint8Array()
  #view = new DataView(new ArrayBuffer(0))
  #words = new Uint32Array()

  constructor(exports: Exports) {
    this.#exports = exports
    this.#address = exports.mailbox() >>> 0
  }

  /** The engine's whole memory. Read it anew after each call into the engine, and before the offsets below. */
  get memory(): Uint8Array {
    if (this.#words.length === 0) this.#renewViews()
    return this.#bytes
  }

  get outputStart(): number {
    return this.#words[OUTPUT_POINTER] as number
  }

  get outputEnd(): number {
    return this.outputStart + (this.#words[OUTPUT_LENGTH] as number)
  }

  // Not a getter: a private one is a call into V8's runtime.
  #requestStart(): number {
    return this.#words[REQUEST_POINTER] as number
  }

  /** Makes raw bytes the request, and returns its length. */
  writeBytes(bytes: Uint8Array): number {
    if (!this.#makeRoom(bytes.length)) return TOO_LARGE
    this.#putBytes(bytes, 0)
    return bytes.length
  }

  /** Makes a command's arguments the request, each after its length, and returns the request's length. */
  writeWords(words: readonly Word[]): number {
    const joined = words.length > FEWEST_JOINED && words.length < MOST_JOINED && this.#writeJoined(words)
    if (joined) return joined
    if (this.#words.length === 0) this.#renewViews()
    const view = this.#view
    const start = this.#words[REQUEST_POINTER] as number
    let length = 0
    for (let i = 0; i < words.length; i++) {
      const word = words[i] as Word
      const isShort = typeof word === 'string' && word.length <= SHORT_TEXT && length < SURE_ROOM
      if (!isShort || !copyAscii(word, view, start + length + LENGTH_BYTES))
        return this.#writeFrom(words, i, length)
      view.setUint32(start + length, word.length, true)
      length += LENGTH_BYTES + word.length
    }
    return length
  }

  /** Writes minus the number of words, a byte for each length, and all their text. Returns 0 unless they are short ASCII. */
  #writeJoined(words: readonly Word[]): number {
    let text = ''
    for (const word of words) {
      if (typeof word !== 'string' || word.length > 255) return 0
      text += word
    }
    const offset = LENGTH_BYTES + words.length
    if (!this.#makeRoom(offset + text.length)) return 0
    const { read, written } = encoder.encodeInto(text, this.#requestFrom(offset))
    if (read !== text.length || written !== read) return 0
    const lengths = this.#requestFrom(LENGTH_BYTES)
    for (let i = 0; i < words.length; i++) lengths[i] = (words[i] as string).length
    this.#view.setInt32(this.#requestStart(), -words.length, true)
    return offset + read
  }

  /** Goes on where a word may need more room, which moves the buffer. */
  #writeFrom(words: readonly Word[], first: number, written: number): number {
    let length = written
    for (let i = first; i < words.length; i++) {
      const word = words[i] as Word
      const offset = length + LENGTH_BYTES
      let size = word.length
      if (!this.#makeRoom(offset + size)) return TOO_LARGE
      if (typeof word !== 'string') this.#putBytes(word, offset)
      else if (size > SHORT_TEXT || !copyAscii(word, this.#view, this.#requestStart() + offset)) {
        size = this.#putText(word, offset)
        if (size === TOO_LARGE) return TOO_LARGE
      }
      this.#view.setUint32(this.#requestStart() + length, size, true)
      length = offset + size
    }
    return length
  }

  #putBytes(bytes: Uint8Array, offset: number): void {
    // Copying from a detached view would throw, although it is merely empty.
    if (bytes.length > 0) this.#bytes.set(bytes, this.#requestStart() + offset)
  }

  /** Returns the size of the text. There must be room for a byte per character already. */
  #putText(text: string, offset: number): number {
    const { length } = text
    // Memory never shrinks, so room for the worst case is made only for text that turns out to need it.
    const { read, written } = encoder.encodeInto(text, this.#requestFrom(offset))
    if (read === length) return written
    if (!this.#makeRoom(offset + written + (length - read) * 3)) return TOO_LARGE
    return written + encoder.encodeInto(text.slice(read), this.#requestFrom(offset + written)).written
  }

  #requestFrom(offset: number): Uint8Array {
    const start = this.#requestStart()
    return this.#bytes.subarray(start + offset, start + (this.#words[REQUEST_CAPACITY] as number))
  }

  /** Whether the request buffer holds `size` bytes, after growing if need be. */
  #makeRoom(size: number): boolean {
    this.#refresh()
    return size <= (this.#words[REQUEST_CAPACITY] as number) || this.#grow(size)
  }

  #grow(size: number): boolean {
    const { reserve } = this.#exports
    // Growth by a fraction keeps the copying linear.
    const grown = size < MAX_REQUEST && Boolean(reserve(size + (size >>> 2)) || reserve(size))
    this.#refresh()
    return grown
  }

  #refresh(): void {
    // Growing the memory detaches its views, which then have no elements.
    if (this.#words.length === 0) this.#renewViews()
  }

  #renewViews(): void {
    const { buffer } = this.#exports.memory
    this.#bytes = new Uint8Array(buffer)
    this.#view = new DataView(buffer)
    this.#words = new Uint32Array(buffer, this.#address, 4)
  }
}

/** Copies text, four characters to a store, and tells whether it was all ASCII. */
function copyAscii(text: string, view: DataView, start: number): boolean {
  const { length } = text
  let allBits = 0
  let i = 0
  for (; i + 4 <= length; i += 4) {
    const a = text.charCodeAt(i)
    const b = text.charCodeAt(i + 1)
    const c = text.charCodeAt(i + 2)
    const d = text.charCodeAt(i + 3)
    view.setUint32(start + i, a | (b << 8) | (c << 16) | (d << 24), true)
    allBits |= a | b | c | d
  }
  for (; i < length; i++) {
    const code = text.charCodeAt(i)
    view.setUint8(start + i, code)
    allBits |= code
  }
  return allBits < 0x80
}
