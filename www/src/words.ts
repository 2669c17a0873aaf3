// redis-cli's quoting, in both directions.
import { type Minium, open } from 'minium'

const ESCAPE_OF = new Map([
  ['\n', '\\n'],
  ['\r', '\\r'],
  ['\t', '\\t'],
  ['\b', '\\b'],
  ['\x07', '\\a'],
  ['"', '\\"'],
  ['\\', '\\\\'],
])

export const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text)

/** An empty store that lends its parser. The page's own store may be busy, far away, or Redis. */
let parser: Minium

/** It must have resolved before the first line is split. */
export async function startParser(): Promise<void> {
  parser = await open()
}

/** Splits a line into arguments, or gives undefined if its quotes are unbalanced. */
export function splitWords(line: string): Uint8Array[] | undefined {
  return (parser.sync.callBuffer('MINIUM', 'SPLIT', line) as Uint8Array[] | null) ?? undefined
}

/** Bytes in double quotes, with all but printable ASCII escaped. */
export function quote(bytes: Uint8Array): string {
  const shown = Array.from(bytes, (byte) => {
    const character = String.fromCharCode(byte)
    const isPrintable = byte >= 0x20 && byte < 0x7f
    return ESCAPE_OF.get(character) ?? (isPrintable ? character : `\\x${byte.toString(16).padStart(2, '0')}`)
  })
  return `"${shown.join('')}"`
}

export function textOf(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes)
}

const strictDecoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })
/** Control characters, and those that hide or reorder text. An emoji's joiner does neither. */
const UNSEEN = /(?![\n\t\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u

/** Text as it is, and anything else in quotes with escapes. `parse` gives the same bytes back. */
export function show(bytes: Uint8Array): string {
  try {
    const text = strictDecoder.decode(bytes)
    const isPlain = !/^$|^\s|\s$|[\n\t]/.test(text)
    if (isPlain && !UNSEEN.test(text) && !text.startsWith('"')) return text
  } catch {}
  return quote(bytes)
}

export function parse(text: string): Uint8Array {
  const words = text.startsWith('"') ? splitWords(text) : undefined
  return words?.length === 1 ? words[0] : bytesOf(text)
}

/** As `show`, cut short. */
export function preview(bytes: Uint8Array, most = 200): string {
  let end = most
  // Not in the middle of a character.
  while (end > most - 3 && bytes[end] >> 6 === 2) end--
  return bytes.length <= most ? show(bytes) : `${show(bytes.subarray(0, end))}…`
}
