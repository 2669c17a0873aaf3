import { BY_NAME, type Word } from '../client/connection.js'
import type { TableEntry } from '../client/methods.js'
import { TABLE } from '../generated/table.js'
import { keyword, mayBlock } from '../remote/call.js'

/**
 * Where a read has its keys: so many from one word on, or the first half of what follows STREAMS. The result of
 * a read with `'any'` can depend on keys that it does not name.
 */
export type KeyPlaces = readonly [first: number, count: number | 'rest' | 'counted'] | 'streams' | 'any'

/** A command with its name first. */
export type Command = readonly Word[]

const ENTRIES = new Map<string, TableEntry>(TABLE.map((entry) => [entry.name, entry]))

/** The table does not call these reads, but they change nothing. */
const WITHOUT_KEYS = new Set(['ping', 'echo', 'time', 'info'])

export const named = (command: number, words: readonly Word[]): Command =>
  command === BY_NAME ? words : [(TABLE[command] as TableEntry).name, ...words]

/** Throws for a command that a live query may not run. */
export function keysOf(command: Command): readonly Word[] | 'any' {
  const name = keyword(command[0])
  if (WITHOUT_KEYS.has(name)) return []
  const { reads, blocks = false, keys = [1, 1] } = ENTRIES.get(name) ?? {}
  if (reads !== true && !reads?.includes(keyword(command[1]))) {
    const twin = ENTRIES.has(`${name}_ro`) ? `: use ${name.toUpperCase()}_RO` : ''
    throw new TypeError(`A live query can only read, so it cannot run ${name.toUpperCase()}${twin}`)
  }
  if (mayBlock({ name, blocks }, command)) throw new TypeError('A live query cannot block')
  if (keys === 'any') return keys
  if (keys === 'streams') {
    const rest = command.slice(command.findIndex((word) => keyword(word) === 'streams') + 1)
    return rest.slice(0, rest.length / 2)
  }
  const [first, count] = keys
  if (count === 'rest') return command.slice(first)
  if (count === 'counted') return command.slice(first + 1, first + 1 + Number(keyword(command[first])))
  return command.slice(first, first + count)
}
