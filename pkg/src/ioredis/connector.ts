import type { RedisOptions } from 'ioredis'
import { LocalSocket } from '../mock/local-socket.js'
import type { MockOptions } from '../mock/options.js'
import { ONLY_ONCE, Target } from '../mock/target.js'

/** What ioredis calls in place of opening a TCP connection. */
export class Connector {
  readonly #options: RedisOptions & MockOptions
  readonly #target: Target
  #socket: LocalSocket | undefined
  #isWanted = false

  /** `options` is the client's own object, which it has yet to act on. */
  constructor(options: RedisOptions & MockOptions) {
    this.#options = options
    this.#target = new Target(options)
    // A duplicate starts from these options.
    Object.assign(options, ONLY_ONCE)
    // The application's settings for its real server. Only a store that the test made can have users.
    delete options.tls
    if (!options.store) for (const name of ['username', 'password'] as const) delete options[name]
  }

  async connect(): Promise<LocalSocket> {
    this.#isWanted = true
    const accept = await this.#target.acceptor()
    // ioredis's own words, by which its users know the case.
    if (!this.#isWanted || !accept) throw new Error('Connection is closed.')
    this.#socket = new LocalSocket()
    this.#socket.once('close', () => {
      if (this.#target.isGone) this.#options.retryStrategy = () => null
    })
    accept(this.#socket.wire)
    return this.#socket
  }

  disconnect(): void {
    this.#isWanted = false
    const socket = this.#socket
    if (socket?.connecting) socket.destroy()
    else socket?.end()
  }

  check(): boolean {
    return true
  }
}
