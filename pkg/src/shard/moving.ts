// Moving slots. Each step can be repeated, and is refused once the map has gone on. So any client can finish a move
// that another has left, or work beside it.

import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { afterEventLoop } from '../sleep.js'
import { afterCopy, type Move, revised, type ShardMap } from './map.js'
import type { Members } from './members.js'

type OnFailure = (error: Error) => void

const homeOf = (map: ShardMap): string => map.names[0] as string

const isStale = (error: unknown): boolean =>
  error instanceof ReplyError && error.message.startsWith('STALEMAP')

/** Stores in this process answer at once, so without a pause a move would hold up all else. */
async function read(members: Members, move: Move, words: (Word | number)[]): Promise<unknown> {
  await new Promise<void>(afterEventLoop)
  return members.ask(move.from, ['MINIUM', ...words], true)
}

/** Goes through the move's keys at `from`, with SHARD-READ or SHARD-DROP. */
async function* walk(
  members: Members,
  verb: string,
  version: number,
  move: Move,
): AsyncGenerator<[number, unknown]> {
  for (let database = 0, cursor: Word = '0'; database !== -1; ) {
    const words: (Word | number)[] = [verb, version, database, cursor, move.first, move.last]
    const reply = (await read(members, move, words)) as [number, Word, unknown]
    yield [database, reply[2]]
    ;[database, cursor] = reply
  }
}

type Entry = [key: Word, deadline: Word, value: Word]

async function copyInParts(members: Members, move: Move, place: (Word | number)[]): Promise<void> {
  for (let cursor: Word | null = '0'; cursor !== null; ) {
    const reply: unknown = await read(members, move, ['SHARD-READ-PART', ...place, cursor])
    const [next, part] = reply as [Word | null, Word[]]
    await members.ask(move.to, ['MINIUM', 'SHARD-WRITE-PART', ...place, ...part])
    cursor = next
  }
}

async function copyKeys(members: Members, version: number, move: Move): Promise<void> {
  for await (const [database, words] of walk(members, 'SHARD-READ', version, move)) {
    const whole: Word[] = []
    for (let at = 0; at < (words as Word[]).length; at += 3) {
      const entry = (words as Word[]).slice(at, at + 3) as Entry
      if (entry[2].length > 0) whole.push(...entry)
      else await copyInParts(members, move, [version, database, entry[0]])
    }
    if (whole.length > 0) await members.ask(move.to, ['MINIUM', 'SHARD-WRITE', version, database, ...whole])
  }
}

/** Resolves to a later map, if one of the shards has one. */
async function offerTo(members: Members, names: string[], map: ShardMap): Promise<ShardMap | undefined> {
  for (const name of new Set(names)) {
    const stored = await members.offer(name, map)
    if (stored.version > map.version) return stored
  }
  return undefined
}

/** Whether a move succeeds is decided at its source, by the first map of the next version to arrive there. */
async function copy(members: Members, map: ShardMap, move: Move, onFailure: OnFailure): Promise<ShardMap> {
  try {
    const later = await offerTo(members, [move.to, move.from, homeOf(map)], map)
    if (later) return later
    await copyKeys(members, map.version, move)
  } catch (error) {
    if (isStale(error)) return map
    // The target is full or down, say. The slots go back into service where they were.
    onFailure(error as Error)
    const back: Move = { ...move, from: move.to, to: move.from, phase: 'drop' }
    return members.offer(move.from, revised(map, { move: back }))
  }
  return members.offer(move.from, afterCopy(map, move))
}

async function drop(members: Members, map: ShardMap, move: Move): Promise<ShardMap> {
  try {
    const later = await offerTo(members, [move.from], map)
    if (later) return later
    for await (const _ of walk(members, 'SHARD-DROP', map.version, move));
    return await members.offer(homeOf(map), revised(map, { move: undefined }))
  } catch (error) {
    if (isStale(error)) return map
    throw error
  }
}

/**
 * Resolves to a map in which all slots are served. `onFailure` hears why a move was called off, or why the map
 * still has one: the shard that has keys to drop could not.
 */
export async function finishMove(members: Members, from: ShardMap, onFailure: OnFailure): Promise<ShardMap> {
  let map = from
  for (let move = map.move; move; move = map.move) {
    if (move.phase === 'copy') {
      map = await copy(members, map, move, onFailure)
      continue
    }
    // The home comes second, so that no client is sent to a shard that would still refuse it.
    const later = await offerTo(members, [move.to, homeOf(map)], map)
    try {
      map = later ?? (await drop(members, map, move))
    } catch (error) {
      onFailure(error as Error)
      break
    }
  }
  return map
}
