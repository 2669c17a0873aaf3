// Commands that go to several nodes, and how their replies become one.

import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { BY_NAME, specOf } from '../table/spec.js'
import { encoder } from '../text.js'
import type { Command } from './command.js'
import { findEverywhere } from './search.js'
import { mergeSeries } from './series.js'
import { type Send, type Topology, withRetries } from './topology.js'

/** A cursor is the node's own, then the node's index, then the topology's layout version. */
const INDEXES = 1n << 14n
const LAYOUT_VERSIONS = 1n << 16n

export function goesEverywhere({ spread, merge }: Command): boolean {
  return spread === 'keyspace' || ((spread === 'all_shards' || spread === 'all_nodes') && merge !== 'special')
}

/** Whether it changes nothing, and any store's answer stands for all, as with PING. */
export const isProbe = ({ merge, words }: Command): boolean =>
  merge === 'all_succeeded' && specOf(BY_NAME, words).role === 'read'

/** Element by element, where the replies are arrays. */
function least(replies: unknown[]): unknown {
  const [first] = replies
  if (!Array.isArray(first)) return Math.min(...(replies as number[]))
  return first.map((_, index) => least(replies.map((reply) => (reply as unknown[])[index])))
}

export function merged(command: Command, replies: unknown[]): unknown {
  const { merge } = command
  if (merge === 'names' || merge === 'series') return mergeSeries(command, replies as unknown[][])
  if (merge === 'random') {
    const keys = replies.filter((key) => key !== null)
    return keys[Math.floor(Math.random() * keys.length)] ?? null
  }
  if (merge === 'agg_sum') return (replies as number[]).reduce((sum, count) => sum + count)
  if (merge === 'agg_min' || merge === 'agg_logical_and') return least(replies)
  return merge ? replies[0] : replies.flat()
}

/** MGET, MSET, DEL and their like: how many words each key has. Undefined if it must run whole. */
export function wordsPerKey({ spread, keys, words }: Command): number | undefined {
  const find = keys?.[0]?.[1]
  // One that counts its keys has options after them, and MSETEX's can be a condition on all.
  if (spread !== 'multi_shard' || find?.[0] !== 'range') return undefined
  const [, , step] = find
  return (words.length - 1) % step === 0 ? step : undefined
}

/** `groups` lists the indexes of the keys that each reply is for. */
export function mergedByKey(command: Command, groups: number[][], replies: unknown[]): unknown {
  if (command.merge) return merged(command, replies)
  const values: unknown[] = new Array(command.places.length)
  groups.forEach((indexes, group) => {
    for (const [at, index] of indexes.entries()) values[index] = (replies[group] as unknown[])[at]
  })
  return values
}

export function sendEverywhere(topology: Topology, send: Send, command: Command): Promise<unknown> {
  const { words, binary, spread, merge } = command
  return withRetries(topology, async () => {
    // With no key, nothing would tell it of a shard that another client has added. And it cannot be sent twice.
    if (merge === 'all_succeeded' && spread !== 'keyspace' && !isProbe(command))
      await topology.confirm(topology.layoutVersion)
    const { layoutVersion, primaries, replicas } = topology
    let reply: unknown
    if (merge === 'cursor') reply = await scan(topology, send, command)
    else if (merge === 'pages') reply = await findEverywhere(topology, send, command)
    else {
      const calls = [...primaries, ...(spread === 'all_nodes' ? replicas : [])].map((node) =>
        send(node, words, binary),
      )
      reply = await (merge === 'one_succeeded'
        ? Promise.any(calls).catch(({ errors }: AggregateError) => Promise.reject(errors[0]))
        : Promise.all(calls).then((replies) => merged(command, replies)))
    }
    // Its reply is wrong if keys have moved meanwhile, and it can be sent again.
    if (spread !== 'keyspace' || (await topology.confirm(layoutVersion))) return reply
    throw new ReplyError('TRYAGAIN Slots are being moved')
  })
}

/** One node after another. A cursor of another layout version starts again, so it may repeat keys but misses none. */
async function scan(topology: Topology, send: Send, { words, binary }: Command): Promise<unknown> {
  const given = keyword(words[1])
  if (!/^\d{1,40}$/.test(given)) throw new ReplyError('ERR invalid cursor')
  const { primaries } = topology
  const layoutVersion = BigInt(topology.layoutVersion) % LAYOUT_VERSIONS
  const position = BigInt(given) % LAYOUT_VERSIONS === layoutVersion ? BigInt(given) / LAYOUT_VERSIONS : 0n
  let index = position % INDEXES
  const node = primaries[Number(index)]
  if (!node) throw new ReplyError('ERR invalid cursor')
  const [cursor, keys] = (await send(node, ['SCAN', `${position / INDEXES}`, ...words.slice(2)], binary)) as [
    Word,
    unknown,
  ]
  const inner = BigInt(keyword(cursor))
  if (inner === 0n) index++
  const next =
    index < primaries.length ? `${(inner * INDEXES + index) * LAYOUT_VERSIONS + layoutVersion}` : '0'
  return [binary ? encoder.encode(next) : next, keys]
}
