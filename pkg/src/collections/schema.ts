// Turns a collection's definition into the arguments of its index.
import { checkCount, checkOption, kindOf, rejectUnknownOptions } from '../checks.js'
import type { CollectionOptions, Kind, VectorKind } from './types.js'

export type FieldType = 'tag' | 'number' | 'geo' | 'text' | 'vector'

export interface Field {
  /** Its name in the index. */
  readonly alias: string
  readonly type: FieldType
  readonly dimensions?: number
}

export interface VectorField {
  /** The names on the way to the object that has it. */
  readonly parent: readonly string[]
  readonly name: string
  readonly dimensions: number
}

export interface Schema {
  readonly name: string
  /** Its documents are hashes, and not JSON. */
  readonly isOnHashes: boolean
  /** It ends with a hash of the definition, so no definition can use or replace the index of another. */
  readonly index: string
  /** What follows the index's name in MINIUM.INDEX. */
  readonly definition: readonly string[]
  /** What `where`, `orderBy` and `near` mean by each name. */
  readonly fields: ReadonlyMap<string, Field>
  /** The aliases of the text fields, by name. */
  readonly texts: ReadonlyMap<string, string>
  /** In the order of the definition. */
  readonly vectors: readonly VectorField[]
}

/** Each name is quoted, so it may have any characters. */
export const pathOf = (names: readonly string[]): string =>
  `$${names.map((name) => `["${name.replace(/["\\]/g, '\\$&')}"]`).join('')}`

export function checkObject(name: string, value: unknown): asserts value is Record<string, unknown> {
  if (kindOf(value) !== 'Object') throw new TypeError(`"${name}" must be an object`)
}

export function schemaOf(name: string, options: CollectionOptions<unknown>): Schema {
  if (typeof name !== 'string' || name === '')
    throw new TypeError("A collection's name must be a string that is not empty")
  const { indexes = {}, language, storage = 'json', ...unknown } = options
  rejectUnknownOptions('defineCollection', unknown)
  checkObject('indexes', indexes)
  checkOption('language', language, typeof language === 'string', 'a string')
  checkOption('storage', storage, storage === 'json' || storage === 'hash', "'json' or 'hash'")
  const isOnHashes = storage === 'hash'

  const definition = ['ON', storage.toUpperCase(), 'PREFIX', '1', `${name}:`]
  if (language) definition.push('LANGUAGE', language)
  definition.push('SCHEMA')
  const fields = new Map<string, Field>()
  const texts = new Map<string, string>()
  const vectors: VectorField[] = []
  // Sorted, so that the order in which they were written makes no other index.
  for (const field of Object.keys(indexes).sort()) {
    const kinds = [indexes[field]].flat().map((kind) => describe(field, kind as Kind))
    kinds.sort((a, b) => (a.type < b.type ? -1 : 1))
    if (kinds.length !== 1 && `${kinds.map(({ type }) => type)}` !== 'tag,text') throw badKind(field)
    for (const { words, ...kind } of kinds) {
      const alias = fields.has(field) ? `${field}__text` : field
      if (!fields.has(field)) fields.set(field, { alias, ...kind })
      if (kind.type === 'text') texts.set(field, alias)
      const names = field.split('.')
      const { dimensions } = kind
      if (dimensions) vectors.push({ parent: names.slice(0, -1), name: `${names.at(-1)}`, dimensions })
      if (isOnHashes && (dimensions || names.length > 1))
        throw new TypeError(`A hash has no vectors or nested objects, so "${field}" cannot be indexed`)
      definition.push(isOnHashes ? field : pathOf(names), 'AS', alias, ...words)
    }
  }
  // An index needs a field, and this one is in no document.
  if (fields.size === 0) definition.push(pathOf(['\0']), 'AS', 'none', 'TAG')
  const index = `${name}#${hashOf(JSON.stringify(definition))}`
  return { name, isOnHashes, index, definition, fields, texts, vectors }
}

const badKind = (field: string): Error =>
  new TypeError(
    `The index of "${field}" must be 'tag', 'number', 'text', 'geo', ['tag', 'text'], { text: { weight } } or { vector }`,
  )

function describe(field: string, kind: Kind): Omit<Field, 'alias'> & { words: string[] } {
  if (kind === 'number') return { type: kind, words: ['NUMERIC'] }
  if (kind === 'tag' || kind === 'text' || kind === 'geo') return { type: kind, words: [kind.toUpperCase()] }
  if (kindOf(kind) !== 'Object') throw badKind(field)
  if ('vector' in kind) return describeVector(field, kind)
  if (kindOf(kind.text) !== 'Object') throw badKind(field)
  checkCount('weight', kind.text.weight)
  return { type: 'text', words: ['TEXT', 'WEIGHT', `${kind.text.weight}`] }
}

function describeVector(field: string, kind: VectorKind): ReturnType<typeof describe> {
  const { vector, metric = 'cosine', exact, ...unknown } = kind
  rejectUnknownOptions(`The index of "${field}"`, unknown)
  checkCount('vector', vector)
  checkOption('metric', metric, /^(cosine|l2|ip)$/.test(metric), "'cosine', 'l2' or 'ip'")
  const attributes = ['TYPE', 'FLOAT32', 'DIM', `${vector}`, 'DISTANCE_METRIC', metric.toUpperCase()]
  // Half of Redis's default, and so twice as fast. A search makes up for it, as it looks as far as the data needs.
  if (!exact) attributes.push('EF_CONSTRUCTION', '100')
  const words = ['VECTOR', exact ? 'FLAT' : 'HNSW', `${attributes.length}`, ...attributes]
  return { type: 'vector', dimensions: vector, words }
}

/** FNV-1a, in eight hexadecimal digits. */
function hashOf(text: string): string {
  let hash = 0x811c9dc5
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193)
  return (hash >>> 0).toString(16).padStart(8, '0')
}

/** Whether an index was made for the same collection, by another definition. */
export const isSibling = ({ name, index }: Schema, other: string): boolean =>
  other !== index && other.replace(/#[\da-f]{8}$/, '#') === `${name}#`
