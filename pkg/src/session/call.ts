import { TABLE } from '../generated/table.js'
import type { Waiter } from '../resp/reply-queue.js'
import type { Word } from '../resp/words.js'
import type { Role, Spec } from '../table/spec.js'
import { BY_NAME, specOf } from '../table/spec.js'
import { encoder } from '../text.js'

/** The calls from a MULTI up to its end. */
export interface Transaction {
  /** Those that have been queued, by the server or by the session. They take effect at EXEC. */
  queued: Call[]
}

/** A command on its way to a store, and the caller who waits for its reply. */
export interface Call extends Waiter {
  readonly spec: Spec
  role: Role
  /** The command's name, unless that is the first word. */
  name: string | undefined
  words: readonly Word[]
  /** The transaction that it begins, ends or is a part of. */
  transaction: Transaction | undefined
  /** How many connections have been lost while it was under way. */
  losses: number
}

const ignore = (): void => {}

/** `command` is an index in the table, or `BY_NAME`. */
export function newCall(command: number, words: readonly Word[], binary = false): Call {
  const spec = specOf(command, words)
  return {
    spec,
    role: spec.role ?? 'write',
    name: command === BY_NAME ? undefined : TABLE[command]?.name,
    words,
    binary,
    transaction: undefined,
    losses: 0,
    isBarrier: false,
    resolve: ignore,
    reject: ignore,
    next: undefined,
  }
}

/** A call that sends nothing. It calls back once the calls before it are settled. */
export function newBarrier(callback: () => void): Call {
  return { ...newCall(BY_NAME, []), role: 'read', isBarrier: true, resolve: callback, reject: callback }
}

export function outcomeOf(call: Call): Promise<unknown> {
  return new Promise((resolve, reject) => {
    call.resolve = resolve
    call.reject = reject
  })
}

export const wholeCommand = ({ name, words }: Call): readonly Word[] => (name ? [name, ...words] : words)

export const endsTransaction = ({ role }: Call): boolean =>
  role === 'exec' || role === 'discard' || role === 'reset'

/** A reply such as OK, for a call that the client answers itself. */
export const statusReply = (text: string, { binary }: Call): Word => (binary ? encoder.encode(text) : text)
