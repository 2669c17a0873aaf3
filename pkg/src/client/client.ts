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
  SyncLink,
  SyncOptions,
  SyncServer,
  TransactionOptions,
  Value,
} from '../api.js'
import { asyncDispose } from '../dispose.js'
import { OWNER } from '../live/owner.js'
import { LiveQueries } from '../live/queries.js'
import { parseAddress } from '../net/address.js'
import { onDemand } from '../on-demand.js'
import { Session } from '../session/session.js'
import type { Serving, StorageInfo, Transport } from '../session/transport.js'
import { SERVING } from '../session/transport.js'
import { Watch } from '../session/watch.js'
import type { Topic } from '../table/spec.js'
import { toNames } from './arguments.js'
import { Pipeline, Transaction } from './batches.js'
import { exportStore, exportStream } from './export.js'
import type { Method } from './methods.js'
import { addMethod, Methods, run, send, wordsOf } from './methods.js'
import { defineScript, type Installer } from './scripts.js'
import type { Listener } from './subscriptions.js'
import { monitor, Subscriptions } from './subscriptions.js'
import { type Body, Transactions } from './transactions.js'
import { onCompanion } from './transfer.js'

type CloseListener = (cause: Error | undefined) => void

const loadImport = onDemand(() => import('./import.js'))
const loadLinks = onDemand(() => import('./links.js'))

export function createClient(over: Session | Transport): Minium {
  // The command methods are defined from the table, which also generates their types.
  return new Client(over instanceof Session ? over : new Session(over)) as unknown as Minium
}

/** Undefined for anything but a client from this entry of the package. */
export let sessionOf: (db: unknown) => Session | undefined

function notOpenedHere(): never {
  throw new TypeError('This client has no store of its own: the call needs one from open()')
}

function checkListener(listener: unknown): asserts listener is Listener {
  if (typeof listener !== 'function') throw new TypeError('The last argument must be a function')
}

class Client extends Methods {
  readonly #session: Session
  readonly sync: SyncClient
  #subscriptions: Subscriptions | undefined
  #live: LiveQueries | undefined
  #transactions: Transactions | undefined
  #closeListeners: Set<CloseListener> | undefined
  readonly #defined = new Map<string, Installer>()

  static {
    sessionOf = (db) => (db instanceof Client ? db.#session : undefined)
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

  constructor(session: Session) {
    super()
    this.#session = session
    this.sync = new SyncClient(session)
  }

  [run](method: Method, args: unknown[]): Promise<unknown> {
    try {
      return Promise.resolve(send(this.#session, method, wordsOf(method, args)))
    } catch (error) {
      return Promise.reject(error)
    } finally {
      this.#live?.follow(method, args)
    }
  }

  pipeline(): Pipeline {
    return this.#withDefined(new Pipeline(this.#session))
  }

  multi(): Transaction {
    return this.#withDefined(new Transaction(this.#session))
  }

  transaction(body: Body, options?: TransactionOptions): Promise<unknown> {
    this.#transactions ??= new Transactions(this.#session, (target) => this.#withDefined(target))
    return this.#transactions.run(body, options)
  }

  async watch(...args: unknown[]): Promise<unknown> {
    const session = this.#session
    const keys = toNames('watch', args.flat())
    session.watch ??= new Watch(() => {
      session.watch = undefined
    })
    const takeBack = session.watch.add(keys)
    try {
      return await Reflect.get(Methods.prototype, 'watch').apply(this, keys)
    } catch (error) {
      takeBack()
      throw error
    }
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
    const words = toNames(`${topic}subscribe`, names)
    checkListener(listener)
    this.#subscriptions ??= new Subscriptions(this.#session)
    return this.#subscriptions.add(topic, words, listener, binary)
  }

  async monitor(listener: unknown): Promise<Stop> {
    checkListener(listener)
    return monitor(this.#session, listener)
  }

  live(query: (db: Client) => unknown, listener: Listener, options?: LiveOptions): () => void {
    if (typeof query !== 'function' || typeof listener !== 'function')
      throw new TypeError('live takes a query and a listener, which are functions')
    this.#live ??= new LiveQueries(this.#session)
    const run = (reader: Session): unknown =>
      query(Object.assign(this.#passDefinedTo(new Client(reader)), { [OWNER]: this }))
    return this.#live.add(
      { run, takesClient: query.length > 0 },
      listener as (result: unknown) => void,
      options,
    )
  }

  async export(): Promise<Uint8Array> {
    return exportStore(this.#session)
  }

  exportStream(): ReadableStream<Uint8Array> {
    return exportStream(this.#session)
  }

  async import(source: ImportSource, options?: ImportOptions): Promise<ImportResult> {
    // The connection is made first, so that it has the database and the user of this moment.
    return onCompanion(this.#session, async (session) =>
      (await loadImport()).importInto(session, source, options),
    )
  }

  async clone(): Promise<Minium> {
    const { direct } = this.#session
    if (!direct) throw new TypeError('clone needs a store that open() gave: use export and import')
    const data = await exportStore(this.#session)
    const copy = await direct.openEmpty()
    try {
      await copy.import(data)
    } catch (error) {
      await copy.close()
      throw error
    }
    return this.#passDefinedTo(copy as unknown as Client) as unknown as Minium
  }

  get [SERVING](): Serving | undefined {
    return this.#session.direct?.serving
  }

  async expose(url: string, options: ExposeOptions): Promise<Stop> {
    return (this.#session.direct ?? notOpenedHere()).expose(url, options)
  }

  async replicaof(target: string, rest?: unknown): Promise<unknown> {
    const db = this as unknown as Minium
    if (typeof rest === 'string' || typeof rest === 'number') return db.call('REPLICAOF', target, rest)
    const url = parseAddress(target)
    return this.#session.after(loadLinks(), (links) => links.replicaOf(db, url, rest))
  }

  replication(): Promise<ReplicationStatus> {
    return this.#session.after(loadLinks(), (links) => links.readStatus(this as unknown as Minium))
  }

  async onReplication(listener: unknown): Promise<Stop> {
    checkListener(listener)
    return (await loadLinks()).watchStatus(this as unknown as Minium, listener as () => void)
  }

  async syncWith(server: SyncServer | URL, options?: SyncOptions): Promise<SyncLink> {
    const session = this.#session
    if (!session.direct) notOpenedHere()
    // Later writes wait, so that each is queued as the command that it is.
    return session.after(loadLinks(), (links) => links.startLink(this, session, server, options))
  }

  async isPending(key: Value): Promise<boolean> {
    return (await (this as unknown as Minium).call('MINIUM', 'PENDING', key)) !== 0
  }

  get isLeader(): boolean {
    return this.#session.transport.storage?.isLeader ?? false
  }

  /** Redis has a command of this name, which needs a key. */
  persist(...args: unknown[]): unknown {
    return args.length === 0
      ? this.#storage().then((storage) => storage.persist())
      : Reflect.get(Methods.prototype, 'persist').apply(this, args)
  }

  async estimate(): Promise<StorageEstimate> {
    return (await this.#storage()).estimate()
  }

  async #storage(): Promise<StorageInfo> {
    return this.#session.transport.storage ?? notOpenedHere()
  }

  duplicate(): Client {
    return this.#passDefinedTo(new Client(this.#session.duplicate()))
  }

  #passDefinedTo(copy: Client): Client {
    for (const [name, install] of this.#defined) copy.#defined.set(name, install)
    copy.#withDefined(copy.sync)
    return copy.#withDefined(copy)
  }

  onClose(listener: unknown): () => void {
    checkListener(listener)
    if (!this.#closeListeners) {
      const listeners = new Set<CloseListener>()
      this.#closeListeners = listeners
      this.#session.ended.then((cause) => {
        this.#closeListeners = undefined
        // A listener may throw, so each runs apart.
        for (const it of listeners) queueMicrotask(() => listeners.has(it) && it(cause))
      })
    }
    const listeners = this.#closeListeners
    const own: CloseListener = (cause) => (listener as unknown as CloseListener)(cause)
    listeners.add(own)
    return () => void listeners.delete(own)
  }

  close(): Promise<void> {
    return this.#session.close()
  }

  [asyncDispose](): Promise<void> {
    return this.close()
  }
}

class SyncClient extends Methods {
  readonly #session: Session
  readonly #isPossible: boolean

  constructor(session: Session) {
    super()
    this.#session = session
    this.#isPossible = session.direct?.synchronous === true
  }

  [run](method: Method, args: unknown[]): unknown {
    if (!this.#isPossible) {
      throw new TypeError(`db.sync needs a store in memory, or reads: 'local': use await db.${method.name}()`)
    }
    return send(this.#session, method, wordsOf(method, args), true)
  }
}
