// What the client knows of each command. All of it comes from the command table.
import { SUBCOMMANDS, TABLE } from '../generated/table.js'
import { keyword, type Word } from '../resp/words.js'
import type { KeySpec } from './keys.js'

/** The command number that means: the first word is the command's name. */
export const BY_NAME = -1

/** What a command means for its connection. The README of the command table explains each. */
export type Role =
  | 'write'
  | 'read'
  | 'setting'
  | 'subscribe'
  | 'unsubscribe'
  | 'multi'
  | 'exec'
  | 'discard'
  | 'watch'
  | 'unwatch'
  | 'reset'
  | 'quit'
  | 'unpaired'

/** What a command sets on its connection. */
export type Setting =
  | 'login'
  | 'database'
  | 'protocol'
  | 'monitor'
  | 'readonly'
  | 'name'
  | 'info'
  | 'tracking'
  | 'no-evict'
  | 'no-touch'

/** How a command takes an object among its arguments. Generated from the command table. */
export interface ObjectForm {
  /** The number of arguments that must come before the object. */
  readonly after: number
  /** For an option object: how many values follow each option's token. Without it, the object holds pairs.
   * An array is sent after its length if it is `counted`, and so are an object's names and values if they are `named`. */
  readonly options?: Readonly<Record<string, number | 'some' | 'many' | 'counted' | 'named'>>
  /** The options are sent straight after those arguments, ahead of the remaining ones. */
  readonly leading?: true
}

/** Object forms by subcommand, or under the empty name for a command that has no subcommands. */
export type ObjectForms = Readonly<Record<string, ObjectForm>>

/** The arguments that each take one value, such as a field's. */
export interface ValuePlaces {
  /** Its index. With `step`, options may put the first one later. */
  readonly first: number
  /** The command ends with groups of so many arguments, and each ends with a value. */
  readonly step?: number
}

/** The arguments that are JavaScript values, and are sent as JSON text. */
export interface JsonPlaces {
  /** Its index, or -1 for the last. */
  readonly first: number
  /** There is another after every so many arguments. */
  readonly step?: number
}

/** A command's index in `TABLE` is its number. */
export interface Spec {
  /** In lower case. A subcommand's is like `config|get`. */
  readonly name: string
  /** Without one it counts as a write, as does any command that the table lacks. */
  readonly role?: Role
  readonly sets?: Setting
  /** A live query may run it, and then depends on these keys, or on any. */
  readonly live?: readonly KeySpec[] | 'any'
  /** It searches the index that its first argument names, so MINIUM.TRACK can run it. */
  readonly search?: true
  /** It may wait for keys: always, or if it has this word. */
  readonly blocks?: true | string
  /** The client has a method of its own making, or none. */
  readonly method?: false
  readonly reply?: 'object' | 'pairs' | 'keyed' | 'json' | 'documents' | 'rows' | 'info' | 'spellings'
  readonly json?: JsonPlaces
  readonly forms?: ObjectForms
  readonly values?: ValuePlaces
}

const SPECS = new Map([...TABLE, ...SUBCOMMANDS].map((spec) => [spec.name, spec]))
const CONTAINERS = new Set(SUBCOMMANDS.map(({ name }) => name.split('|')[0]))

/** Undefined for a command that the table lacks. */
export const specNamed = (name: Word | undefined): Spec | undefined => SPECS.get(keyword(name))

/** The spec of a call's subcommand, where that differs from its command's. */
export function specOf(command: number, words: readonly Word[]): Spec {
  const isByName = command === BY_NAME
  const spec = isByName ? (specNamed(words[0]) ?? { name: keyword(words[0]) }) : (TABLE[command] as Spec)
  if (!CONTAINERS.has(spec.name)) return spec
  return SPECS.get(`${spec.name}|${keyword(words[Number(isByName)])}`) ?? spec
}

/** As users write it, such as `CONFIG GET`. */
export const displayName = ({ name }: Spec): string => name.replace('|', ' ').toUpperCase()

/** Whether the server may keep the reply back until a key changes. */
export function mayBlock({ blocks }: Spec, words: readonly Word[]): boolean {
  return blocks === true || (blocks !== undefined && words.some((word) => keyword(word) === blocks))
}

/** Whether it may change the user or the database, which new connections inherit. HELLO can log in. */
export function changesIdentity({ role, sets }: Spec): boolean {
  return role === 'reset' || sets === 'login' || sets === 'protocol' || sets === 'database'
}

/** Whether it starts or ends a flow of messages that no call asks for. */
export function concernsMessages({ role, sets }: Spec): boolean {
  return role === 'subscribe' || role === 'unsubscribe' || sets === 'monitor'
}

/** What comes before `subscribe` and `message` for channels, patterns and shard channels. */
export type Topic = '' | 'p' | 's'
