// Turns a query into the arguments of MINIUM.FIND. Each value is an argument of its own, so none is read as syntax.
import { checkCount, checkOption, checkType, kindOf, rejectUnknownOptions } from '../checks.js'
import { areFinite } from './packed.js'
import { checkObject, type Field, type Schema } from './schema.js'
import type { AnyDocument, Query } from './types.js'

export type Words = (string | number | Float32Array)[]

const OPERATORS = {
  tag: ['not', 'in', 'notIn', 'all', 'missing'],
  number: ['gt', 'gte', 'lt', 'lte', 'not', 'in', 'notIn', 'missing'],
  geo: ['within', 'missing'],
  text: ['missing'],
  vector: ['missing'],
}

export function wordsOf(schema: Schema, query: Query<AnyDocument>): Words {
  checkObject('query', query as unknown)
  const { where, text, prefix, fields, orderBy, near, ef, limit, after, ...unknown } = query
  rejectUnknownOptions('A query', unknown)
  const words: Words = [schema.index]
  if (where !== undefined) {
    checkObject('where', where)
    for (const name of Object.keys(where)) addCondition(words, fieldOf(schema, name), where[name])
  }
  if (text !== undefined) addText(words, schema, text, prefix, fields as string[] | undefined)
  if (near !== undefined) {
    if (orderBy !== undefined) throw new TypeError('A query can have "near" or "orderBy", but not both')
    addNear(words, schema, near)
  }
  if (ef !== undefined) {
    checkCount('ef', ef)
    words.push('EF', ef)
  }
  if (orderBy !== undefined) {
    checkType('orderBy', orderBy, 'string')
    const isDescending = orderBy[0] === '-'
    const { alias, type } = fieldOf(schema, isDescending ? orderBy.slice(1) : orderBy)
    if (type === 'geo' || type === 'vector') throw new TypeError(`The ${type} field "${alias}" has no order`)
    words.push('SORTBY', alias, isDescending ? 'DESC' : 'ASC')
  }
  if (limit !== undefined) {
    checkOption('limit', limit, Number.isSafeInteger(limit) && limit >= 0, 'a whole number')
    words.push('LIMIT', limit)
  }
  if (after !== undefined && after !== null) {
    checkType('after', after, 'string')
    words.push('AFTER', after)
  }
  if (schema.vectors.length > 0) words.push('PACKED')
  return words
}

function fieldOf({ name: collection, fields }: Schema, name: string): Field {
  const field = fields.get(name)
  if (!field) throw new TypeError(`"${name}" is not among the indexes of the collection "${collection}"`)
  return field
}

function addCondition(words: Words, field: Field, condition: unknown): void {
  if (condition === undefined) return
  if (condition === null) words.push('MISSING', field.alias)
  else if (typeof condition !== 'object') addAnyOf(words, field, [condition])
  else if (kindOf(condition) === 'Object') addOperators(words, field, condition as Record<string, unknown>)
  else throw new TypeError(`The condition on "${field.alias}" must be one value, or operators such as { in }`)
}

function addOperators(words: Words, field: Field, operators: Record<string, unknown>): void {
  const { alias, type } = field
  // Two bounds make one clause, which the index can answer as one stretch.
  let range: [min: string | number, max: string | number] | undefined
  for (const operator of Object.keys(operators)) {
    const value = operators[operator]
    if (!OPERATORS[type].includes(operator)) {
      const known = OPERATORS[type].join(', ')
      throw new TypeError(`The ${type} field "${alias}" has no operator "${operator}"; it has ${known}`)
    }
    if (value === undefined) continue
    if (operator === 'missing' || (operator === 'not' && value === null)) {
      checkOption(operator, value, value === null || typeof value === 'boolean', 'true or false')
      if (!value) words.push('NOT')
      words.push('MISSING', alias)
    } else if (operator === 'in') addAnyOf(words, field, listOf(operator, value))
    else if (operator === 'all') for (const tag of listOf(operator, value)) addAnyOf(words, field, [tag])
    else if (operator === 'not') addNoneOf(words, field, [value])
    else if (operator === 'notIn') addNoneOf(words, field, listOf(operator, value))
    else if (operator === 'within') {
      const { lon, lat, radius } = Object(value)
      if (![lon, lat, radius].every(Number.isFinite))
        throw new TypeError('"within" must have the numbers lon, lat and radius')
      words.push('WITHIN', alias, lon, lat, radius)
    } else {
      const side = operator[0] === 'g' ? 0 : 1
      const number = numberOf(field, value)
      if (range && range[side] !== UNBOUNDED[side]) {
        words.push('RANGE', alias, ...range)
        range = undefined
      }
      range ??= [...UNBOUNDED]
      range[side] = operator.endsWith('e') ? number : beyond(number)
    }
  }
  if (range) words.push('RANGE', alias, range[0], range[1])
}

const UNBOUNDED = ['-inf', '+inf'] as const

/** A bound that leaves the number itself out. */
const beyond = (number: number): string => `(${number}`.replace('Infinity', 'inf')

function listOf(operator: string, value: unknown): unknown[] {
  if (!Array.isArray(value)) throw new TypeError(`"${operator}" must be an array`)
  return value
}

function numberOf({ alias }: Field, value: unknown): number {
  if (typeof value !== 'number' || Number.isNaN(value))
    throw new TypeError(`"${alias}" can only be compared with a number`)
  return value
}

function addAnyOf(words: Words, field: Field, values: unknown[]): void {
  const { alias, type } = field
  if (type === 'tag') {
    words.push('TAG', alias, values.length)
    for (const value of values) {
      if (typeof value !== 'string' && typeof value !== 'boolean')
        throw new TypeError(`"${alias}" can only be compared with a string or a boolean`)
      words.push(`${value}`)
    }
  } else if (type === 'number') {
    words.push('NUMBER', alias, values.length)
    for (const value of values) words.push(numberOf(field, value))
  } else {
    const advice = type === 'text' ? `: search it with "text", or index it as ['tag', 'text']` : ''
    throw new TypeError(`The ${type} field "${alias}" cannot be compared with a value${advice}`)
  }
}

function addNoneOf(words: Words, field: Field, values: unknown[]): void {
  words.push('NOT')
  addAnyOf(words, field, values)
}

function addText(words: Words, schema: Schema, text: string, prefix: unknown, names?: string[]): void {
  checkType('text', text, 'string')
  checkOption('prefix', prefix, typeof prefix === 'boolean', 'true or false')
  checkOption('fields', names, Array.isArray(names) && names.length > 0, 'an array of text fields')
  if (schema.texts.size === 0) throw new TypeError(`The collection "${schema.name}" has no text index`)
  const aliases = (names ?? []).map((name) => {
    const alias = schema.texts.get(name)
    if (alias === undefined) throw new TypeError(`"${name}" has no text index`)
    return alias
  })
  if (text.trim() !== '') words.push(prefix ? 'PREFIX' : 'TEXT', text, aliases.length, ...aliases)
}

function addNear(words: Words, schema: Schema, near: unknown): void {
  checkObject('near', near)
  const [name, ...others] = Object.keys(near)
  if (name === undefined || others.length > 0) throw new TypeError('"near" must have one field')
  const { alias, dimensions } = fieldOf(schema, name)
  if (!dimensions) throw new TypeError(`"${name}" has no vector index`)
  const given = near[name] as ArrayLike<number>
  // A copy, since the search may be sent again after the caller has changed it.
  const vector = new Float32Array(typeof given === 'object' ? given : [])
  if (vector.length !== dimensions || !areFinite(vector))
    throw new TypeError(`A vector of "${name}" must have ${dimensions} finite numbers`)
  words.push('NEAR', alias, vector)
}
