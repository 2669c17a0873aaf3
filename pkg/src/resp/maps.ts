// A map of RESP3, or its like in RESP2. Both come as a flat array of names and values.
import { decodeText } from '../text.js'
import type { Word } from './words.js'

export function toObject(reply: unknown): unknown {
  if (!Array.isArray(reply) || reply.length % 2) return reply
  const flat = reply as Word[]
  const object: Record<string, unknown> = {}
  for (let i = 0; i < flat.length; i += 2) {
    const field = flat[i] as Word
    const name = typeof field === 'string' ? field : decodeText(field, 0, field.length)
    const value = flat[i + 1]
    // Assigning to this one name would call a setter instead of adding a field.
    if (name === '__proto__') {
      Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true })
    } else {
      object[name] = value
    }
  }
  return object
}

export function valueNamed(map: unknown, name: string): unknown {
  return Array.isArray(map) ? map.find((_, at) => at % 2 === 1 && map[at - 1] === name) : undefined
}
