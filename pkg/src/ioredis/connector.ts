import type { RedisOptions } from 'ioredis'
import type { Minium } from '../api.js'
import { checkClock } from '../checks.js'
import { placeAt } from './addresses.js'
import { LocalSocket } from './local-socket.js'
import type { MockOptions } from './options.js'
import { readSeed, writeSeed } from './seed.js'
import { servingOf } from './serving.js'

/** What ioredis calls in place of opening a TCP connection. */
export class Connector {
  readonly #options: RedisOptions & MockOptions
  readonly #seeded: Promise<void>
  #socket: LocalSocket | undefined
  #isWanted = false

  /** `options` is the client's own object, which it has yet to act on. */
  constructor(options: RedisOptions & MockOptions) {
    this.#options = options
    const { store, now } = options
    const steps = readSeed(options)
    if (store !== undefined) servingOf(store)
    if (now !== undefined) {
      if (store) throw new TypeError('With the option "store", give "now" to open()')
      checkClock(now)
      placeAt(options).now = now
    }
    // The application's settings for its real server. Only a store that the test made can have users.
    delete options.tls
    if (!store) for (const name of ['username', 'password'] as const) delete options[name]

    this.#seeded = this.#store().then((db) => writeSeed(db, steps, options.db))
    // A client that connects lazily hears of a failure only then.
    this.#seeded.catch(() => {})
  }

  async #store(): Promise<Minium> {
    return this.#options.store ?? placeAt(this.#options).opened
  }

  async connect(): Promise<LocalSocket> {
    this.#isWanted = true
    await this.#seeded
    const { acceptor, isOpen } = servingOf(await this.#store())
    const accept = await acceptor()
    // ioredis's own words, by which its users know the case.
    if (!this.#isWanted || !isOpen()) throw new Error('Connection is closed.')
    this.#socket = new LocalSocket()
    this.#socket.once('close', () => {
      // An address gets a new store, but a given one is gone for good.
      if (this.#options.store && !isOpen()) this.#options.retryStrategy = () => null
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
