import type {
  CommandDefinition,
  ExposeOptions,
  ImportOptions,
  ImportResult,
  ImportSource,
  LiveOptions,
  Minium,
  ReplicationStatus,
  Stop,
  StorageEstimate,
} from '../api.js'
import { asyncDispose } from '../dispose.js'
import { LiveQueries } from '../live/queries.js'
import { onDemand } from '../on-demand.js'
import { toWords } from './arguments.js'
import { Pipeline, Transaction } from './batches.js'
import { type Connection, SERVING, type Serving } from './connection.js'
import { exportStore, exportStream } from './export.js'
import { addMethod, type Method, Methods, run, send, wordsOf } from './methods.js'
import { readStatus, replicaOf, watchStatus } from './replication.js'
import { defineScript, type Installer } from './scripts.js'
import { type Listener, monitor, Subscriptions, type Topic } from './subscriptions.js'
import { onCompanion } from './transfer.js'

const loadImport = onDemand(() => import('./import.js'))

export function createClient(connection: Connection): Minium {
  // The command methods are defined from the table, which also generates their types.
  return new Client(connection) as unknown as Minium
}

/** Undefined for anything but a client from this entry of the package. */
export let connectionOf: (db: unknown) => Connection | undefined

function checkListener(listener: unknown): asserts listener is Listener {
  if (typeof listener !== 'function') throw new TypeError('The last argument must be a function')
}

class Client extends Methods {
  readonly #connection: Connection
  readonly sync: SyncClient
  #subscriptions: Subscriptions | undefined
  #live: LiveQueries | undefined
  readonly #defined = new Map<string, Installer>()

  static {
    connectionOf = (db) => (db instanceof Client ? db.#connection : undefined)
    for (const topic of ['', 'p', 's'] as const) {
      for (const binary of [false, true]) {
        addMethod(
          Client.prototype,
          `${topic}subscribe`,
          binary,
          function (this: Client, names: unknown, listener: unknown) {
            return this.#subscribe(topic, names, listener, binary)
          },
        )
      }
    }
  }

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
    } finally {
      this.#live?.follow(method, args)
    }
  }

  pipeline(): Pipeline {
    return this.#withDefined(new Pipeline(this.#connection))
  }

  multi(): Transaction {
    return this.#withDefined(new Transaction(this.#connection))
  }

  defineCommand(name: string, definition: CommandDefinition): void {
    const install = defineScript(this, name, definition)
    this.#defined.set(name, install)
    install(this)
    install(this.sync)
  }

  #withDefined<T extends Methods>(target: T): T {
    for (const install of this.#defined.values()) install(target)
    return target
  }

  async #subscribe(topic: Topic, names: unknown, listener: unknown, binary: boolean): Promise<Stop> {
    const words = toWords(`${topic}subscribe`, undefined, [names])
    checkListener(listener)
    this.#subscriptions ??= new Subscriptions(this.#connection)
    return this.#subscriptions.add(topic, words, listener, binary)
  }

  async monitor(listener: unknown): Promise<Stop> {
    checkListener(listener)
    return monitor(this.#connection, listener)
  }

  live(query: (db: Client) => unknown, listener: Listener, options?: LiveOptions): () => void {
    if (typeof query !== 'function' || typeof listener !== 'function')
      throw new TypeError('live takes a query and a listener, which are functions')
    this.#live ??= new LiveQueries(this.#connection)
    const runOn = (reader: Connection): unknown => query(this.#passDefinedTo(new Client(reader)))
    return this.#live.add(runOn, listener as (result: unknown) => void, options)
  }

  async export(): Promise<Uint8Array> {
    return exportStore(this.#connection)
  }

  exportStream(): ReadableStream<Uint8Array> {
    return exportStream(this.#connection)
  }

  async import(source: ImportSource, options?: ImportOptions): Promise<ImportResult> {
    // The connection is made first, so that it has the database and the user of this moment.
    return onCompanion(this.#connection, async (connection) =>
      (await loadImport()).importInto(connection, source, options),
    )
  }

  async clone(): Promise<Minium> {
    const connection = this.#connection
    if (!connection.openEmpty)
      throw new TypeError('clone needs a store that open() gave: use export and import')
    const data = await exportStore(connection)
    const copy = await connection.openEmpty()
    try {
      await copy.import(data)
    } catch (error) {
      await copy.close()
      throw error
    }
    return this.#passDefinedTo(copy as unknown as Client) as unknown as Minium
  }

  get [SERVING](): Serving | undefined {
    return this.#connection.serving
  }

  async expose(url: string, options: ExposeOptions): Promise<Stop> {
    return this.#connection.expose(url, options)
  }

  replicaof(target: unknown, rest?: unknown): Promise<unknown> {
    return replicaOf(this as unknown as Minium, target, rest)
  }

  replication(): Promise<ReplicationStatus> {
    return readStatus(this as unknown as Minium)
  }

  async onReplication(listener: unknown): Promise<Stop> {
    checkListener(listener)
    return watchStatus(this as unknown as Minium, listener as () => void)
  }

  get isLeader(): boolean {
    return this.#connection.home.isLeader
  }

  /** Redis has a command of this name, which needs a key. */
  persist(...args: unknown[]): unknown {
    return args.length === 0
      ? this.#connection.home.persist()
      : Reflect.get(Methods.prototype, 'persist').apply(this, args)
  }

  estimate(): Promise<StorageEstimate> {
    return this.#connection.home.estimate()
  }

  duplicate(): Client {
    return this.#passDefinedTo(new Client(this.#connection.duplicate()))
  }

  #passDefinedTo(copy: Client): Client {
    for (const [name, install] of this.#defined) copy.#defined.set(name, install)
    copy.#withDefined(copy.sync)
    return copy.#withDefined(copy)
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
      throw new TypeError(`db.sync needs a store in memory, or reads: 'local': use await db.${method.name}()`)
    }
    return send(this.#connection, method, wordsOf(method, args), true)
  }
}
