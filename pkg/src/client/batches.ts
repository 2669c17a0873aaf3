import { ReplyError } from '../errors.js'
import type { Session } from '../session/session.js'
import { decodeText } from '../text.js'
import { type Words, withBlobsRead } from './arguments.js'
import { CALL, CALL_BUFFER, type Method, Methods, run, send, wordsOf } from './methods.js'

export type Outcome = [error: Error | null, result: unknown]

export interface Queued {
  method: Method
  words: Words
}

/** Sends commands with nothing between them. A failure of the store, unlike a refused command, rejects. */
async function sendAll(session: Session, queue: Queued[]): Promise<Outcome[]> {
  // All are read first, so that one which cannot be read leaves no half of a transaction.
  if (queue.some(({ words }) => words.hasBlob)) {
    const read = queue.map(async ({ method, words }) => ({ method, words: await withBlobsRead(words) }))
    return session.after(Promise.all(read), (whole) => sendAll(session, whole))
  }
  const pending: Promise<unknown>[] = []
  let failure: Error | undefined
  const outcomes = queue.map(({ method, words }) => {
    const outcome: Outcome = [null, null]
    const refuse = (error: unknown): void => {
      if (error instanceof ReplyError) outcome[0] = error
      else failure ??= error as Error
    }
    try {
      const reply = failure ? null : send(session, method, words)
      if (reply instanceof Promise) pending.push(reply.then((result) => outcome.fill(result, 1), refuse))
      else outcome[1] = reply
    } catch (error) {
      refuse(error)
    }
    return outcome
  })
  await Promise.all(pending)
  if (failure) throw failure
  return outcomes
}

/** Gathers commands until `exec`. */
abstract class Batch extends Methods {
  protected readonly session: Session
  protected readonly queue: Queued[] = []

  constructor(session: Session) {
    super()
    this.session = session
  }

  get length(): number {
    return this.queue.length
  }

  [run](method: Method, args: unknown[]): this {
    this.queue.push({ method, words: wordsOf(method, args) })
    return this
  }
}

export class Pipeline extends Batch {
  exec(): Promise<Outcome[]> {
    return sendAll(this.session, this.queue.splice(0))
  }
}

export class Transaction extends Batch {
  exec(): Promise<Outcome[] | null> {
    return sendAsOne(this.session, this.queue.splice(0))
  }
}

/** Sends commands between MULTI and EXEC. Gives null if a watched key has changed. */
export async function sendAsOne(session: Session, queue: Queued[]): Promise<Outcome[] | null> {
  const anyBinary = queue.some(({ method }) => method.binary)
  const outcomes = await sendAll(session, [
    { method: CALL, words: ['MULTI'] },
    ...queue,
    { method: anyBinary ? CALL_BUFFER : CALL, words: ['EXEC'] },
  ]).catch((error: unknown) => {
    // An argument that was too large must not leave the connection queueing its later calls.
    sendAll(session, [{ method: CALL, words: ['DISCARD'] }]).catch(() => {})
    throw error
  })
  const [error, replies] = outcomes.pop() as [Error | null, unknown[] | null]
  // A connection to many stores learns of the refusals only at EXEC, and has put them on the error.
  if (error)
    throw Object.assign(error, { previousErrors: outcomes.flatMap(([refusal]) => refusal ?? []), ...error })
  return (
    replies?.map((reply, index): Outcome => {
      if (reply instanceof ReplyError) return [reply, null]
      const { method, words } = queue[index] as Queued
      const { binary, reshape } = method
      const result = anyBinary && !binary ? withText(reply) : reply
      return [null, reshape ? reshape(result, words) : result]
    }) ?? null
  )
}

function withText(reply: unknown): unknown {
  if (reply instanceof Uint8Array) return decodeText(reply, 0, reply.length)
  return Array.isArray(reply) ? reply.map(withText) : reply
}
