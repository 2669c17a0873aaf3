// Moving slots. Each step can be repeated, and is refused once the map has gone on. So any client can finish a move
// that another has left, or work beside it.
import type { Word } from '../client/connection.js'
import { ReplyError } from '../errors.js'
import { afterCopy, type Move, revised, type ShardMap } from './map.js'
import type { Members } from './members.js'

const isStale = (error: unknown): boolean =>
  error instanceof ReplyError && error.message.startsWith('STALEMAP')

/** Goes through the move's keys at `from`, with SHARD-READ or SHARD-DROP. */
async function* walk(
  members: Members,
  verb: string,
  version: number,
  move: Move,
): AsyncGenerator<[number, unknown]> {
  for (let database = 0, cursor: Word = '0'; database !== -1; ) {
    const words: (Word | number)[] = ['MINIUM', verb, version, database, cursor, move.first, move.last]
    const reply = (await members.ask(move.from, words, true)) as [number, Word, unknown]
    yield [database, reply[2]]
    ;[database, cursor] = reply
  }
}

/** Whether a move succeeds is decided at its target, by the first map of the next version to arrive there. */
async function copy(
  members: Members,
  map: ShardMap,
  move: Move,
  onFailure?: (error: Error) => void,
): Promise<ShardMap> {
  try {
    for await (const [database, entries] of walk(members, 'SHARD-READ', map.version, move)) {
      const words = ['MINIUM', 'SHARD-WRITE', map.version, database, ...(entries as Word[])]
      if ((entries as Word[]).length > 0) await members.ask(move.to, words)
    }
  } catch (error) {
    if (!(error instanceof ReplyError) || isStale(error)) throw error
    // The target is full, say. The slots go back into service where they were.
    onFailure?.(error)
    return members.offer(
      move.to,
      revised(map, { move: { ...move, from: move.to, to: move.from, phase: 'drop' } }),
    )
  }
  return members.offer(move.to, afterCopy(map, move))
}

async function step(
  members: Members,
  map: ShardMap,
  move: Move,
  onFailure?: (error: Error) => void,
): Promise<ShardMap> {
  const home = map.names[0] as string
  // The home comes last, so that no client is sent to a shard that would still refuse it.
  for (const name of new Set([move.to, move.from, home])) {
    const stored = await members.offer(name, map)
    if (stored.version > map.version) return stored
  }
  try {
    if (move.phase === 'copy') return await copy(members, map, move, onFailure)
    for await (const _ of walk(members, 'SHARD-DROP', map.version, move));
    return await members.offer(home, revised(map, { move: undefined }))
  } catch (error) {
    if (isStale(error)) return map
    throw error
  }
}

/** Resolves to a map with no move. `onFailure` hears why one was called off. */
export async function finishMove(
  members: Members,
  from: ShardMap,
  onFailure?: (error: Error) => void,
): Promise<ShardMap> {
  let map = from
  while (map.move) map = await step(members, map, map.move, onFailure)
  return map
}
