import { ROUTINGS } from '../generated/routing.js'
import { keyword, type Word } from '../resp/words.js'
import { findKeys, type KeySpec } from '../table/keys.js'

/** A command's key specs and tips, generated from the command table. */
export interface Routing {
  readonly name: string
  readonly keys?: readonly KeySpec[]
  /** Its options have to be read to find its keys. */
  readonly options?: 'sort' | 'sort_ro' | 'migrate'
  /** What the specs find are shard channels. */
  readonly channels?: true
  /** Redis's request policy. With `keyspace` it concerns all keys, and with `none` it cannot be routed. */
  readonly spread?: 'multi_shard' | 'all_shards' | 'all_nodes' | 'special' | 'keyspace' | 'none'
  /** Redis's response policy, or for some that it calls special, what they need. */
  readonly merge?:
    | 'all_succeeded'
    | 'one_succeeded'
    | 'agg_sum'
    | 'agg_min'
    | 'agg_logical_and'
    | 'special'
    | 'random'
    | 'cursor'
    | 'pages'
    | 'names'
    | 'series'
    | 'wrapped'
  /** It only waits for the earlier writes of its connection. */
  readonly waits?: true
}

/** A call, with the command's name as its first word. */
export interface Command extends Routing {
  readonly words: readonly Word[]
  readonly binary: boolean
  /** Where its keys are among the words. */
  readonly places: readonly number[]
  /** SORT's BY and GET, which stand for more keys. */
  readonly patterns: readonly Word[]
  /** Where the command begins that this one runs. */
  readonly start?: number
}

/** MINIUM.TRACK's search follows a name. */
const WRAPPED = 2

const BY_FULL_NAME = /* @__PURE__ */ new Map(
  /* @__PURE__ */ ROUTINGS.map((routing) => [routing.name, routing]),
)

export function describe(words: readonly Word[], binary: boolean): Command {
  const name = keyword(words[0])
  const routing = BY_FULL_NAME.get(name) ?? BY_FULL_NAME.get(`${name}|${keyword(words[1])}`) ?? { name }
  if (routing.merge === 'wrapped') {
    const inner = BY_FULL_NAME.get(keyword(words[WRAPPED]))
    const own: Routing = inner?.merge === 'pages' ? inner : { name, spread: 'none' }
    return { ...own, words, binary, places: [], patterns: [], start: WRAPPED }
  }
  const places = routing.options === 'migrate' ? migratedKeys(words) : findKeys(routing.keys ?? [], words)
  const patterns: Word[] = []
  if (routing.options?.startsWith('sort')) {
    const destination = readSortOptions(words, patterns)
    if (routing.options === 'sort') places.push(...destination)
  }
  return { ...routing, words, binary, places, patterns }
}

/** With the option KEYS, the usual key is empty and does not count. A password may be the word KEYS, too. */
function migratedKeys(words: readonly Word[]): number[] {
  for (let at = 6; at < words.length; at++) {
    const option = keyword(words[at])
    if (option === 'keys') return [...words.keys()].slice(at + 1)
    at += option === 'auth2' ? 2 : Number(option === 'auth')
  }
  return words.length > 3 ? [3] : []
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
