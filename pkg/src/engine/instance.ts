import { createGlue } from 'built:glue'
import { StoreVersionError } from '../errors.js'
import { TABLE_ID } from '../generated/table.js'
import { Parts } from './parts.js'
import type { StorageRequest, Streams } from './storage.js'

export interface HostFacts {
  runtime: 'node' | 'browser' | 'mobile' | 'edge'
  pid?: number
  hibernates?: boolean
}

/** Makes an instance the member of a shared store or, with what `take_lead` gave, its leader. */
export interface TabRole {
  id: number
  keepsCopy: boolean
  succession?: Uint8Array
}

export interface InitOptions extends HostFacts {
  config: [name: string, value: string][]
  keeping: 'memory' | 'stored' | 'salvaged'
  tab: TabRole | undefined
  port: number | undefined
  dir: string | undefined
  /** The version of the app's data. With none, any will do. */
  version?: number | undefined
}

/** How the engine reads a redis.conf and the files that it names. A relative path starts from `dir`. */
export interface ConfigFiles {
  read(dir: string, path: string): Uint8Array
  list(dir: string, path: string): string[]
}

/** What `minium serve` is to do: see `Plan` in src/server/config/file.rs. */
export interface Plan {
  port: number | undefined
  httpPort: number | undefined
  bind: string
  allowOrigin: string
  allowHost: string
  tlsCertFile: string
  tlsKeyFile: string
  socket: string
  socketMode: number
  ioThreads: number
  dir: string
  redisFiles: RedisFiles
  isOpen: boolean
  ignored: string[]
}

/** Where Redis would keep its data in the directory. */
export interface RedisFiles {
  dump: string
  logFolder: string
  log: string
  /** What `appendonly` says, if it was given. */
  prefersLog: boolean | undefined
  /** `aof-load-truncated`. */
  logMayBeCut: boolean
}

/** The exports of `src/web/` that pass only numbers, and so are called without wasm-bindgen's glue. */
export interface Exports {
  memory: WebAssembly.Memory
  mailbox(): number
  reserve(capacity: number): number
  connect_local(): number
  duplicate(id: number): number
  disconnect(id: number): void
  call(id: number, command: number, length: number, atOnce: number): number
  poll_call(id: number): number
  hurry_call(id: number): void
  offer_parts(bits: bigint): void
  wanted_parts(): bigint
  retry_parts(): void
  table_id?(): number
  feed(id: number, length: number): number
  set_writable(id: number, writable: number): void
  end_input(id: number): number
  next_dial(): number
  next_output(): number
  next_delay(): number
  keeps_alive(): number
  tick(): void
  phase(): number
  shutdown(): void
  next_post(): number
  finish(id: number): void
  come_back(): void
  wants_lock(): number
  wants_upgrade(): number
  is_upgrading(): number
  knows_store(): number
  leader_id(): number
  tab_gone(tab: number): void
  require_probes(id: number): void
  limit_unconfirmed_output(id: number, sent: number): void
  share_memory(neighbours: number): void
}

/** What a mover asks for, or how its job has ended: see src/shard/mover. An array among words stands for its items. */
export type MoverStep =
  | [kind: 'send', calls: [shard: string, words: (Uint8Array | Uint8Array[])[]][]]
  | [kind: 'adopt', map: string]
  | [kind: 'useNewStore', nothing: undefined]
  | [kind: 'sleep', ms: number]
  | [kind: 'done', nothing: undefined]
  | [kind: 'failed', error: unknown]
  | [kind: 'mismatch', message: string]
  | [kind: 'unsupported', message: string]

/** For `authenticate` if it has a token, and otherwise for `validate`: see src/access/questions.rs. */
export interface Question {
  connection: number
  id: number
  token: string | undefined
  user: string
  commands: string[][]
}

export type Answer = { login: object } | { refused: string } | 'passed' | 'timedOut'

/** The exports that pass JavaScript values. */
export interface Bindings {
  init(options: InitOptions, now: () => number, cpuTime: (() => number[]) | undefined): void
  /** The bits of the parts that `init` needs in order to read this. */
  parts_for_config(config: InitOptions['config']): bigint
  /** The configuration that it reads takes the place of the one given to `init`. */
  read_config(
    files: ConfigFiles,
    path: string | undefined,
    flags: string[][],
    persistent: boolean,
    isSentinel: boolean,
  ): Plan
  connect_remote(peer: string, local: string): number
  link_opened(id: number, local: string): void
  next_notice(): { line: string; hooks: string[][] } | undefined
  link_failed(id: number, cause: string): void
  parts_settled(bits: bigint, failure: string): void
  next_storage(): StorageRequest | undefined
  storage_done(result: unknown): void
  damage(): string | undefined
  wake(options: InitOptions['config'], sleepers: Uint8Array[]): Uint32Array
  prepare_to_sleep(): boolean
  put_to_sleep(id: number): Uint8Array | undefined
  has_password(): boolean
  take_tokens(validates: boolean, recheckMs: number, resendMs: number): void
  next_question(): Question | undefined
  answer_question(connection: number, id: number, answer: Answer): void
  reauthenticate(user: string | undefined): void
  start_mover(job: string, now: number): MoverStep
  resume_mover(result: unknown, hasFailed: boolean, refusal: string | undefined, now: number): MoverStep
  watch_link(id: number): void
  open_channel(name: string, listener: (event: MessageEvent) => void): BroadcastChannel
  send_post(channel: BroadcastChannel): void
  receive_post(length: number): void
  take_lead(): Uint8Array
  lose_lead(leader: number, cause: string | undefined, hasTrapped: boolean): void
  IndexedDb: {
    open(name: string, create: boolean, onLost: () => void): Promise<IndexedDb | undefined>
  }
}

/** See src/web/indexed_db.rs. */
export interface IndexedDb extends Pick<Streams, 'write'> {
  list(): Promise<[name: string, lengthOrBytes: number | Uint8Array][]>
  read(name: string, offset: number): Promise<Uint8Array[]>
  look_up(places: [name: string, offset: number][]): Promise<void>
  close(): void
}

export interface Instance {
  exports: Exports
  bindings: Bindings
  parts: Parts
}

/** Bits of the status that `call` and `feed` return. */
export const HAS_OUTPUT = 1
export const HAS_WORK = 2
/** The output has the reply among messages and earlier replies. */
export const HAS_SEVERAL = 4
/** The command has not started yet. `poll_call` tells when it has. */
export const POSTPONED = 16
/** The reply comes on a new connection, whose id is in the bits from `HANDLE_SHIFT` on. */
export const DETACHED = 8
export const HANDLE_SHIFT = 5

/** Values of `phase`. */
export const READY = 1
export const CLOSED = 3

function otherVersion(cause?: Error): Error {
  const advice = 'the option "wasm" needs the minium.wasm of this package and this entry'
  return new StoreVersionError(`The engine is of another version of Minium than its JavaScript: ${advice}`, {
    cause,
  })
}

/** Makes an engine with a memory of its own. */
export async function instantiate(module: WebAssembly.Module): Promise<Instance> {
  const glue = createGlue()
  const { exports } = await WebAssembly.instantiate(module, glue.imports).catch((cause: Error) => {
    // These two say that the module wants other imports than the glue has.
    throw cause.name === 'LinkError' || cause.name === 'TypeError' ? otherVersion(cause) : cause
  })
  // Commands cross as their numbers in the table, so with another table the wrong ones would run.
  if ((exports as unknown as Exports).table_id?.() !== TABLE_ID) throw otherVersion()
  // An instance's own object is frozen, and the parts add to this one.
  const shared = { ...exports }
  const bindings = glue.attach(shared) as Bindings
  return { exports: exports as unknown as Exports, bindings, parts: new Parts(glue.imports, shared) }
}
