import type { Minium } from '../api.js'
import { rejectUnknownOptions } from '../checks.js'
import { afterEventLoop } from '../sleep.js'
import { documentOf } from './hashes.js'
import { cleanerOf, dropSiblings, explain, type Found, pageOf, search, searchAfter } from './indexes.js'
import { wordsOf } from './query.js'
import { checkObject, type Schema, schemaOf } from './schema.js'
import type {
  AnyDocument,
  CollectionDefinition,
  CollectionOptions,
  Filter,
  Identified,
  Indexes,
  OnlyFieldsOf,
  Page,
  Query,
} from './types.js'
import { type Command, commandsOfPut, commandsOfUpdate, idOf, keyOf } from './writes.js'

/** A long `put` lets the event loop turn after so many characters, which take about 1 ms to store and index. */
const SLICE = 24_000
/** What a document costs apart from its text, in the same measure. */
const PER_DOCUMENT = 100
/** A store that persists prints a vector for its log. */
const PER_VECTOR_BYTE = 2
/** All ids are checked before anything is written, so many at a time. */
const IDS_PER_SLICE = 20_000

/**
 * Defines documents that are stored as JSON at `name:id`, with one index over them. Call the result with a client, or
 * with a transaction's `read` or `write`. Give the type of `indexes` too, and only indexed fields compile in a query.
 */
export function defineCollection<T extends Identified = AnyDocument, const I extends Indexes<T> = Indexes<T>>(
  name: string,
  options: CollectionOptions<OnlyFieldsOf<NoInfer<T>, I>> = {},
): CollectionDefinition<T, I> {
  const schema = schemaOf(name, options)
  const clean = cleanerOf(schema)
  function bind(db: Minium): Reading {
    if (typeof db?.call !== 'function')
      throw new TypeError(`The collection "${name}" takes a client; is an await missing?`)
    return 'live' in db ? new OnClient(db, schema, clean) : new InBatch(db, schema, clean)
  }
  const extras = { index: schema.index, key: (id: unknown) => keyOf(schema, id) }
  return Object.assign(bind, extras) as unknown as CollectionDefinition<T, I>
}

const listOf = (given: unknown): readonly unknown[] => (Array.isArray(given) ? given : [given])

class Reading {
  protected readonly db: Minium
  protected readonly schema: Schema
  readonly #clean: ReturnType<typeof cleanerOf>

  constructor(db: Minium, schema: Schema, clean: ReturnType<typeof cleanerOf>) {
    this.db = db
    this.schema = schema
    this.#clean = clean
  }

  /** Several are one command each, since their keys may be on different shards. */
  async get(ids: unknown): Promise<unknown> {
    const { db, schema } = this
    const read = (key: string): Promise<unknown> =>
      schema.isOnHashes ? db.hgetall(key).then((hash) => documentOf(schema, hash)) : db.json.get(key)
    const keys = listOf(ids).map((id) => keyOf(schema, id))
    const documents = await Promise.all(keys.map(read)).catch(explain)
    return Array.isArray(ids) ? documents : documents[0]
  }

  async find(query: Query<AnyDocument> = {}): Promise<Page<unknown>> {
    const { db, schema } = this
    const words = wordsOf(schema, query)
    const finding = search(db, schema, words)
    const cleaning = this.#clean(db)
    let found: Found
    try {
      found = await finding
    } catch (error) {
      found = await searchAfter(error as Error, db, schema, words)
    }
    if (cleaning) await cleaning
    return pageOf(schema, found)
  }

  async count(filter: Filter<AnyDocument> = {}): Promise<number> {
    checkObject('filter', filter as unknown)
    const { where, text, prefix, fields, ...unknown } = filter
    rejectUnknownOptions('count', unknown)
    return (await this.find({ where, text, prefix, fields, limit: 0 })).total
  }
}

class OnClient extends Reading {
  async put(given: unknown): Promise<void> {
    const { db, schema } = this
    const documents = listOf(given).slice()
    for (let at = 0; at < documents.length; at++) {
      idOf(documents[at])
      if ((at + 1) % IDS_PER_SLICE === 0) await new Promise<void>(afterEventLoop)
    }
    // No slice waits for the replies of the one before, so that many can share a commit or a round trip.
    const slices: Promise<unknown>[] = []
    let failure: Error | undefined
    const onFailure = (error: Error): void => {
      failure ??= error
    }
    for (let at = 0; at < documents.length && !failure; ) {
      const calls: Promise<unknown>[] = []
      try {
        for (let size = 0; at < documents.length && size < SLICE; at++) {
          const commands = commandsOfPut(schema, documents[at])
          const command = commands.at(-1) as Command
          calls.push(commands.length === 1 ? db.call(...command) : this.#runAsOne('put', commands))
          for (const word of command) size += word.length * (typeof word === 'string' ? 1 : PER_VECTOR_BYTE)
          size += PER_DOCUMENT
        }
      } catch (error) {
        onFailure(error as Error)
      }
      slices.push(Promise.all(calls).catch(onFailure))
      if (at < documents.length) await new Promise<void>(afterEventLoop)
    }
    await Promise.all(slices)
    if (failure) explain(failure)
  }

  async update(id: unknown, changes: unknown): Promise<boolean> {
    const commands = commandsOfUpdate(this.schema, id, changes)
    const outcomes = await this.#exec('update', [['EXISTS', keyOf(this.schema, id)], ...commands])
    if (outcomes.shift()?.[1] === 0) return false
    outcomes.forEach(([error, reply], at) => {
      if (error) throw error
      const [name, , path, , condition] = commands[at] ?? []
      if (name === 'HSETEX' && reply === 0)
        throw new TypeError('update cannot add a field to a hash: use put')
      if (reply === null && !condition)
        throw new TypeError(`update cannot set ${path}: its parent is no object`)
    })
    return true
  }

  async #runAsOne(method: string, commands: Command[]): Promise<void> {
    for (const [error] of await this.#exec(method, commands)) if (error) throw error
  }

  async #exec(method: string, commands: Command[]): Promise<[Error | null, unknown][]> {
    const batch = this.db.multi()
    for (const command of commands) batch.call(...command)
    const outcomes = await batch.exec().catch((error) => explain(error.previousErrors?.[0] ?? error))
    if (!outcomes)
      throw new Error(`${method} was not run, because a key that this client watches has changed`)
    return outcomes
  }

  async delete(ids: unknown): Promise<number> {
    const keys = listOf(ids).map((id) => keyOf(this.schema, id))
    return keys.length > 0 ? this.db.del(keys) : 0
  }

  prune(): Promise<void> {
    return dropSiblings(this.db, this.schema).catch(explain)
  }
}

/** On a transaction's `read` or `write`, or on a batch. Nothing is queued unless all of a call's arguments are good. */
class InBatch extends Reading {
  put(documents: unknown): unknown {
    return this.#queue(listOf(documents).flatMap((it) => commandsOfPut(this.schema, it)))
  }

  update(id: unknown, changes: unknown): unknown {
    return this.#queue(commandsOfUpdate(this.schema, id, changes))
  }

  delete(ids: unknown): unknown {
    return this.#queue(listOf(ids).map((id) => ['DEL', keyOf(this.schema, id)]))
  }

  /** A `read` refuses each write with a promise, which the caller must get to see. */
  #queue(commands: Command[]): unknown {
    const results = commands.map((command) => this.db.call(...command))
    return results[0] instanceof Promise ? Promise.all(results) : undefined
  }
}
