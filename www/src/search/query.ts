import type { IndexInfo, Minium } from 'minium'
import { textOf } from '../words.ts'
import { type Piece, piecesOf, TAGS } from './marks.ts'

export const PAGE_SIZE = 10

export interface Query {
  index: string
  isOnJson: boolean
  /** The names of the fields to show. */
  fields: string[]
  text: string
  /** A field and `ASC` or `DESC`, or nothing for the best match first. */
  order: string[]
  offset: number
}

export interface Hit {
  key: Uint8Array
  score: number
  fields: [name: string, pieces: Piece[]][]
}

export interface Found {
  total: number
  offset: number
  hits: Hit[]
  /** From the call to its reply. */
  ms: number
}

export const readableFields = ({ attributes }: IndexInfo): string[] =>
  attributes.filter(({ type }) => type !== 'VECTOR').map(({ attribute }) => attribute)

function wordsOf({ index, isOnJson, fields, text, order, offset }: Query): (string | number)[] {
  return [
    ...[index, text, 'WITHSCORES', 'RETURN', fields.length, ...fields],
    ...(order.length > 0 ? ['SORTBY', ...order] : []),
    ...['LIMIT', offset, PAGE_SIZE],
    // Only hashes can be highlighted, and only dialect 3 gives all the values of a JSON path.
    ...(isOnJson ? ['DIALECT', 3] : ['HIGHLIGHT', 'TAGS', ...TAGS, 'DIALECT', 2]),
  ]
}

/** A map comes as its names and values in turn. */
function entriesOf<T>(map: unknown = []): [name: string, value: T][] {
  const list = map as unknown[]
  return list.flatMap((name, at) => (at % 2 === 0 ? [[textOf(name as Uint8Array), list[at + 1] as T]] : []))
}

const numberOf = (reply: unknown): number => Number(reply instanceof Uint8Array ? textOf(reply) : reply)

/** A list of strings is shown without its punctuation. Numbers stay as they were sent, since they may not fit a double. */
function showJson(matches: string): string {
  try {
    const values: unknown[] = JSON.parse(matches).flat()
    return values.every((value) => typeof value === 'string') ? values.join(', ') : matches.slice(1, -1)
  } catch {
    return matches
  }
}

function hitOf(result: unknown, isOnJson: boolean): Hit {
  const { id, score, extra_attributes } = Object.fromEntries(entriesOf(result))
  const fields = entriesOf<Uint8Array | null>(extra_attributes).map(([name, value]): Hit['fields'][0] => {
    const text = value ? textOf(value) : ''
    return [name, piecesOf(isOnJson ? showJson(text) : text)]
  })
  return { key: id as Uint8Array, score: numberOf(score), fields }
}

/** For a live query, whose connection speaks RESP3. It reads bytes, because a key need not be text. */
export async function search(live: Minium, query: Query): Promise<Found> {
  const start = performance.now()
  const reply = await live.callBuffer('FT.SEARCH', ...wordsOf(query))
  const ms = performance.now() - start
  const { total_results, results } = Object.fromEntries(entriesOf(reply))
  const hits = (results as unknown[]).map((result) => hitOf(result, query.isOnJson))
  return { total: numberOf(total_results), offset: query.offset, hits, ms }
}
