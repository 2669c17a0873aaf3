import { ROUTINGS } from '../generated/table.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'

type Begin = readonly ['index', number] | readonly ['keyword', word: string, from: number]
type Find =
  | readonly ['range', last: number, step: number, limit: number]
  | readonly ['keynum', count: number, first: number, step: number]

/** A command's key specs and tips, generated from the command table. */
export interface Routing {
  readonly keys?: readonly (readonly [Begin, Find])[]
  /** What the specs find are shard channels. */
  readonly channels?: true
  readonly spread?: 'multi_shard' | 'all_shards' | 'all_nodes' | 'special'
  readonly merge?: 'all_succeeded' | 'one_succeeded' | 'agg_sum' | 'agg_min' | 'agg_logical_and' | 'special'
}

/** A call, with the command's name as its first word. */
export interface Command extends Omit<Routing, 'keys'> {
  readonly name: string
  readonly words: readonly Word[]
  readonly binary: boolean
  /** Where its keys are among the words. A malformed command may lack some, and is the server's to refuse. */
  readonly places: readonly number[]
  /** SORT's BY and GET, which stand for more keys. */
  readonly patterns: readonly Word[]
}

export function describe(name: string, words: readonly Word[], binary: boolean): Command {
  const find = (full: string): Routing | undefined =>
    Object.hasOwn(ROUTINGS, full) ? ROUTINGS[full] : undefined
  const { keys = [], ...tips } = find(name) ?? find(`${name}|${keyword(words[1])}`) ?? {}
  const places = keys.flatMap(([begin, how]) => placesOf(startOf(begin, words), how, words))
  const patterns: Word[] = []
  if (name === 'sort' || name === 'sort_ro') places.push(...readSortOptions(words, patterns))
  return { ...tips, name, words, binary, places, patterns }
}

function startOf(begin: Begin, words: readonly Word[]): number {
  if (begin[0] === 'index') return begin[1]
  const [, word, from] = begin
  for (let at = from < 0 ? words.length + from : from; at > 0 && at < words.length; at += Math.sign(from))
    if (keyword(words[at]) === keyword(word)) return at + 1
  return words.length
}

function placesOf(start: number, find: Find, words: readonly Word[]): number[] {
  let first = start
  let last: number
  const step = find[0] === 'range' ? find[2] : find[3]
  if (find[0] === 'keynum') {
    first += find[2]
    last = first + (Number(keyword(words[start + find[1]])) - 1) * step
  } else last = start + find[1] + (find[1] < 0 ? Math.floor((words.length - start) / (find[3] || 1)) : 0)
  const places: number[] = []
  for (let at = first; at <= last && at < words.length; at += step) places.push(at)
  return places
}

/** Gives the destination's place, and adds to `patterns`. No key spec can tell STORE from a pattern of that name. */
function readSortOptions(words: readonly Word[], patterns: Word[]): number[] {
  let places: number[] = []
  for (let at = 2; at + 1 < words.length; at++) {
    const option = keyword(words[at])
    if (option === 'store') places = [at + 1]
    else if (option === 'get' || option === 'by') patterns.push(words[at + 1] as Word)
    at += option === 'limit' ? 2 : Number(option === 'store' || option === 'get' || option === 'by')
  }
  return places
}
