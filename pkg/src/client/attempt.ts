// What one run of a transaction's function reads and writes through.
import type { Word } from '../resp/words.js'
import type { Session } from '../session/session.js'
import { findKeys } from '../table/keys.js'
import { BY_NAME, displayName, mayBlock, specOf } from '../table/spec.js'
import type { Words } from './arguments.js'
import type { Queued } from './batches.js'
import { type Method, Methods, run, send, wordsOf } from './methods.js'

export interface Attempt {
  readonly session: Session
  readonly writes: Queued[]
  /** The function has returned or thrown. */
  isOver: boolean
  /** Gives an object the client's defined commands. */
  withDefined<T extends Methods>(target: T): T
}

function assertRunning({ isOver }: Attempt, { name }: Method): void {
  if (isOver) throw new TypeError(`${name}: the transaction's function has ended; is an await missing?`)
}

/** Throws for a command whose reply could change without a watched key changing, or that changes anything. */
function keysOf({ command, name }: Method, words: Words): Word[] {
  const spec = specOf(command, words)
  const whole = command === BY_NAME ? words : [spec.name, ...words]
  if (!spec.live || mayBlock(spec, whole))
    throw new TypeError(`"read" can only read and cannot wait, so it cannot run ${displayName(spec)}`)
  if (spec.live === 'any' || words.hasBlob)
    throw new TypeError(`${name}: a transaction can only read keys that it names, as strings or bytes`)
  return findKeys(spec.live, whole).map((at) => whole[at] as Word)
}

/** A search names no keys, so the store watches its result. */
async function watchSearch(session: Session, method: Method, name: string, words: Words): Promise<unknown> {
  const search = method.command === BY_NAME ? words : [name, ...words]
  const reply = await session.ask(['MINIUM.WATCH', ...search], method.binary)
  return method.reshape ? method.reshape(reply, words) : reply
}

/** Watches each key before it reads it. */
export class Reader extends Methods {
  readonly #attempt: Attempt

  constructor(attempt: Attempt) {
    super()
    this.#attempt = attempt
  }

  async [run](method: Method, args: unknown[]): Promise<unknown> {
    assertRunning(this.#attempt, method)
    const { session } = this.#attempt
    const words = wordsOf(method, args)
    const keys = keysOf(method, words)
    const spec = specOf(method.command, words)
    if (spec.search) return watchSearch(session, method, spec.name, words)
    const watching = keys.length > 0 && session.ask(['WATCH', ...keys])
    const reading = (async () => send(session, method, words))()
    return (await Promise.all([watching, reading]))[1]
  }
}

/** Queues writes. Each gives a new writer, which knows the chain of calls that led to it. */
export class Writer extends Methods {
  readonly #attempt: Attempt
  readonly #last: { index: number; earlier: Writer } | undefined

  /** The places of a chain's commands among the writes, or undefined for any other value. */
  static chainOf(value: unknown): number[] | undefined {
    if (!(value instanceof Writer)) return undefined
    const indexes: number[] = []
    for (let link = value.#last; link; link = link.earlier.#last) indexes.push(link.index)
    return indexes.reverse()
  }

  constructor(attempt: Attempt, last?: { index: number; earlier: Writer }) {
    super()
    this.#attempt = attempt
    this.#last = last
  }

  [run](method: Method, args: unknown[]): Writer {
    const attempt = this.#attempt
    assertRunning(attempt, method)
    const words = wordsOf(method, args)
    const spec = specOf(method.command, words)
    // MULTI, SELECT and their like would change the connection, which serves later transactions.
    if (spec.role !== undefined && spec.role !== 'read')
      throw new TypeError(`A transaction cannot run ${displayName(spec)}`)
    const index = attempt.writes.push({ method, words }) - 1
    return attempt.withDefined(new Writer(attempt, { index, earlier: this }))
  }
}
