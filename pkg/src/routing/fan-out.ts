// Commands that go to several nodes, and how their replies become one.

import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { encoder } from '../text.js'
import type { Command } from './command.js'
import { type Node, persevere, type Topology } from './topology.js'

type Send = (node: Node, words: readonly Word[], binary: boolean) => Promise<unknown>

/** Their replies are wrong if keys moved meanwhile, and they can be sent again. */
const ON_ALL_KEYS = new Set(['keys', 'scan', 'dbsize', 'randomkey', 'flushall', 'flushdb'])
/** A cursor is the node's own, then the node's index, then the topology's edition. */
const INDEXES = 1n << 14n
const EDITIONS = 1n << 16n

export function goesEverywhere({ name, spread, merge }: Command): boolean {
  return ON_ALL_KEYS.has(name) || ((spread === 'all_shards' || spread === 'all_nodes') && merge !== 'special')
}

/** Element by element, where the replies are arrays. */
function least(replies: unknown[]): unknown {
  const [first] = replies
  if (!Array.isArray(first)) return Math.min(...(replies as number[]))
  return first.map((_, index) => least(replies.map((reply) => (reply as unknown[])[index])))
}

export function merged({ name, merge }: Command, replies: unknown[]): unknown {
  if (name === 'randomkey') {
    const keys = replies.filter((key) => key !== null)
    return keys[Math.floor(Math.random() * keys.length)] ?? null
  }
  if (merge === 'agg_sum') return (replies as number[]).reduce((sum, count) => sum + count)
  if (merge === 'agg_min' || merge === 'agg_logical_and') return least(replies)
  return merge ? replies[0] : replies.flat()
}

/** MGET, MSET, DEL and their like: how many words each key has. Undefined if it must run whole. */
export function wordsPerKey({ name, spread, words }: Command): number | undefined {
  if (name === 'mset') return words.length % 2 === 1 ? 2 : undefined
  // MSETEX can have a condition on all its keys.
  return spread === 'multi_shard' && name !== 'msetex' ? 1 : undefined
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
  const { name, words, binary, spread, merge } = command
  return persevere(topology, async () => {
    // With no key, nothing would tell it of a shard that another client has added. And it cannot be sent twice.
    if (merge === 'all_succeeded' && name !== 'ping' && !ON_ALL_KEYS.has(name))
      await topology.confirm(topology.edition)
    const { edition, primaries, replicas } = topology
    let reply: unknown
    if (name === 'scan') reply = await scan(topology, send, command)
    else {
      const calls = [...primaries, ...(spread === 'all_nodes' ? replicas : [])].map((node) =>
        send(node, words, binary),
      )
      reply = await (merge === 'one_succeeded'
        ? Promise.any(calls).catch(({ errors }: AggregateError) => Promise.reject(errors[0]))
        : Promise.all(calls).then((replies) => merged(command, replies)))
    }
    if (!ON_ALL_KEYS.has(name) || (await topology.confirm(edition))) return reply
    throw new ReplyError('TRYAGAIN Slots are being moved')
  })
}

/** One node after another. A cursor of another edition starts again, so it may repeat keys but misses none. */
async function scan(topology: Topology, send: Send, { words, binary }: Command): Promise<unknown> {
  const given = keyword(words[1])
  if (!/^\d{1,40}$/.test(given)) throw new ReplyError('ERR invalid cursor')
  const { primaries } = topology
  const edition = BigInt(topology.edition) % EDITIONS
  const position = BigInt(given) % EDITIONS === edition ? BigInt(given) / EDITIONS : 0n
  let index = position % INDEXES
  const node = primaries[Number(index)]
  if (!node) throw new ReplyError('ERR invalid cursor')
  const [cursor, keys] = (await send(node, ['SCAN', `${position / INDEXES}`, ...words.slice(2)], binary)) as [
    Word,
    unknown,
  ]
  const inner = BigInt(keyword(cursor))
  if (inner === 0n) index++
  const next = index < primaries.length ? `${(inner * INDEXES + index) * EDITIONS + edition}` : '0'
  return [binary ? encoder.encode(next) : next, keys]
}
