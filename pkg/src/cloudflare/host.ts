import type * as Workers from '@cloudflare/workers-types/index'
import type { Minium } from '../api.js'
import { concatenate } from '../client/transfer.js'
import { type Engine, type Peer, Store } from '../engine/store.js'
import { dialer } from '../net/link.js'
import { encodeCommands } from '../net/request-writer.js'
import { chooseProtocol, PING, PONG } from '../net/web-socket.js'
import type { Wire } from '../net/wire.js'
import { acceptWire, feed } from '../net/wire-peer.js'
import { clientOf, loadEngine } from '../open.js'
import { readConfig, systemClock } from '../options.js'
import { errorJson } from '../rest/json.js'
import { respond } from '../rest/respond.js'
import { TICKET_HEADER } from './object-connection.js'
import { workerPlatform } from './platform.js'
import { Slumber } from './slumber.js'
import { Sockets } from './sockets.js'
import { SqlStreams } from './sql-storage.js'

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
  readonly slumber: Slumber
  readonly #store: Store
  readonly #tickets = new Set<string>()

  static async open(ctx: Workers.DurableObjectState, password: string, config: object): Promise<Host> {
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
    let host: Host | undefined
    let slumber!: Slumber
    const storage = new SqlStreams(ctx.storage)
    const store = new Store(instance, {
      storage,
      ...dialer(workerPlatform),
      newAlarm(ring) {
        slumber = new Slumber(ctx.storage, alarm, ring, async () => (host ? host.#prepareToSleep() : false))
        return slumber
      },
    })
    await store.start()
    storage.defragment()
    host = new Host(ctx, store, slumber, options)
    return host
  }

  private constructor(
    ctx: Workers.DurableObjectState,
    store: Store,
    slumber: Slumber,
    options: [string, string][],
  ) {
    this.#store = store
    this.slumber = slumber
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(PING, PONG))
    this.sockets = new Sockets(ctx, store, options, () => slumber.stir())
    const estimate = async () => ({ usage: ctx.storage.sql.databaseSize, quota: STORAGE_QUOTA })
    this.db = clientOf({ ...workerPlatform, estimate }, store, ctx.id.toString())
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

  /** Runs commands on a connection of their own, and gives their replies and one more. */
  run(commands: Uint8Array): Promise<Uint8Array> {
    this.slumber.stir()
    return new Promise((resolve) => {
      const replies: Uint8Array[] = []
      const peer: Peer = {
        receive: (memory, start, end) => replies.push(memory.slice(start, end)),
        hangUp: () => resolve(concatenate(replies)),
      }
      const id = this.#store.attach(peer, ({ exports }) => exports.connect_local())
      if (!feed(this.#store, id, peer, concatenate([commands, QUIT]))) {
        this.#store.detach(id, peer)
        throw new RangeError('The commands are too large for the store')
      }
    })
  }

  /** Only a Worker can ask for one, so it tells that Worker's WebSocket from one that was passed on. */
  ticket(): string {
    const ticket = crypto.randomUUID()
    this.#tickets.add(ticket)
    return ticket
  }

  async fetch(request: Request): Promise<Response> {
    this.slumber.stir()
    const header = (name: string): string | undefined => request.headers.get(name) ?? undefined
    const isWorker = this.#tickets.delete(header(TICKET_HEADER) ?? '')
    if (!isWorker && !this.#store.engine.bindings.has_password())
      return new Response(errorJson(NO_PASSWORD), {
        status: 403,
        headers: { 'content-type': 'application/json' },
      })

    const url = new URL(request.url)
    const address = header('cf-connecting-ip')?.match(/^[\da-f.:]{1,45}$/i)?.[0] ?? 'unknown'
    const ends = { peer: address.includes(':') ? `[${address}]:0` : `${address}:0`, local: 'object:0' }
    if (header('upgrade')?.toLowerCase() !== 'websocket') {
      const { method, signal } = request
      const body = request.body as AsyncIterable<Uint8Array> | null
      const accept = (wire: Wire): void => acceptWire(this.#store, wire)
      const answer = await respond(
        { method, target: url.pathname + url.search, header, body, signal },
        { ...ends, accept },
      )
      return new Response(answer.body, answer)
    }

    const { 0: webSocket, 1: ours } = new WebSocketPair()
    const protocol = chooseProtocol(new Set(header('sec-websocket-protocol')?.split(/[ ,]+/))) ?? ''
    const connect = ({ exports, bindings }: Engine): number =>
      isWorker ? exports.connect_local() : bindings.connect_remote(ends.peer, ends.local)
    this.sockets.accept(ours, { ...ends, protocol }, connect)
    const headers: HeadersInit = protocol ? { 'sec-websocket-protocol': protocol } : {}
    return new Response(null, { status: 101, headers, webSocket } as ResponseInit)
  }
}
