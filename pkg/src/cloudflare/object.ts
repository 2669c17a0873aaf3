import { DurableObject } from 'cloudflare:workers'
import type { AccessOptions } from '../access/api.js'
import { takeAccessOptions } from '../access/options.js'
import type { Minium, OpenOptions } from '../api.js'
import { rejectUnknownOptions } from '../checks.js'
import { Host } from './host.js'

export interface ObjectOptions extends Pick<OpenOptions, 'config'>, AccessOptions {
  /** What outside clients must give. The default is the binding `MINIUM_PASSWORD`; with none, only `authenticate` lets them in. */
  password?: string | undefined
}

type State = ConstructorParameters<typeof DurableObject>[0]
type Socket = Parameters<State['acceptWebSocket']>[0]

/** A Durable Object that is a store. It needs SQLite storage. */
export class MiniumObject<Env = unknown> extends DurableObject<Env> {
  /** Resolves once `db` is there. Only a constructor has to wait for it. */
  protected readonly ready: Promise<void>
  #host!: Host

  constructor(ctx: State, env: Env, options: ObjectOptions = {}) {
    super(ctx, env)
    const [access, others] = takeAccessOptions(options)
    const { password = Object(env).MINIUM_PASSWORD ?? '', config = {}, ...unknown } = others
    rejectUnknownOptions('MiniumObject', unknown)
    if (typeof password !== 'string') throw new TypeError('The password must be a string')
    this.ready = ctx.blockConcurrencyWhile(async () => {
      this.#host = await Host.open(ctx, password, config, access)
    })
  }

  /** The store, for the methods of a subclass. */
  protected get db(): Minium {
    this.#host.beginUse()
    return this.#host.db
  }

  /** Serves outside clients: RESP over WebSocket, and Upstash's REST protocol. */
  fetch(request: Request): Promise<Response> {
    return this.#host.fetch(request)
  }

  /** Asks `authenticate` again about the open connections of a user, or of all. Resolves once that has taken effect. */
  async reauthenticate(user?: string): Promise<void> {
    this.#host.beginEvent()
    await this.#host.hooks?.reauthenticate(user)
  }

  /** For `connect(stub)`. */
  miniumRun(commands: Uint8Array, client: string): Promise<unknown> {
    return this.#host.run(commands, client)
  }

  /** For `connect(stub)`. */
  async miniumConnect(): Promise<unknown> {
    return this.#host.connect()
  }

  alarm(): void | Promise<void> {
    this.#host.hibernation.alarmRang()
  }

  webSocketMessage(socket: Socket, message: ArrayBuffer | string): void | Promise<void> {
    this.#host.beginEvent()
    this.#host.sockets.message(socket, message)
  }

  webSocketClose(socket: Socket, _code: number, _reason: string, _wasClean: boolean): void | Promise<void> {
    this.#host.sockets.closed(socket)
  }

  webSocketError(socket: Socket, _error: unknown): void | Promise<void> {
    this.#host.sockets.closed(socket)
  }
}
