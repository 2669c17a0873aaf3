import type { Word } from '../resp/words.js'
import { encoder } from '../text.js'

export const SLOTS = 16384

/** CRC-16/XMODEM, for each byte. */
const CRC = /* @__PURE__ */ Uint16Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 8
  for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)
  return crc
})

export const bytesOf = (word: Word): Uint8Array => (typeof word === 'string' ? encoder.encode(word) : word)

export function crc16(bytes: Uint8Array): number {
  let crc = 0
  for (const byte of bytes) crc = ((crc << 8) & 0xffff) ^ (CRC[(crc >> 8) ^ byte] as number)
  return crc
}

/** What lies between the first `{` and the next `}`, if that is anything. */
export function tagOf(bytes: Uint8Array): Uint8Array | undefined {
  const open = bytes.indexOf(0x7b)
  const close = open === -1 ? -1 : bytes.indexOf(0x7d, open)
  return close > open + 1 ? bytes.subarray(open + 1, close) : undefined
}

export function slotOf(key: Word): number {
  const bytes = bytesOf(key)
  return crc16(tagOf(bytes) ?? bytes) % SLOTS
}
