// Vectors travel as bytes beside a document's text, since printing and parsing their numbers is slow. MINIUM.PUT takes
// them so, and MINIUM.FIND's option PACKED gives them so. src/search/find/packed.rs has the format of its reply.
import type { Bytes } from '../api.js'
import { kindOf } from '../checks.js'
import { decodeText } from '../text.js'
import { pathOf, type Schema } from './schema.js'
import type { Page } from './types.js'

export type Packed = [total: number, next: Bytes | null, documents: Bytes, vectors: Bytes]

export const valueAt = (document: unknown, names: readonly string[]): unknown =>
  names.reduce((value, name) => (value as Record<string, unknown> | undefined)?.[name], document)

/** A typed array's `every` is ten times as slow. */
export function areFinite(vector: Float32Array): boolean {
  for (let i = 0; i < vector.length; i++) if (!Number.isFinite(vector[i])) return false
  return true
}

/** A copy in the narrower type that holds them, if the value is a list of finite numbers. */
function floatsOf(value: unknown): Float32Array | Float64Array | undefined {
  if (value instanceof Float32Array) return areFinite(value) ? value.slice() : undefined
  if (!Array.isArray(value)) return undefined
  let isSingle = true
  for (let i = 0; i < value.length; i++) {
    if (!Number.isFinite(value[i])) return undefined
    isSingle &&= Math.fround(value[i]) === value[i]
  }
  return isSingle ? new Float32Array(value) : new Float64Array(value)
}

/** A copy with 0 at that place. There is none if `JSON.stringify` might not come by there. */
function withPlaceholder(value: unknown, [name, ...rest]: readonly string[]): unknown {
  if (name === undefined) return 0
  if (kindOf(value) !== 'Object' || 'toJSON' in (value as object)) return undefined
  const copy: Record<string, unknown> = { ...(value as object) }
  const inner = Object.hasOwn(copy, name) ? withPlaceholder(copy[name], rest) : undefined
  return inner === undefined ? undefined : { ...copy, [name]: inner }
}

/** Gives the document without its vectors, and those as the last arguments of MINIUM.PUT. */
export function pack(
  { vectors }: Schema,
  document: unknown,
): [rest: unknown, words: (string | Uint8Array)[]] {
  const words: (string | Uint8Array)[] = []
  let rest = document
  for (const { parent, name } of vectors) {
    const names = [...parent, name]
    const floats = floatsOf(valueAt(rest, names))
    const emptied = floats && withPlaceholder(rest, names)
    if (!emptied) continue
    rest = emptied
    words.push(pathOf(names), `${floats.BYTES_PER_ELEMENT}`, new Uint8Array(floats.buffer))
  }
  return [rest, words]
}

const textOf = (bytes: Bytes): string => decodeText(bytes, 0, bytes.length)

function numbersAt(view: DataView, at: number, width: number, count: number): number[] {
  const numbers = new Array<number>(count)
  if (width === 4) for (let i = 0; i < count; i++) numbers[i] = view.getFloat32(at + 4 * i, true)
  else for (let i = 0; i < count; i++) numbers[i] = view.getFloat64(at + 8 * i, true)
  return numbers
}

export function unpack({ vectors }: Schema, [total, next, documents, bytes]: Packed): Page<unknown> {
  const items: unknown[] = JSON.parse(textOf(documents))
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
  let at = 0
  for (const item of items) {
    for (const { parent, name, dimensions } of vectors) {
      // Over shards there are no bytes at all.
      const width = bytes[at++]
      if (!width) continue
      const owner = valueAt(item, parent) as Record<string, unknown>
      owner[name] = numbersAt(view, at, width, dimensions)
      at += width * dimensions
    }
  }
  return { items, total, next: next && textOf(next) }
}
