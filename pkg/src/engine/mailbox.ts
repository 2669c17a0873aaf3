import type { Word } from '../client/connection.js'
import type { Exports } from './instance.js'

/** Up to this length a loop in JavaScript beats the fixed cost of calling TextEncoder. */
const SHORT_TEXT = 48
const LENGTH_BYTES = 4
const MAX_REQUEST = 2 ** 31

/** The words of the mailbox. */
const REQUEST_POINTER = 0
const REQUEST_CAPACITY = 1
const OUTPUT_POINTER = 2
const OUTPUT_LENGTH = 3

/** What the `write` methods return in place of a length when the engine has no room for the request. */
export const TOO_LARGE = -1

const encoder = new TextEncoder()

/** The two buffers in the engine's memory through which requests and replies cross. */
export class Mailbox {
  readonly #exports: Exports
  readonly #address: number
  #bytes = new Uint8Array()
  #words = new Uint32Array()

  constructor(exports: Exports) {
    this.#exports = exports
    this.#address = exports.mailbox() >>> 0
  }

  /** The engine's whole memory. Read it anew after each call into the engine, and before the offsets below. */
  get memory(): Uint8Array {
    // Growing the memory detaches its views, which then have no elements.
    if (this.#words.length === 0) {
      const { buffer } = this.#exports.memory
      this.#bytes = new Uint8Array(buffer)
      this.#words = new Uint32Array(buffer, this.#address, 4)
    }
    return this.#bytes
  }

  get outputStart(): number {
    return this.#words[OUTPUT_POINTER] as number
  }

  get outputEnd(): number {
    return this.outputStart + (this.#words[OUTPUT_LENGTH] as number)
  }

  get #requestStart(): number {
    return this.#words[REQUEST_POINTER] as number
  }

  /** Makes raw bytes the request, and returns its length. */
  writeBytes(bytes: Uint8Array): number {
    return this.#putBytes(bytes, 0)
  }

  /** Makes a command's arguments the request, each after its length, and returns the request's length. */
  writeWords(words: readonly Word[]): number {
    let length = 0
    for (let i = 0; i < words.length; i++) {
      const word = words[i] as Word
      const offset = length + LENGTH_BYTES
      const size = typeof word === 'string' ? this.#putText(word, offset) : this.#putBytes(word, offset)
      if (size === TOO_LARGE) return TOO_LARGE
      const bytes = this.#bytes
      const at = this.#requestStart + length
      bytes[at] = size
      bytes[at + 1] = size >>> 8
      bytes[at + 2] = size >>> 16
      bytes[at + 3] = size >>> 24
      length = offset + size
    }
    return length
  }

  #putBytes(bytes: Uint8Array, offset: number): number {
    const memory = this.#makeRoom(offset + bytes.length)
    if (!memory) return TOO_LARGE
    // Copying from a detached view would throw, although it is merely empty.
    if (bytes.length > 0) memory.set(bytes, this.#requestStart + offset)
    return bytes.length
  }

  #putText(text: string, offset: number): number {
    const { length } = text
    const memory = this.#makeRoom(offset + length)
    if (!memory) return TOO_LARGE
    if (length <= SHORT_TEXT) {
      const start = this.#requestStart + offset
      let allBits = 0
      for (let i = 0; i < length; i++) {
        const code = text.charCodeAt(i)
        memory[start + i] = code
        allBits |= code
      }
      if (allBits < 0x80) return length
    }
    // Memory never shrinks, so room for the worst case is made only for text that turns out to need it.
    const { read, written } = encoder.encodeInto(text, this.#requestFrom(offset))
    if (read === length) return written
    if (!this.#makeRoom(offset + written + (length - read) * 3)) return TOO_LARGE
    return written + encoder.encodeInto(text.slice(read), this.#requestFrom(offset + written)).written
  }

  #requestFrom(offset: number): Uint8Array {
    const start = this.#requestStart
    return this.#bytes.subarray(start + offset, start + (this.#words[REQUEST_CAPACITY] as number))
  }

  /** Returns the memory once the request buffer holds `size` bytes, or undefined if it cannot. */
  #makeRoom(size: number): Uint8Array | undefined {
    const memory = this.memory
    if (size <= (this.#words[REQUEST_CAPACITY] as number)) return memory
    // Growth by a fraction keeps the copying linear.
    const fits =
      size < MAX_REQUEST && (this.#exports.reserve(size + (size >>> 2)) || this.#exports.reserve(size))
    return fits ? this.memory : undefined
  }
}
