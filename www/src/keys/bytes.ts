// Comparing and naming bytes.

export type Bytes = Uint8Array

/** A character for each byte. It sorts as the bytes do, and takes far less memory than an array of them. */
export function idOf(bytes: Bytes): string {
  const piece = 4096
  let id = ''
  for (let at = 0; at < bytes.length; at += piece)
    id += String.fromCharCode(...bytes.subarray(at, at + piece))
  return id
}

export const keyOf = (id: string): Bytes => Uint8Array.from(id, (byte) => byte.charCodeAt(0))

/** As `idOf`, but short however long the bytes are. It tells rows apart, and never decides a write. */
export function tagOf(bytes: Bytes): string {
  const most = 256
  if (bytes.length <= most) return idOf(bytes)
  let hash = 0
  for (let at = most; at < bytes.length; at++) hash = Math.imul(hash ^ bytes[at], 0x0100_0193)
  return `${idOf(bytes.subarray(0, most))} ${bytes.length} ${hash}`
}

function isAt(whole: Bytes, part: Bytes, start: number): boolean {
  for (let at = 0; at < part.length; at++) if (whole[start + at] !== part[at]) return false
  return true
}

export const isSame = (one: Bytes | null, other: Bytes): boolean =>
  one?.length === other.length && isAt(one, other, 0)

export function contains(whole: Bytes, part: Bytes): boolean {
  if (part.length === 0) return true
  for (let at = whole.indexOf(part[0]); at >= 0; at = whole.indexOf(part[0], at + 1))
    if (isAt(whole, part, at)) return true
  return false
}

/** The pattern for all that has this text in it. */
export const patternFor = (text: string): string => `*${text.replace(/[\\*?[\]]/g, '\\$&')}*`
