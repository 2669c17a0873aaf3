/** Up to this length a loop in JavaScript beats the fixed cost of calling TextDecoder. */
const SHORT_TEXT = 32

// A byte order mark is part of the value.
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

/** One reusable argument list for `String.fromCharCode` per length. */
const charCodes = Array.from({ length: SHORT_TEXT + 1 }, (_, length) => Array.from({ length }, () => 0))

/** Decodes a range of UTF-8. */
export function decodeText(bytes: Uint8Array, start: number, end: number): string {
  const length = end - start
  if (length <= SHORT_TEXT) {
    const codes = charCodes[length] as number[]
    let allBits = 0
    for (let i = 0; i < length; i++) {
      const byte = bytes[start + i] as number
      codes[i] = byte
      allBits |= byte
    }
    if (allBits < 0x80) return String.fromCharCode.apply(null, codes)
  }
  return decoder.decode(bytes.subarray(start, end))
}
