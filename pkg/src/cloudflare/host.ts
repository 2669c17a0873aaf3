import type * as Workers from '@cloudflare/workers-types/index'
import { Hooks } from '../access/hooks.js'
import type { AccessSettings } from '../access/options.js'
import type { Minium } from '../api.js'
import { concatenate } from '../bytes.js'
import { dialer } from '../engine/outgoing.js'
import { type Engine, Store } from '../engine/store.js'
import { WirePeer } from '../engine/wire-peer.js'
import { chooseProtocol, PING, PONG } from '../net/web-socket.js'
import type { Wire } from '../net/wire.js'
import { clientOf, loadEngine } from '../open.js'
import { readConfig, systemClock } from '../options.js'
import { encodeCommands } from '../resp/request-writer.js'
import { errorJson } from '../rest/json.js'
import { respond } from '../rest/respond.js'
import { Hibernation } from './hibernation.js'
import { RENEWAL_MS, reportMemory } from './isolate-memory.js'
import { workerPlatform } from './platform.js'
import { RpcConnection } from './rpc-connection.js'
import { Sockets } from './sockets.js'
import { SqlStreams } from './sql-storage.js'
import type { ConnectionStub } from './stub.js'

declare const WebSocketPair: typeof Workers.WebSocketPair
declare const WebSocketRequestResponsePair: typeof Workers.WebSocketRequestResponsePair

/** Redis's defaults would let one client's buffers outgrow the isolate. */
const DEFAULTS = {
  'proto-max-bulk-len': '10mb',
  'client-query-buffer-limit': '12mb',
  'client-output-buffer-limit': 'normal 0 0 0 replica 8mb 0 0 pubsub 8mb 2mb 60',
}
/** Cloudflare's limit. */
const STORAGE_QUOTA = 10e9
const QUIT = encodeCommands([['QUIT']])
const NO_PASSWORD = 'DENIED This store takes no outside clients until it has a password: set MINIUM_PASSWORD'

/** A store in a Durable Object, from when that wakes until it hibernates. */
export class Host {
  readonly db: Minium
  readonly sockets: Sockets
  readonly hibernation: Hibernation
  readonly hooks: Hooks | undefined
  readonly #store: Store
  readonly #id: string
  /** The size of the engine's memory before it had any data. Little of that is ever touched. */
  readonly #emptySize: number
  /** By client: resolves when its latest batch has ended. */
  readonly #batches = new Map<string, Promise<void>>()

  static async open(
    ctx: Workers.DurableObjectState,
    password: string,
    config: object,
    access: AccessSettings | undefined,
  ): Promise<Host> {
    const settings = readConfig(config)
    if (settings.some(([name]) => /^(requirepass|appendfsync)$/i.test(name)))
      throw new TypeError(
        'A Durable Object takes the option "password" for requirepass, and sets appendfsync itself',
      )
    const options: [string, string][] = [...Object.entries(DEFAULTS), ...settings, ['requirepass', password]]
    const [instance, alarm] = [await loadEngine(workerPlatform), await ctx.storage.getAlarm()]
    instance.bindings.init(
      {
        runtime: 'edge',
        hibernates: true,
        config: options,
        keeping: 'stored',
        tab: undefined,
        port: undefined,
        dir: undefined,
      },
      systemClock,
      undefined,
    )
    const emptySize = instance.exports.memory.buffer.byteLength
    let host: Host | undefined
    let hibernation!: Hibernation
    const storage = new SqlStreams(ctx.storage)
    const store = new Store(instance, {
      storage,
      ...dialer(workerPlatform),
      sendPosts: (engine) => host?.hooks?.poll(engine),
      afterPump() {
        if (host) host.#shareMemory()
      },
      newAlarm(ring) {
        hibernation = new Hibernation(ctx.storage, alarm, ring, async () =>
          host ? host.#prepareToSleep() : false,
        )
        return hibernation
      },
    })
    await store.start()
    storage.defragment()
    host = new Host(ctx, store, hibernation, options, emptySize, access)
    return host
  }

  private constructor(
    ctx: Workers.DurableObjectState,
    store: Store,
    hibernation: Hibernation,
    options: [string, string][],
    emptySize: number,
    access: AccessSettings | undefined,
  ) {
    this.#id = ctx.id.toString()
    this.#emptySize = emptySize
    this.#store = store
    this.hibernation = hibernation
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(PING, PONG))
    this.hooks =
      access &&
      new Hooks(store, access, {
        report: (line) => console.error(line),
        onLogin: (connection) => this.sockets.outdate(connection),
      })
    this.sockets = new Sockets(ctx, store, options, () => hibernation.scheduleSave())
    const estimate = async () => ({ usage: ctx.storage.sql.databaseSize, quota: STORAGE_QUOTA })
    this.db = clientOf({ ...workerPlatform, estimate }, store, this.#id)
    // After SHUTDOWN or a failure, the next call finds a new object with what is stored.
    store.ended.then((failure) => ctx.abort(failure?.message ?? 'The store was shut down'))
  }

  async #prepareToSleep(): Promise<boolean> {
    let isReady = false
    this.#store.pump(({ bindings }) => {
      isReady = bindings.prepare_to_sleep()
    })
    await this.#store.committed()
    this.#store.pump((engine) => {
      isReady = this.sockets.save(engine) && isReady
    })
    return isReady
  }

  beginEvent(): void {
    this.hibernation.eventCame()
    this.beginUse()
  }

  /** Comes before the store is used, which a subclass may do from a timer. */
  beginUse(): void {
    this.hibernation.scheduleSave()
    this.#shareMemory()
  }

  #shareMemory(): void {
    if (!this.#store.accepting) return
    const { exports } = this.#store.engine
    exports.share_memory(reportMemory(this.#id, exports.memory.buffer.byteLength - this.#emptySize))
  }

  /** Serves a connection that keeps the object in memory for as long as it lasts. */
  #serve(wire: Wire, connect: (engine: Engine) => number, onClose?: () => void): void {
    if (!this.#store.accepting) {
      wire.destroy()
      onClose?.()
      return
    }
    const renewal = setInterval(() => this.#shareMemory(), RENEWAL_MS)
    new WirePeer(this.#store, wire, connect, () => {
      clearInterval(renewal)
      this.hibernation.scheduleSave()
      onClose?.()
    })
  }

  #newConnection(onClose?: () => void): RpcConnection {
    this.beginEvent()
    return new RpcConnection((wire) => this.#serve(wire, ({ exports }) => exports.connect_local(), onClose))
  }

  connect(): ConnectionStub {
    return RpcConnection.handOver(this.#newConnection())
  }

  /**
   * Runs commands on a connection of their own, after the client's earlier ones. Gives their replies and one more or,
   * if those are large, the connection to read them from. Its commands then run only as fast as it is read.
   */
  async run(commands: Uint8Array, client: string): Promise<Uint8Array | ConnectionStub> {
    const earlier = this.#batches.get(client)
    let onEnd!: () => void
    const ended = new Promise<void>((resolve) => {
      onEnd = resolve
    })
    this.#batches.set(client, ended)
    if (earlier) await earlier
    const connection = this.#newConnection(() => {
      if (this.#batches.get(client) === ended) this.#batches.delete(client)
      onEnd()
    })
    connection.write(concatenate([commands, QUIT]))
    if (await RpcConnection.runsToEnd(connection)) return concatenate(await connection.read())
    return RpcConnection.handOver(connection)
  }

  async fetch(request: Request): Promise<Response> {
    this.beginEvent()
    const header = (name: string): string | undefined => request.headers.get(name) ?? undefined
    if (!this.#store.engine.bindings.has_password())
      return new Response(errorJson(NO_PASSWORD), {
        status: 403,
        headers: { 'content-type': 'application/json' },
      })

    const url = new URL(request.url)
    const address = header('cf-connecting-ip')?.match(/^[\da-f.:]{1,45}$/i)?.[0] ?? 'unknown'
    const ends = { peer: address.includes(':') ? `[${address}]:0` : `${address}:0`, local: 'object:0' }
    const connect = ({ bindings }: Engine): number => bindings.connect_remote(ends.peer, ends.local)
    if (header('upgrade')?.toLowerCase() !== 'websocket') {
      const { method, signal } = request
      const body = request.body as AsyncIterable<Uint8Array> | null
      // The signal needs a late compatibility date, and even then misses a client that closes in an orderly way.
      const accept = (wire: Wire): void =>
        this.#serve(wire, (engine) => {
          const id = connect(engine)
          engine.exports.require_probes(id)
          return id
        })
      const answer = await respond(
        { method, target: url.pathname + url.search, header, body, signal },
        { ...ends, accept, needsProbes: true, takesTokens: this.hooks !== undefined },
      )
      return new Response(answer.body, answer)
    }

    const { 0: webSocket, 1: ours } = new WebSocketPair()
    const protocol = chooseProtocol(new Set(header('sec-websocket-protocol')?.split(/[ ,]+/))) ?? ''
    this.sockets.accept(ours, { ...ends, protocol }, connect)
    const headers: HeadersInit = protocol ? { 'sec-websocket-protocol': protocol } : {}
    return new Response(null, { status: 101, headers, webSocket } as ResponseInit)
  }
}
