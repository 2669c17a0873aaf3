import { encoder } from '../text.js'
import type { Word } from './words.js'

const FIRST_CAPACITY = 4096
/** A buffer that grew past this gives its memory back. */
const MAX_IDLE_CAPACITY = 1024 * 1024
/** Up to this length a loop beats the fixed cost of calling TextEncoder. */
const SHORT_TEXT = 48
/** A header of any length, and the line end after the word. */
const FRAMING = 24

const ARRAY = 0x2a
const BULK = 0x24

/** Encodes commands as RESP, into a buffer that it reuses. */
export class RequestWriter {
  #bytes = new Uint8Array(FIRST_CAPACITY)
  #length = 0

  get length(): number {
    return this.#length
  }

  /** Without a name, the first word is that. If it throws, nothing has been added. */
  command(name: string | undefined, words: readonly Word[]): void {
    const start = this.#length
    try {
      this.#header(ARRAY, words.length + Number(name !== undefined), 0)
      if (name !== undefined) this.#word(name)
      for (let i = 0; i < words.length; i++) this.#word(words[i] as Word)
    } catch (error) {
      this.#length = start
      throw error
    }
  }

  /** What has been written. It is valid until the next command. */
  take(): Uint8Array {
    const bytes = this.#bytes.subarray(0, this.#length)
    this.#length = 0
    if (this.#bytes.length > MAX_IDLE_CAPACITY) this.#bytes = new Uint8Array(FIRST_CAPACITY)
    return bytes
  }

  #word(word: Word): void {
    const start = this.#length
    this.#header(BULK, word.length, word.length)
    if (typeof word !== 'string') {
      // Copying from a detached view would throw, although it is merely empty.
      if (word.length > 0) this.#bytes.set(word, this.#length)
    } else if (!this.#copyAscii(word)) {
      this.#length = start
      this.#word(encoder.encode(word))
      return
    }
    this.#endLine(this.#length + word.length)
  }

  #copyAscii(text: string): boolean {
    const bytes = this.#bytes
    const at = this.#length
    const { length } = text
    if (length > SHORT_TEXT) return encoder.encodeInto(text, bytes.subarray(at, at + length)).read === length
    let allBits = 0
    for (let i = 0; i < length; i++) {
      const code = text.charCodeAt(i)
      bytes[at + i] = code
      allBits |= code
    }
    return allBits < 0x80
  }

  /** Also makes room for the `following` bytes. */
  #header(type: number, count: number, following: number): void {
    const needed = this.#length + FRAMING + following
    if (needed > this.#bytes.length) {
      const larger = new Uint8Array(Math.max(needed, 2 * this.#bytes.length))
      larger.set(this.#bytes.subarray(0, this.#length))
      this.#bytes = larger
    }
    const bytes = this.#bytes
    let end = this.#length + 2
    for (let power = 10; power <= count; power *= 10) end++
    bytes[this.#length] = type
    for (let at = end - 1, rest = count; at > this.#length; at--, rest = Math.floor(rest / 10))
      bytes[at] = 0x30 + (rest % 10)
    this.#endLine(end)
  }

  #endLine(at: number): void {
    this.#bytes[at] = 0x0d
    this.#bytes[at + 1] = 0x0a
    this.#length = at + 2
  }
}

export function encodeCommands(commands: readonly (readonly Word[])[]): Uint8Array {
  const writer = new RequestWriter()
  for (const words of commands) writer.command(undefined, words)
  return writer.take()
}
