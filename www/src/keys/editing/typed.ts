// Bytes as text that can be edited, and back. The format is kept beside the text, and never guessed from it.
import { bytesOf } from '../../words.ts'
import { type Bytes, idOf, keyOf } from '../bytes.ts'

export interface Typed {
  text: string
  /** A browser's text box cannot hold a carriage return, so in `crlf` each line break stands for both bytes. */
  format: 'plain' | 'crlf' | 'escaped'
}

/** More would make typing slow. */
export const MAX_EDITED_BYTES = 64 * 1024
/** A longer value is cut short in its row, and opens on request. */
export const MAX_INLINE_BYTES = 200

const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })
/** Control characters, and those that hide or reorder text. An emoji's joiner does neither. */
const UNSEEN = /(?![\n\t\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u
/** In an `idOf`: what may be a character of several bytes, or else a backslash or a byte that does not print. */
const UNUSUAL =
  /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|\\|[^\n\x20-\x7e]/g

const BYTE_OF: Record<string, string | undefined> = { '\\\\': '\\', '\\n': '\n', '\\r': '\r', '\\t': '\t' }
const ESCAPE_OF = new Map(Object.entries(BYTE_OF).map(([written, byte]) => [byte, written]))

function decoded(bytes: Bytes): string | undefined {
  try {
    return decoder.decode(bytes)
  } catch {
    return undefined
  }
}

const inHex = (byte: string): string => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`

function withEscapes(bytes: Bytes): string {
  return idOf(bytes).replace(UNUSUAL, (found) => {
    const character = found.length > 1 ? decoded(keyOf(found)) : undefined
    if (character && !UNSEEN.test(character)) return character
    return ESCAPE_OF.get(found) ?? Array.from(found, inHex).join('')
  })
}

function withoutEscapes(text: string): Bytes {
  return keyOf(
    idOf(bytesOf(text)).replace(/\\x([\da-fA-F]{2})|\\.?/gs, (written, hex?: string) => {
      const byte = hex ? String.fromCharCode(Number.parseInt(hex, 16)) : BYTE_OF[written]
      if (byte) return byte
      throw new Error('With escapes on, a backslash must start \\\\, \\n, \\r, \\t or a byte such as \\xff.')
    }),
  )
}

/** In the plainest format that holds these bytes. */
export function toTyped(bytes: Bytes, wantsEscapes = false): Typed {
  const text = wantsEscapes ? undefined : decoded(bytes)
  if (text !== undefined) {
    if (!UNSEEN.test(text)) return { text, format: 'plain' }
    const lines = text.split('\r\n')
    if (lines.every((line) => !line.includes('\n') && !UNSEEN.test(line)))
      return { text: lines.join('\n'), format: 'crlf' }
  }
  return { text: withEscapes(bytes), format: 'escaped' }
}

/** Throws for an escape that means nothing. */
export function toBytes({ text, format }: Typed): Bytes {
  if (format === 'escaped') return withoutEscapes(text)
  return bytesOf(format === 'crlf' ? text.replaceAll('\n', '\r\n') : text)
}

/** Undefined while an escape is unfinished. */
export function tryBytes(typed: Typed): Bytes | undefined {
  try {
    return toBytes(typed)
  } catch {
    return undefined
  }
}

/** Puts text that has carriage returns in the place of a selection, and changes the format if they need that. */
export function withPasted(typed: Typed, start: number, end: number, pasted: string): Typed {
  const [before, after] = [typed.text.slice(0, start), typed.text.slice(end)]
  if (typed.format === 'escaped') return { ...typed, text: before + withEscapes(bytesOf(pasted)) + after }
  const exact = (text: string): string => (typed.format === 'crlf' ? text.replaceAll('\n', '\r\n') : text)
  return toTyped(bytesOf(exact(before) + pasted + exact(after)))
}
