// Documents that are stored as hashes. A hash holds only strings, so the index tells which of them are numbers.
import type { Schema } from './schema.js'

const isNumeric = ({ fields }: Schema, field: string): boolean => fields.get(field)?.type === 'number'

/** Names and values in turn. It refuses what would not come back as it is. */
export function pairsOf(schema: Schema, fields: object): string[] {
  return Object.entries(fields).flatMap(([field, value]) => {
    if (value === undefined) return []
    if (isNumeric(schema, field) ? Number.isFinite(value) : typeof value === 'string')
      return [field, `${value}`]
    throw new TypeError(`In a hash, "${field}" must be a string, or else a number that is indexed as one`)
  })
}

export function documentOf(schema: Schema, hash: Record<string, unknown>): object | null {
  const fields = Object.entries(hash).map(([field, text]) => [
    field,
    isNumeric(schema, field) ? Number(text) : text,
  ])
  return fields.length > 0 ? Object.fromEntries(fields) : null
}
