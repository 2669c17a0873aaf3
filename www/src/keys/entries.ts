// What the forms ask for, to make a key of each type or to add to one, and the command that they then send.
import type { Value } from 'minium'
import { splitWords, textOf } from '../words.ts'
import type { Bytes } from './bytes.ts'
import type { EntryField } from './editing/entry-form.tsx'

export interface Entry {
  fields: EntryField[]
  command(key: Bytes, values: Bytes[]): [name: string, ...args: Value[]]
}

const code = (label: string, example: string): EntryField => ({ label, example, isCode: true })

/** For a command that takes the key, and then the fields in their order. */
const plain = (name: string, ...fields: EntryField[]): Entry => ({
  fields,
  command: (key, values) => [name, key, ...values],
})

/** The text goes on as it is, since JavaScript would round its large numbers. */
export function checkedJson(text: Bytes): Bytes {
  try {
    JSON.parse(textOf(text))
    return text
  } catch {
    throw new Error('That is not JSON. Text needs double quotes around it, and so does a member’s name.')
  }
}

export const JSON_VALUE = code('JSON', '{"tags": ["new"]}')

export function vectorOf(text: Bytes): Value[] {
  const numbers = textOf(text).match(/[^\s,[\]]+/g) ?? []
  return ['VALUES', numbers.length, ...numbers]
}

function pairsOf(text: Bytes): Bytes[] {
  const words = splitWords(textOf(text))
  if (!words || words.length % 2 !== 0)
    throw new Error('Give each field with its value, and put quotes around a word that has spaces.')
  return words
}

export const ENTRIES = {
  string: plain('SET', { label: 'Value', isOptional: true }),
  hash: plain('HSET', { label: 'Field' }, { label: 'Value', isOptional: true }),
  list: plain('RPUSH', { label: 'Value' }),
  set: plain('SADD', { label: 'Member' }),
  zset: {
    fields: [{ label: 'Member' }, code('Score', '1.5')],
    command: (key, [member, score]) => ['ZADD', key, score, member],
  },
  stream: {
    fields: [code('Fields', 'sensor 7 celsius 21.5')],
    command: (key, [fields]) => ['XADD', key, '*', ...pairsOf(fields)],
  },
  json: { fields: [JSON_VALUE], command: (key, [text]) => ['JSON.SET', key, '$', checkedJson(text)] },
  array: plain('ARSET', code('Index', '0'), { label: 'Value', isOptional: true }),
  vectors: {
    fields: [{ label: 'Element' }, code('Vector', '0.9, 0.1, 0')],
    command: (key, [element, vector]) => ['VADD', key, ...vectorOf(vector), element],
  },
  series: {
    fields: [{ ...code('Timestamp', 'Now'), isOptional: true }, code('Value', '21.5')],
    command: (key, [time, value]) => ['TS.ADD', key, time.length > 0 ? time : '*', value],
  },
  suggest: plain('FT.SUGADD', { label: 'Suggestion' }, code('Score', '1')),
  bloom: plain('BF.RESERVE', code('Error rate', '0.01'), code('Capacity', '10000')),
  cuckoo: plain('CF.RESERVE', code('Capacity', '10000')),
  'count-min': plain('CMS.INITBYDIM', code('Width', '2000'), code('Depth', '5')),
  'top-k': {
    fields: [code('Items to keep', '10')],
    // The default width suits only a few items.
    command: (key, [k]) => ['TOPK.RESERVE', key, k, 20 * (Number(textOf(k)) || 1), 5, 0.9],
  },
  't-digest': {
    fields: [code('Compression', '100')],
    command: (key, [compression]) => ['TDIGEST.CREATE', key, 'COMPRESSION', compression],
  },
} satisfies Record<string, Entry>
