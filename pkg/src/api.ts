/// <reference lib="esnext.disposable" preserve="true" />
import type { SyncError, SyncErrorCode } from './errors.js'
import type { Commands, Namespaces } from './generated/commands.js'
import type { PartName } from './generated/parts.js'

export type { PartName, SyncErrorCode }

/** A Blob or a File, whichever runtime's types are loaded. */
interface BlobLike {
  readonly size: number
  arrayBuffer(): Promise<ArrayBuffer>
}

/** An argument. Text is stored as UTF-8, and numbers as their decimal text. */
export type Value = string | number | bigint | Uint8Array | ArrayBuffer | BlobLike

/** A parameter of a search. A vector is sent as its bytes. */
export type Parameter = Exclude<Value, BlobLike> | ArrayBufferView

/** What the Buffer form of a method gives for a string. Its memory is its own. */
export type Bytes = ReturnType<typeof Uint8Array.of>

/** An argument that Redis reads as a number, or as a score bound such as `'(5'`. */
export type Numeric = number | bigint | string

/** Any number of arguments, spread or in arrays. */
export type Many<T> = (T | readonly T[])[]

/** Names with their values, for HSET, MSET and their like. */
export type Pairs = Readonly<Record<string, Value>> | ReadonlyMap<Value, Value>

/** The same as an object of any type, such as an interface, whose properties are all values. */
export type Fields<T> = object & { readonly [Name in keyof T]: Value }

/** Any reply, with strings as `Text`. */
export type Reply<Text = string> = Text | number | bigint | null | Reply<Text>[]

/** An entry of a stream. Its fields and values alternate. */
export type StreamEntry<Text = string> = [id: Text, fields: Text[]]

/** What each of several keys gave. */
export type Keyed<Key, T> = [key: Key, result: T][]

/** The reply OK, which the Buffer form of a method gives as bytes. */
export type Ok<Text> = Text extends string ? 'OK' : Text

/** The results of a batch whose commands are not known. Any list fits it, so `batch = batch.get(key)` compiles. */
// biome-ignore lint/suspicious/noExplicitAny: only `any` is assignable in both directions
type Untold = any

type IsUntold<All> = 0 extends 1 & All ? true : false

type Appended<Earlier extends unknown[], T> = IsUntold<Earlier> extends true ? [T] : [...Earlier, T]

/** What a JSON document holds. */
export type Json = null | boolean | number | string | Json[] | { [name: string]: Json }

/** What `JSON.stringify` gives text for. An interface has no index signature, so it would not pass for a `Json`. */
export type JsonInput = null | boolean | number | string | object

type ByDialect<Path extends string, ForList, ForLegacy> = string extends Path
  ? ForList | ForLegacy
  : Path extends '$' | `$.${string}` | `$[${string}`
    ? ForList
    : ForLegacy

/** A path that starts with `$` gives an entry for each match, with null for the wrong type. A legacy path gives one result. */
export type PerMatch<Path extends string, T> = ByDialect<Path, (T | null)[], T>

/** A boolean as JSON.TOGGLE gives it. */
export type Toggled<Path extends string> = ByDialect<Path, 0 | 1, boolean>

export interface SearchResult<T = Record<string, Json>> {
  /** How many documents match, on all pages. */
  total: number
  documents: {
    /** The document's key. */
    id: string
    /** A hash's fields as strings, or a JSON document's members, with any that the search has added. */
    value: T
    score?: number
    payload?: string | null
    sortkey?: string | null
  }[]
}

export interface AggregateResult<T = Record<string, Json>> {
  total: number
  /** The numbers in a row are strings. */
  results: T[]
  /** With WITHCURSOR: what FT.CURSOR READ takes for more rows, or 0 after the last. */
  cursor?: number
}

/** What FT.INFO tells, under its own names. */
export interface IndexInfo {
  index_name: string
  index_definition: { key_type: 'HASH' | 'JSON'; prefixes: string[]; [name: string]: Json }
  attributes: { identifier: string; attribute: string; type: string; flags: string[]; [name: string]: Json }[]
  num_docs: number
  hash_indexing_failures: number
  indexing: number
  percent_indexed: number
  [name: string]: Json
}

/** A reply of names and values. */
export type Named<T> = Record<string, T>

/** A word of a query that the index lacks, with words that are like it. */
export interface Spelling {
  term: string
  suggestions: { suggestion: string; score: number }[]
}

/** What a method returns, by the kind of object it is called on. `Earlier` has the results of a batch so far. */
export interface Results<T, Earlier extends unknown[] = unknown[]> {
  async: Promise<T>
  sync: T
  pipeline: Pipeline<Appended<Earlier, T>>
  multi: Transaction<Appended<Earlier, T>>
  write: Writer<Appended<Earlier, T>>
}

export type Mode = keyof Results<unknown>

/** Every sequence of the argument groups in `Groups` that has each at most once, and `Needed` for sure. */
export type AnyOrder<
  Groups extends Record<number, unknown[]>,
  Needed = never,
  Left = keyof Groups,
  Chosen extends unknown[] = [],
  Next = Left,
> =
  | ([Needed] extends [never] ? Chosen : never)
  | (Next extends number
      ? AnyOrder<Groups, Exclude<Needed, Next>, Exclude<Left, Next>, [...Chosen, ...Groups[Next]]>
      : never)

/** A Lua script, to be called as a command. */
export interface CommandDefinition {
  lua: string
  /** How many of the arguments are keys. Without it, each call gives that number first. */
  numberOfKeys?: number | undefined
  /** Run it with EVAL_RO. */
  readOnly?: boolean | undefined
}

/** Declare the methods that `defineCommand` makes here, by augmenting this module. */
// biome-ignore lint/suspicious/noEmptyInterface lint/correctness/noUnusedVariables: users fill it in
export interface DefinedCommands<M extends Mode, Text> {}

interface TextMethods<M extends Mode, Text, Earlier extends unknown[] = unknown[]>
  extends Commands<M, Text, Earlier>,
    Namespaces<M, Text, Earlier>,
    DefinedCommands<M, Text> {
  /** Runs any command and gives its reply as it is, so HGETALL gives a flat array. */
  call(command: string, ...args: Many<Value>): Results<Reply<Text>, Earlier>[M]
}

type BufferForms<Methods> = {
  [Name in Exclude<keyof Methods & string, keyof Namespaces<Mode, Bytes>> as `${Name}Buffer`]: Methods[Name]
}

type BufferMethods<M extends Mode> = BufferForms<TextMethods<M, Bytes>>

/** The commands, with results and no promises. */
export interface SyncCommands extends TextMethods<'sync', string>, BufferMethods<'sync'> {}

type Outcome<T> = [error: Error, result: null] | [error: null, result: T]
type AnyOutcomes = [error: Error | null, result: unknown][]

/** Each command's error or result. Those of commands that were added outside the chain have no known type. */
export type Outcomes<All extends unknown[]> =
  IsUntold<All> extends true
    ? AnyOutcomes
    : [...{ [Index in keyof All]: Outcome<All[Index]> }, ...AnyOutcomes]

/** Commands gathered to be sent together. `All` has the results of a chain of calls. */
export interface Pipeline<All extends unknown[] = Untold>
  extends TextMethods<'pipeline', string, All>,
    BufferForms<TextMethods<'pipeline', Bytes, All>> {
  /** The number of commands gathered. */
  readonly length: number
  /** Runs the gathered commands in order. One that Redis refuses does not stop the others. */
  exec(): Promise<Outcomes<All>>
}

/** Commands gathered to run as one, with no other connection's between them. */
export interface Transaction<All extends unknown[] = Untold>
  extends TextMethods<'multi', string, All>,
    BufferForms<TextMethods<'multi', Bytes, All>> {
  /** The number of commands gathered. */
  readonly length: number
  /** Runs the gathered commands. Gives null, with none run, if a watched key has changed. */
  exec(): Promise<Outcomes<All> | null>
}

/** What a transaction reads through. It runs again if a key that it has read changes. */
export interface Reader extends TextMethods<'async', string>, BufferMethods<'async'> {}

declare const results: unique symbol

/** Queues a transaction's writes, which run once its function has returned. */
export interface Writer<All extends unknown[] = Untold>
  extends TextMethods<'write', string, All>,
    BufferForms<TextMethods<'write', Bytes, All>> {
  readonly [results]: All
}

export interface TransactionOptions {
  /** How often the function may run before the call rejects with `ConflictError`. The default is 100. */
  attempts?: number | undefined
  /** Gives the transaction up, unless its writes have been sent. */
  signal?: Signal | undefined
}

/** Ends a subscription. Its listener is not called again. */
export type Stop = () => Promise<void>

type Name = Exclude<Value, BlobLike>
type Names = Name | readonly Name[]

interface Subscribing<Text> {
  /** Calls the listener with each message of one or more channels. Other calls go on meanwhile. */
  subscribe(channels: Names, listener: (message: Text, channel: Text) => void): Promise<Stop>
  /** As `subscribe`, for the channels that match glob patterns. */
  psubscribe(patterns: Names, listener: (message: Text, channel: Text, pattern: Text) => void): Promise<Stop>
  /** As `subscribe`, for shard channels. */
  ssubscribe(channels: Names, listener: (message: Text, channel: Text) => void): Promise<Stop>
}

/** The runtime's `ReadableStream` of bytes, where its types are loaded. */
export type ByteStream = typeof globalThis extends { Blob: { prototype: { stream(): infer Stream } } }
  ? Stream
  : AsyncIterable<Uint8Array>

/** A file's contents: bytes, text, a Blob or File, or a stream of bytes. */
export type ImportSource =
  string | Uint8Array | ArrayBuffer | BlobLike | AsyncIterable<Uint8Array | string> | ByteStream

export interface ImportOptions {
  /** Put the contents in the place of all the data. If the import fails, that data stays. */
  replace?: boolean | undefined
  /** `bytes` have been read. Once all are, `applied` goes from 0 to 1. */
  onProgress?: ((progress: { bytes: number; applied: number }) => void) | undefined
}

/** How many keys came from a snapshot, and how many commands ran. */
export interface ImportResult {
  keys: number
  commands: number
}

export interface LiveOptions {
  /** Gets what the query throws; the query stays open. The default is `console.error`. */
  onError?: ((error: Error) => void) | undefined
  /** The least time between the end of one run and the start of the next, in milliseconds. */
  throttle?: number | undefined
}

/** A connection to a store. */
export interface Minium
  extends TextMethods<'async', string>,
    BufferMethods<'async'>,
    Subscribing<string>,
    BufferForms<Subscribing<Bytes>>,
    AsyncDisposable {
  /** The same commands without promises. They work on in-memory stores; reads also with `reads: 'local'`. */
  readonly sync: SyncCommands
  pipeline(): Pipeline
  multi(): Transaction
  /**
   * Reads, decides and writes as one step. The function runs again if what it read has changed. The result is what it
   * returns or, if that is a chain of calls on `write`, their results.
   */
  transaction<T>(
    body: (read: Reader, write: Writer) => T | Promise<T>,
    options?: TransactionOptions,
  ): Promise<T extends { readonly [results]: infer All } ? All : T>
  /** Adds a method that runs a script, with a Buffer form, here and on `sync`, batches and later duplicates. */
  defineCommand(name: string, definition: CommandDefinition): void
  /** Calls the listener with MONITOR's line for each command that runs. */
  monitor(listener: (line: string) => void): Promise<Stop>
  /**
   * Gives the listener the query's result, and again whenever a key that it read has changed. The query must
   * read through the client that it is given. Returns the function that stops it.
   */
  live<T>(
    query: (db: Minium) => T | Promise<T>,
    listener: (result: T) => void,
    options?: LiveOptions,
  ): () => void
  /** All the data as a dump.rdb, in the oldest version that holds it. */
  export(): Promise<Uint8Array<ArrayBuffer>>
  /** The same as a stream, in the version of Redis 8.8. The file is never in memory whole. */
  exportStream(): ByteStream
  /** Adds the contents of a dump.rdb, an AOF or a file of commands, whole or not at all. */
  import(source: ImportSource, options?: ImportOptions): Promise<ImportResult>
  /** A new store in memory with a copy of the data, and the same `config`, `now` and defined commands. */
  clone(): Promise<Minium>
  /** Serves the store to the clients of a `minium relay`, until it is stopped or the store closes. */
  expose(url: string, options: ExposeOptions): Promise<Stop>
  /** Makes the store a replica. It resolves at once, and the link is made and mended in the background. */
  replicaof(url: string, credentials?: Credentials): Promise<'OK'>
  /** Redis's form: a host and a port, or `'NO', 'ONE'` to become a primary. */
  replicaof(host: string, port: number | string): Promise<string>
  replication(): Promise<ReplicationStatus>
  /** Calls the listener now, and whenever the role or the link's state changes. */
  onReplication(listener: (status: ReplicationStatus) => void): Promise<Stop>
  /** Queues the store's writes for a server, and keeps a copy of the user's keys. It resolves with or without a network. */
  syncWith(server: SyncServer, options?: SyncOptions): Promise<SyncLink>
  /** Whether the server has yet to decide a write to this key. A live query follows it. */
  isPending(key: Value): Promise<boolean>
  /** Whether the engine runs here. Of the tabs that share a store, one leads. */
  readonly isLeader: boolean
  /** With a key, Redis's PERSIST. With none, asks the browser never to evict the store, and tells if it agreed. */
  persist: Commands<'async', string>['persist'] & (() => Promise<boolean>)
  /** How much storage is used, and how much may be. */
  estimate(): Promise<StorageEstimate>
  /** Another connection to the same store, which starts in the same database. */
  duplicate(): Minium
  /**
   * Calls the listener once this client has ended, or soon if it has already: with the error that ended it, or with
   * nothing if it was closed. Returns the function that removes the listener.
   */
  onClose(listener: (cause: Error | undefined) => void): () => void
  /** Completes pending calls and closes the store, or only this connection if it is a duplicate. */
  close(): Promise<void>
}

export interface Credentials {
  username?: string | undefined
  password?: string | undefined
}

/**
 * A server's URL, or a store that this process has opened. A function gives such a store for each connection, which lasts
 * until the client that it gave is closed.
 */
export type SyncServer = string | Minium | (() => Minium | Promise<Minium>)

export interface SyncOptions extends Credentials {
  /** What the server's `authenticate` gets. A function is called for each connection, and before the token expires. */
  token?: string | (() => string | Promise<string>) | undefined
  /** Glob patterns of the keys that stay on this device. */
  local?: readonly string[] | undefined
}

export interface SyncStatus {
  readonly online: boolean
  /** How many commands, transactions and scripts the server has yet to decide, from all tabs. */
  readonly pending: number
  readonly error: SyncError | undefined
}

/** A write that the server has refused, and that has been undone. */
export interface Rejection {
  /** A word is bytes only where it is not UTF-8. */
  commands: (string | Uint8Array)[][]
  /** The server's reason as a `ReplyError`, or an `UnknownOutcomeError` if it may have applied the write. */
  error: Error
}

export interface SyncLink extends AsyncDisposable {
  /** It is a new object only when it has changed. */
  readonly status: SyncStatus
  /** Calls the listener whenever the status changes. Returns the function that removes it. */
  onStatus(listener: (status: SyncStatus) => void): () => void
  /** Calls the listener with each rejection, also with those that no listener has had yet. Returns the function that removes it. */
  onRejected(listener: (rejection: Rejection) => void): () => void
  /** Resolves once the server has decided each write so far, and its data up to then is here. It waits while offline. */
  confirmed(): Promise<void>
  /** The same as `db.isPending`. */
  isPending(key: Value): Promise<boolean>
  /** After the error `RESET`: offers this device's keys to the server, or lets the server's data replace them. */
  recover(choice: 'upload' | 'discard'): Promise<void>
  /** Deletes the synced keys and ends the links of all tabs. It rejects while writes are pending, unless `force` drops them. */
  logout(options?: { force?: boolean | undefined }): Promise<void>
  /** Ends this link. Writes are still queued, and the next link sends them. */
  stop(): Promise<void>
}

export interface ReplicationStatus {
  role: 'primary' | 'replica'
  /** In a replica: its primary's address. */
  primary: string | undefined
  /** In a replica. `'down'` is between tries; after `'stopped'` there is none until `replicaof` is called again. */
  link: 'down' | 'connecting' | 'syncing' | 'connected' | 'stopped' | undefined
  /** Why the link last failed, until it is connected again. */
  error: string | undefined
  /** How many bytes of the stream of writes the store has. */
  offset: number
  /** How many replicas it has itself. */
  replicas: number
}

/** In bytes. A browser counts all that the origin stores. */
export interface StorageEstimate {
  usage: number
  quota: number
}

/** What could be read of a store. */
export interface Salvage {
  /** A dump.rdb, for `db.import`. */
  data: Uint8Array<ArrayBuffer>
  /** What is wrong with the store; undefined if nothing is. */
  damage: string | undefined
}

/** Names a store, as for `open`. */
export type StoreLocation = Pick<OpenOptions, 'name' | 'dir' | 'config' | 'wasm'>

/** The runtime's `AbortSignal`, where its types are loaded. */
type Signal = typeof globalThis extends { AbortSignal: { prototype: infer Signal } } ? Signal : never

export interface DeleteOptions extends StoreLocation, Pick<OpenOptions, 'fallback'> {
  /** Gives up waiting for a tab that does not let go of the store. The store then stays. */
  signal?: Signal | undefined
  /** Called once if such a tab has held up the deletion for a second. */
  onBlocked?: (() => void) | undefined
}

/** What a reply to a write promises: flushed to disk, safe from a crash of the process, or neither yet. */
export type Durability = 'strict' | 'relaxed' | 'deferred'

export interface ConnectOptions {
  username?: string | undefined
  /** The server's password, or a relay's token. */
  password?: string | undefined
  /** For a server with `authenticate`. A function is asked for each new connection, and before the token expires. */
  token?: string | (() => string | Promise<string>) | undefined
  /** The database to start in. */
  db?: number | undefined
  /** The longest that a call waits for a lost connection to come back, in milliseconds. The default is 10,000. */
  timeout?: number | undefined
  /** In Node: options of `tls.connect`, such as `ca`. */
  tls?: object | undefined
  /** With `false`, a node of a cluster is used alone, and its redirections are errors. */
  cluster?: boolean | undefined
  /** Messages that are published between these two are missed. */
  onStatus?: ((status: 'reconnecting' | 'connected', cause?: Error) => void) | undefined
}

/** A primary, as its sentinels know it. The login is the sentinels' own. */
export interface SentinelGroup extends Credentials {
  sentinels: readonly string[]
  name: string
}

/** Stores by their names, or the names alone. */
export type ShardStores = Readonly<Record<string, Minium | Promise<Minium>>> | readonly string[]

export interface ShardOptions {
  /** Gives the store of a shard that was not given itself, such as one that another client has added. */
  open?: ((name: string) => Minium | Promise<Minium>) | undefined
  /** In place of slots: the first key of each range, and its shard. One range starts at `''`. */
  ranges?: Readonly<Record<string, string>> | undefined
  /** In place of slots: prefixes and their shards. The longest that fits wins. */
  prefixes?: Readonly<Record<string, string>> | undefined
  /** The longest that a call waits for a slot that is being moved, in milliseconds. The default is 10,000. */
  timeout?: number | undefined
}

/** One client over many stores. */
export interface Sharded extends Minium {
  /** The name of a key's shard, by the map as this client last saw it. */
  shardOf(key: string | Uint8Array): string
  /** Each shard's ranges of slots, from the stored map. */
  slots(): Promise<Record<string, [first: number, last: number][]>>
  /** Adds an empty store, sets it up like the others, and moves slots to it. After a failure, call it again. */
  addShard(name: string, store?: Minium): Promise<void>
  /** Moves a range of slots to a shard that the map has. */
  moveSlots(first: number, last: number, to: string): Promise<void>
}

export interface ExposeOptions extends Pick<ConnectOptions, 'tls'> {
  /** The relay's token. */
  token: string
  /** Called when the link to the relay is lost, and when it is back. */
  onStatus?: ((status: 'reconnecting' | 'connected') => void) | undefined
}

export interface OpenOptions {
  /** In a browser: keep the store in IndexedDB under this name, and share it with other tabs. */
  name?: string | undefined
  /** In Node: keep the store in this directory, which is created if need be. */
  dir?: string | undefined
  /** Keep the store in memory where the runtime has no such storage, as in a server render or a unit test. */
  fallback?: 'memory' | undefined
  /** The version of your data's shape. The default is 0, which is also that of a new store. */
  version?: number | undefined
  /** Brings the data from an older version to `version`, before any tab is served. All of it is stored, or none. */
  upgrade?: ((db: Minium, from: number) => unknown) | undefined
  /** Called when this client has ended because a newer version has opened the store. */
  onVersionChange?: (() => void) | undefined
  /** For a store with a `name` or a `dir`. The default is `'strict'`. */
  durability?: Durability | undefined
  /** With `name`: `'local'` keeps a copy in this tab and reads from it. It may lag behind other tabs' writes. */
  reads?: 'linearizable' | 'local' | undefined
  /** With `name`: when this tab runs the engine, it does so in a worker, so that no script or search holds up the page. */
  worker?: boolean | undefined
  /** In a browser: the parts of the engine to fetch now. Any other is fetched when a call or the stored data needs it. */
  preload?: 'all' | readonly PartName[] | undefined
  /** Settings under Redis's names. */
  config?: Readonly<Record<string, string | number>> | undefined
  /** The clock, in Unix milliseconds. The default is `Date.now`. */
  now?: (() => number) | undefined
  /** The engine, in place of the package's own: a `WebAssembly.Module`, bytes, a URL or, in Node, a path. */
  wasm?: string | object | undefined
}
