import { BY_NAME } from '../client/connection.js'
import type { TableEntry } from '../client/methods.js'
import { TABLE } from '../generated/table.js'
import { mayBlock } from '../remote/call.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { describe } from '../routing/command.js'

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
  const { reads, blocks = false, readsAnyKey } = ENTRIES.get(name) ?? {}
  if (reads !== true && !reads?.includes(keyword(command[1]))) {
    const twin = ENTRIES.has(`${name}_ro`) ? `: use ${name.toUpperCase()}_RO` : ''
    throw new TypeError(`A live query can only read, so it cannot run ${name.toUpperCase()}${twin}`)
  }
  if (mayBlock({ name, blocks }, command)) throw new TypeError('A live query cannot block')
  return readsAnyKey ? 'any' : describe(name, command, false).places.map((at) => command[at] as Word)
}
