// The commands that change a collection's documents.
import { pairsOf } from './hashes.js'
import { pack, valueAt } from './packed.js'
import { checkObject, pathOf, type Schema } from './schema.js'

export type Command = [name: string, ...words: (string | Uint8Array)[]]

function checked(id: unknown): unknown {
  if (typeof id !== 'string' && !Number.isFinite(id))
    throw new TypeError('An id must be a string or a number')
  return id
}

export const keyOf = ({ name }: Schema, id: unknown): string => `${name}:${checked(id)}`

export function idOf(document: unknown): unknown {
  if (typeof document !== 'object' || document === null) throw new TypeError('A document must be an object')
  return checked((document as { id?: unknown }).id)
}

/** `JSON.stringify` would write a Float32Array as an object, which is no vector. */
const withArrays = (_: string, value: unknown): unknown =>
  ArrayBuffer.isView(value) ? Array.from(value as Float32Array) : value

/** The store refuses half a character, as `slice` may leave of an emoji. It becomes U+FFFD, as in any other argument. */
const wellFormed = (json: string): string =>
  json.includes('\\ud') ? json.replace(/\\\\|\\ud.../g, (it) => (it === '\\\\' ? it : '\ufffd')) : json

/** They must run as one. */
export function commandsOfPut(schema: Schema, document: unknown): Command[] {
  const key = keyOf(schema, idOf(document))
  if (!schema.isOnHashes) return [commandOfJson(schema, key, document)]
  return [
    ['DEL', key],
    ['HSET', key, ...pairsOf(schema, document as object)],
  ]
}

function commandOfJson(schema: Schema, key: string, document: unknown): Command {
  if (schema.vectors.length === 0) return ['JSON.SET', key, '$', wellFormed(JSON.stringify(document))]
  // A replacer makes it several times slower.
  const hasView = schema.vectors.some(({ parent, name }) =>
    ArrayBuffer.isView(valueAt(document, [...parent, name])),
  )
  const [rest, vectors] = pack(schema, document)
  const text = hasView ? JSON.stringify(rest, withArrays) : JSON.stringify(rest)
  return ['MINIUM.PUT', key, wellFormed(text), ...vectors]
}

/** None of these commands sets the root, so none can create a document. */
export function commandsOfUpdate(schema: Schema, id: unknown, changes: unknown): Command[] {
  const key = keyOf(schema, id)
  checkObject('changes', changes)
  const members: Command = ['JSON.MSET']
  const others: Command[] = []
  const pairs: string[] = []
  for (const [field, value] of Object.entries(changes)) {
    const names = field.split('.')
    if (names[0] === 'id') {
      if (field === 'id' && value !== undefined && `${value}` === `${id}`) continue
      throw new TypeError('update cannot change an id')
    }
    if (value === undefined) {
      others.push(schema.isOnHashes ? ['HDEL', key, field] : ['JSON.DEL', key, pathOf(names)])
      continue
    }
    if (schema.isOnHashes) {
      pairs.push(...pairsOf(schema, { [field]: value }))
      continue
    }
    const text: string | undefined = JSON.stringify(value, withArrays)
    if (text === undefined) throw new TypeError(`The new value of "${field}" has no JSON text`)
    // The top level is one command, so that the document is indexed once.
    if (names.length === 1) members.push(key, pathOf(names), wellFormed(text))
    else {
      for (let depth = 1; depth < names.length; depth++)
        others.push(['JSON.SET', key, pathOf(names.slice(0, depth)), '{}', 'NX'])
      others.push(['JSON.SET', key, pathOf(names), wellFormed(text)])
    }
  }
  // HSET would make half a document of one that is gone by the time that a server gets the write.
  if (pairs.length > 0) return [['HSETEX', key, 'FXX', 'FIELDS', `${pairs.length / 2}`, ...pairs], ...others]
  return members.length > 1 ? [members, ...others] : others
}
