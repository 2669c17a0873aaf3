import { ReplyError } from '../errors.js'
import { decodeText, encoder } from '../text.js'

/** Few enough to be the arguments of one call. */
const PIECE = 8192

function toBase64(bytes: Uint8Array): string {
  let text = ''
  for (let at = 0; at < bytes.length; at += PIECE)
    text += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + PIECE))
  return btoa(text)
}

const isOk = (reply: unknown): boolean =>
  reply instanceof Uint8Array && reply.length === 2 && decodeText(reply, 0, 2) === 'OK'

/** Written by hand, since `JSON.stringify` takes no bigint. */
function valueJson(reply: unknown, inBase64: boolean): string {
  if (Array.isArray(reply)) return `[${reply.map((element) => valueJson(element, inBase64))}]`
  const bytes = reply instanceof ReplyError ? encoder.encode(reply.message) : reply
  if (!(bytes instanceof Uint8Array)) return String(reply)
  return inBase64 ? `"${toBase64(bytes)}"` : JSON.stringify(decodeText(bytes, 0, bytes.length))
}

export const errorJson = (error: string): string => JSON.stringify({ error })

/** A reply whose strings are bytes. Upstash's client decodes an OK inside an array, but not one that stands alone. */
export function outcomeJson(reply: unknown, inBase64: boolean): string {
  if (reply instanceof ReplyError) return errorJson(reply.message)
  return `{"result":${valueJson(reply, inBase64 && !isOk(reply))}}`
}
