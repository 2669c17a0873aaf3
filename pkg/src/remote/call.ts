import { BY_NAME } from '../client/connection.js'
import type { TableEntry } from '../client/methods.js'
import { TABLE } from '../generated/table.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'

/** What a command means for a connection that may be lost. */
export type Role =
  /** It might do harm twice. So might any command that the table lacks. */
  | 'write'
  | 'read'
  /** It sets something on the connection, which a new one must be given again. */
  | 'setting'
  | 'subscribe'
  | 'unsubscribe'
  | (typeof OWN_ROLES)[number]
  /** No command: it is settled once the calls before it are. */
  | 'marker'

const OWN_ROLES = ['multi', 'exec', 'discard', 'watch', 'unwatch', 'reset', 'quit'] as const

export interface Call {
  /** Undefined if it is the first word. */
  name: string | undefined
  words: readonly Word[]
  binary: boolean
  role: Role
  resolve(reply: unknown): void
  reject(error: unknown): void
  /** It went out as a part of a transaction. */
  isQueued: boolean
  /** How many connections have been lost while it was under way. */
  losses: number
  next: Call | undefined
}

const unheard = (): void => {}

export function newCall(name: string | undefined, words: readonly Word[], binary: boolean, role: Role): Call {
  return {
    name,
    words,
    binary,
    role,
    resolve: unheard,
    reject: unheard,
    isQueued: false,
    losses: 0,
    next: undefined,
  }
}

export function outcomeOf(call: Call): Promise<unknown> {
  return new Promise((resolve, reject) => {
    call.resolve = resolve
    call.reject = reject
  })
}

/** For a call that may be sent later, by when its caller may have changed the bytes. */
export function keepWords(call: Call): void {
  if (call.words.some(isBytes))
    call.words = call.words.map((word) => (isBytes(word) ? new Uint8Array(word) : word))
}

const isBytes = (word: Word): word is Uint8Array => typeof word !== 'string'

export const wholeCommand = ({ name, words }: Call): readonly Word[] => (name ? [name, ...words] : words)

/** Roles that the table's flags do not give. */
const ROLES = new Map<string, Role | 'refused'>(OWN_ROLES.map((role) => [role, role]))
for (const [role, names] of Object.entries({
  read: 'ping echo info time role lastsave command pubsub config|get client|list client|info client|getname acl|whoami',
  setting:
    'auth hello select monitor readonly readwrite client|setname client|setinfo client|tracking client|no-evict client|no-touch',
  subscribe: 'subscribe psubscribe ssubscribe',
  unsubscribe: 'unsubscribe punsubscribe sunsubscribe',
  // After these, replies no longer come one for each command.
  refused: 'sync psync replconf client|reply script|debug',
})) {
  for (const name of names.split(' ')) ROLES.set(name, role as Role | 'refused')
}
for (const { name, reads } of TABLE) {
  for (const read of reads === true ? [name] : (reads ?? []).map((sub) => `${name}|${sub}`))
    ROLES.set(read, 'read')
}
const CONTAINERS = new Set([...ROLES.keys()].flatMap((name) => /^.*(?=\|)/.exec(name) ?? []))
/** WAIT and WAITAOF are about the writes of the connection that they come on, so they stay there. */
const BLOCKING = new Set(
  TABLE.flatMap(({ name, blocks }) => (blocks && !name.startsWith('wait') ? name : [])),
)

interface Traits {
  name: string
  /** Undefined if it depends on the subcommand. */
  role: Role | 'refused' | undefined
  blocks: boolean
}

function traitsOf({ name }: TableEntry): Traits {
  return {
    name,
    role: CONTAINERS.has(name) ? undefined : (ROLES.get(name) ?? 'write'),
    blocks: BLOCKING.has(name),
  }
}

const BY_NUMBER = TABLE.map(traitsOf)

export function lookUp(command: number, words: readonly Word[]): Traits {
  return command === BY_NAME ? traitsOf({ name: keyword(words[0]) }) : (BY_NUMBER[command] as Traits)
}

/** `first` is the command's first argument. */
export function roleOf({ name, role }: Traits, first: Word | undefined): Role | 'refused' {
  return role ?? ROLES.get(`${name}|${keyword(first)}`) ?? 'write'
}

/** Throws for a command that a shared, pipelined connection cannot carry. */
export function callOf(traits: Traits, isByName: boolean, words: readonly Word[], binary: boolean): Call {
  const first = words[Number(isByName)]
  const role = roleOf(traits, first)
  if (role === 'refused') {
    const name = traits.role ? traits.name : `${traits.name} ${keyword(first)}`
    throw new TypeError(`${name.toUpperCase()} cannot be sent through connect()`)
  }
  return newCall(isByName ? undefined : traits.name, words, binary, role)
}

/** Whether the server may keep the reply back until a key changes. */
export function mayBlock({ name, blocks }: Omit<Traits, 'role'>, words: readonly Word[]): boolean {
  return blocks && (!name.startsWith('xread') || words.some((word) => keyword(word) === 'block'))
}
