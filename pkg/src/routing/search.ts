// MINIUM.FIND over shards. Each shard gives a page, with a cursor for each document. Cursors compare in the order of the
// results, so the pages merge without a look at the documents.
//
// A cursor means the same on every shard, unless the results are ranked by their words: it then holds the statistics of
// the shard that made it. So a ranked search keeps a cursor for each shard, which is of no use once keys have moved.
import { ReplyError } from '../errors.js'
import { keyword, type Word } from '../resp/words.js'
import { decodeText, encoder } from '../text.js'
import type { Command } from './command.js'
import type { Send, Topology } from './topology.js'

type Page = [total: number, next: string | null, documents: string, cursors: string[]]

const DEFAULT_LIMIT = 20

/** How many words follow each token. With `counted`, the last of them says how many more do. */
const FOLLOWING = new Map<string, [words: number, counted?: true]>([
  ['tag', [2, true]],
  ['number', [2, true]],
  ['text', [2, true]],
  ['prefix', [2, true]],
  ['range', [3]],
  ['missing', [1]],
  ['within', [4]],
  ['near', [2]],
  ['sortby', [2]],
  ['ef', [1]],
  ['limit', [1]],
  ['after', [1]],
])

const textOf = (word: Word = ''): string =>
  typeof word === 'string' ? word : decodeText(word, 0, word.length)

/** Where each token is. A value may be any word, so they are found by counting. */
function placesOfTokens(words: readonly Word[], first: number): Map<string, number> {
  const places = new Map<string, number>()
  for (let at = first; at < words.length; at++) {
    const token = keyword(words[at])
    const [count = 0, counted] = FOLLOWING.get(token) ?? []
    places.set(token, at)
    at += count
    if (counted) at += Math.max(Number(textOf(words[at])), 0)
  }
  return places
}

/** One for each shard, which is null while none of that shard's documents has been given. */
function cursorsIn(text: string, { layoutVersion, primaries }: Topology): (string | null)[] {
  let parts: unknown
  try {
    parts = JSON.parse(text)
  } catch {}
  if (!Array.isArray(parts) || !parts.slice(1).every((it) => it === null || typeof it === 'string'))
    throw new ReplyError('ERR invalid cursor')
  const [version, ...cursors] = parts
  if (version !== layoutVersion || cursors.length !== primaries.length)
    throw new ReplyError('ERR keys have moved between the shards since this cursor was made: search again')
  return cursors
}

export async function findEverywhere(topology: Topology, send: Send, command: Command): Promise<unknown> {
  if (!topology.confirms)
    throw new TypeError('A search could miss the keys that move in a cluster: use one store, or shard()')
  const { layoutVersion, primaries } = topology
  const words = [...command.words]
  const places = placesOfTokens(words, (command.start ?? 0) + 2)
  const valueAfter = (token: string): string | undefined =>
    places.has(token) ? textOf(words[Number(places.get(token)) + 1]) : undefined
  const [limit, after] = [Number(valueAfter('limit') ?? DEFAULT_LIMIT), valueAfter('after')]
  const isRanked =
    (places.has('text') || places.has('prefix')) && !places.has('sortby') && !places.has('near')
  const own =
    isRanked && after !== undefined ? cursorsIn(after, topology) : primaries.map(() => after ?? null)
  // The documents are merged as text, so their vectors have to stay in it.
  if (places.has('packed')) words[Number(places.get('packed'))] = 'WITHCURSORS'
  if (after !== undefined) words.splice(Number(places.get('after')), 2)
  if (!places.has('withcursors')) words.push('WITHCURSORS')

  const pages = (await Promise.all(
    primaries.map((node, shard) => {
      const cursor = own[shard]
      return send(node, typeof cursor === 'string' ? [...words, 'AFTER', cursor] : words, false)
    }),
  )) as Page[]

  const all = pages.flatMap(([, , documents, cursors], shard) =>
    (JSON.parse(documents) as unknown[]).map((document, at) => ({
      document,
      shard,
      cursor: `${cursors[at]}`,
    })),
  )
  const taken = all.sort((a, b) => (a.cursor < b.cursor ? -1 : 1)).slice(0, limit)
  if (isRanked) {
    for (const it of taken) {
      own[it.shard] = it.cursor
      it.cursor = JSON.stringify([layoutVersion, ...own])
    }
  }
  const hasMore = all.length > taken.length || pages.some(([, next]) => next !== null)
  const asked = (text: string): Word => (command.binary ? encoder.encode(text) : text)
  const last = taken.at(-1)
  return [
    pages.reduce((sum, [total]) => sum + total, 0),
    hasMore && last ? asked(last.cursor) : null,
    asked(JSON.stringify(taken.map(({ document }) => document))),
    ...(places.has('packed') ? [asked('')] : []),
    ...(places.has('withcursors') ? [taken.map(({ cursor }) => asked(cursor))] : []),
  ]
}
