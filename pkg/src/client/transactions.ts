import type { TransactionOptions } from '../api.js'
import { checkCount, checkType, rejectUnknownOptions } from '../checks.js'
import { ConflictError } from '../errors.js'
import type { Session } from '../session/session.js'
import { type Attempt, Reader, Writer } from './attempt.js'
import { sendAsOne } from './batches.js'
import { type Turn, Turns } from './turns.js'

export type Body = (read: Reader, write: Writer) => unknown

const DEFAULT_ATTEMPTS = 100
/** After so many conflicts the rival is another client, and random pauses let one of the two through. */
const ATTEMPTS_AT_ONCE = 3
const LONGEST_PAUSE_MS = 100
/** How many connections to a server are kept for the next transactions. */
const MAX_SPARES = 16

const CONFLICT = Symbol('conflict')

/** A client's calls of `db.transaction`. Each run has a connection of its own, since WATCH belongs to one. */
export class Transactions {
  readonly #owner: Session
  readonly #withDefined: Attempt['withDefined']
  readonly #turns = new Turns()
  readonly #spares: Session[] = []
  /** The owner's count of logins when the spares were made. */
  #logins = 0

  constructor(owner: Session, withDefined: Attempt['withDefined']) {
    this.#owner = owner
    this.#withDefined = withDefined
  }

  async run(body: Body, options: TransactionOptions = {}): Promise<unknown> {
    const { attempts = DEFAULT_ATTEMPTS, signal, ...unknown } = options
    rejectUnknownOptions('transaction', unknown)
    checkType('body', body, 'function')
    checkCount('attempts', attempts)
    const turn: Turn = { isAlone: false }
    try {
      for (let attempt = 1; attempt <= attempts; attempt++) {
        if (attempt > ATTEMPTS_AT_ONCE) {
          this.#turns.end(turn)
          const pause = Math.random() * Math.min(LONGEST_PAUSE_MS, 2 ** (attempt - ATTEMPTS_AT_ONCE))
          await new Promise((wake) => setTimeout(wake, pause))
        }
        await this.#turns.take(turn, attempt > 1)
        const result = await this.#onConnection((session) => this.#attempt(session, body, signal))
        if (result !== CONFLICT) return result
      }
    } finally {
      this.#turns.end(turn)
    }
    throw new ConflictError(
      `What the transaction read changed before each of its ${attempts} attempts ended. Nothing was written`,
    )
  }

  async #attempt(session: Session, body: Body, signal: TransactionOptions['signal']): Promise<unknown> {
    const attempt: Attempt = { session, writes: [], isOver: false, withDefined: this.#withDefined }
    let result: unknown
    try {
      signal?.throwIfAborted()
      result = await body(this.#withDefined(new Reader(attempt)), this.#withDefined(new Writer(attempt)))
      signal?.throwIfAborted()
    } catch (error) {
      attempt.isOver = true
      // Its reads may be of different moments, and that may be all that is wrong.
      const hasChanged = (await sendAsOne(session, []).catch(() => [])) === null
      if (hasChanged && !signal?.aborted) return CONFLICT
      throw error
    }
    attempt.isOver = true
    const outcomes = await sendAsOne(session, attempt.writes)
    if (outcomes === null) return CONFLICT
    for (const [error] of outcomes) if (error) throw error
    return Writer.chainOf(result)?.map((index) => outcomes[index]?.[1]) ?? result
  }

  /** A store that was opened here makes connections at no cost, so those are not kept. */
  async #onConnection(use: (session: Session) => Promise<unknown>): Promise<unknown> {
    const owner = this.#owner
    const { logins } = owner
    if (this.#logins !== logins) for (const stale of this.#spares.splice(0)) discard(stale)
    this.#logins = logins
    const session = this.#spares.pop() ?? owner.dependent()
    try {
      const result = await use(session)
      const isKept = !owner.direct && logins === this.#logins && this.#spares.length < MAX_SPARES
      if (isKept) this.#spares.push(session)
      else discard(session)
      return result
    } catch (error) {
      discard(session)
      throw error
    }
  }
}

function discard(session: Session): void {
  session.close().catch(() => {})
}
