import { ASCII_DECODERS } from './generated/ascii.js'

// A byte order mark is part of the value.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

/** Decodes a range of UTF-8. Short ASCII is spared the fixed cost of calling TextDecoder. */
export function decodeText(bytes: Uint8Array, start: number, end: number): string {
  const ascii = end - start < ASCII_DECODERS.length ? ASCII_DECODERS[end - start]?.(bytes, start) : undefined
  return ascii ?? decoder.decode(bytes.subarray(start, end))
}

export const encoder = new TextEncoder()

/** A string that stands for a name in a Map. Names are bytes, so each byte stands for itself. */
export function mapKey(name: string | Uint8Array): string {
  let key = ''
  for (const byte of typeof name === 'string' ? encoder.encode(name) : name) key += String.fromCharCode(byte)
  return key
}
