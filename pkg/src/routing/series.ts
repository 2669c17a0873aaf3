// The replies of several stores to a query for time series.
import { keyword, type Word } from '../resp/words.js'
import { mapKey } from '../text.js'
import type { Command } from './command.js'

/** Sorts the entries by name, and keeps each once, since the nodes of a Redis cluster ask each other. */
export function mergeSeries({ merge, words }: Command, replies: unknown[][]): unknown[] {
  const isGrouped = keyword(words.at(-4)) === 'groupby' && keyword(words.at(-2)) === 'reduce'
  if (isGrouped)
    throw new TypeError('GROUPBY cannot combine the series of several stores: reduce them yourself')
  const items = replies.flat()
  // RESP3 gives a map, which is read as a flat array.
  const step = merge === 'series' && !Array.isArray(items[0]) ? 2 : 1
  const entries = new Map<string, unknown[]>()
  for (let at = 0; at < items.length; at += step) {
    const item = items[at]
    entries.set(mapKey((Array.isArray(item) ? item[0] : item) as Word), items.slice(at, at + step))
  }
  return [...entries.keys()].sort().flatMap((name) => entries.get(name))
}
