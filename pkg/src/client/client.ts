import type { Minium } from '../api.js'
import { ReplyError } from '../errors.js'
import { toWords } from './arguments.js'
import { BY_NAME, type Connection, type Word } from './connection.js'
import { type Method, Methods, run, send } from './methods.js'

/** Where the runtime lacks the symbol, compilers of `await using` look for this one. */
const asyncDispose: symbol = Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose')

export function createClient(connection: Connection): Minium {
  // The command methods are defined from the table, which also generates their types.
  return new Client(connection) as unknown as Minium
}

function wordsOf(method: Method, args: unknown[]): Word[] {
  const words = toWords(method.name, method.forms, args)
  if (method.command === BY_NAME && words.length === 0) throw new TypeError('call: the command is missing')
  return words
}

class Client extends Methods {
  readonly #connection: Connection
  readonly sync: SyncClient

  constructor(connection: Connection) {
    super()
    this.#connection = connection
    this.sync = new SyncClient(connection)
  }

  [run](method: Method, args: unknown[]): Promise<unknown> {
    try {
      return Promise.resolve(send(this.#connection, method, wordsOf(method, args)))
    } catch (error) {
      return Promise.reject(error)
    }
  }

  pipeline(): Pipeline {
    return new Pipeline(this.#connection)
  }

  duplicate(): Client {
    return new Client(this.#connection.duplicate())
  }

  close(): Promise<void> {
    return this.#connection.close()
  }

  [asyncDispose](): Promise<void> {
    return this.close()
  }
}

class SyncClient extends Methods {
  readonly #connection: Connection

  constructor(connection: Connection) {
    super()
    this.#connection = connection
  }

  [run](method: Method, args: unknown[]): unknown {
    if (!this.#connection.synchronous) {
      throw new TypeError(`db.sync works only on in-memory stores: use await db.${method.name}()`)
    }
    const reply = send(this.#connection, method, wordsOf(method, args))
    if (typeof reply !== 'object' || !(reply instanceof Promise)) return reply
    reply.catch(() => {})
    throw new Error(`${method.name} was sent, but its reply is not ready: use await db.${method.name}()`)
  }
}

type Outcome = [error: Error | null, result: unknown]

class Pipeline extends Methods {
  readonly #connection: Connection
  #queue: { method: Method; words: Word[] }[] = []

  constructor(connection: Connection) {
    super()
    this.#connection = connection
  }

  get length(): number {
    return this.#queue.length
  }

  [run](method: Method, args: unknown[]): this {
    this.#queue.push({ method, words: wordsOf(method, args) })
    return this
  }

  async exec(): Promise<Outcome[]> {
    const queue = this.#queue
    this.#queue = []
    const pending: Promise<unknown>[] = []
    // A failure of the store, unlike a refused command, fails the whole pipeline.
    let failure: Error | undefined
    const outcomes = queue.map(({ method, words }) => {
      const outcome: Outcome = [null, null]
      const refuse = (error: unknown): void => {
        if (error instanceof ReplyError) outcome[0] = error
        else failure ??= error as Error
      }
      try {
        const reply = failure ? null : send(this.#connection, method, words)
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
}
