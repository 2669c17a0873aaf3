import type { Minium } from '../api.js'
import { checkClock } from '../checks.js'
import type { Wire } from '../net/wire.js'
import { servingOf } from '../session/serving.js'
import { placeAt } from './addresses.js'
import type { Address, MockOptions } from './options.js'
import { readSeed, writeSeed } from './seed.js'

export interface TargetOptions extends Address, MockOptions {
  db?: number | undefined
  keyPrefix?: string | undefined
}

/** The options that act when a client is made, and not again for its duplicates. */
export const ONLY_ONCE = { data: undefined, now: undefined, notifyKeyspaceEvents: undefined }

/** The store that one client connects to, in place of a server. */
export class Target {
  readonly #options: TargetOptions
  readonly #seeded: Promise<void>

  constructor(options: TargetOptions) {
    this.#options = options
    const { store, now } = options
    const seed = readSeed(options)
    if (store !== undefined) servingOf(store)
    if (now !== undefined) {
      if (store) throw new TypeError('With the option "store", give "now" to open()')
      checkClock(now)
      placeAt(options).now = now
    }
    this.#seeded = this.#store().then((db) => writeSeed(db, seed, options.db))
    // A client that connects lazily hears of a failure only then.
    this.#seeded.catch(() => {})
  }

  async #store(): Promise<Minium> {
    return this.#options.store ?? placeAt(this.#options).opened
  }

  /** An address gets a new store when its own closes, but a given one is gone for good. */
  get isGone(): boolean {
    const { store } = this.#options
    return store !== undefined && !servingOf(store).isOpen()
  }

  /** Once the data is there, gives the function that connects a wire, or undefined if the store has closed. */
  async acceptor(): Promise<((wire: Wire) => void) | undefined> {
    await this.#seeded
    const { acceptor, isOpen } = servingOf(await this.#store())
    const accept = await acceptor()
    return isOpen() ? accept : undefined
  }
}
