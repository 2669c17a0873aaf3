import { TOO_LARGE } from '../engine/mailbox.js'
import type { Engine, Store } from '../engine/store.js'
import type { Names } from './locks.js'

/** The address of the channel that all tabs hear. */
export const ALL = 0

/** Hands a message to an instance. */
export function deliver(store: Store, message: Uint8Array): void {
  store.pump(({ mailbox, bindings }) => {
    const length = mailbox.writeBytes(message)
    if (length === TOO_LARGE) throw new RangeError('A message from another tab is too large for the store')
    bindings.receive_post(length)
  })
}

interface ChannelOptions {
  /** The instance in this tab that a message for `address` goes straight to, if there is one. */
  localInstance(address: number): Store | undefined
  onOpen?(address: number): void
}

/** One instance's channels. */
export class Channels {
  readonly #store: Store
  readonly #names: Names
  readonly #options: ChannelOptions
  readonly #channels = new Map<number, BroadcastChannel>()

  constructor(store: Store, names: Names, options: ChannelOptions) {
    this.#store = store
    this.#names = names
    this.#options = options
  }

  listen({ bindings }: Engine, address: number): BroadcastChannel {
    let channel = this.#channels.get(address)
    if (!channel) {
      const name = address === ALL ? this.#names.store : this.#names.tab(address)
      channel = bindings.open_channel(
        name,
        ({ data }) => data instanceof Uint8Array && deliver(this.#store, data),
      )
      this.#channels.set(address, channel)
      this.#options.onOpen?.(address)
    }
    return channel
  }

  sendAll(engine: Engine): void {
    const { exports, bindings, mailbox } = engine
    for (let address = exports.next_post(); address !== -1; address = exports.next_post()) {
      const neighbour = this.#options.localInstance(address)
      if (neighbour) {
        const message = mailbox.memory.slice(mailbox.outputStart, mailbox.outputEnd)
        // Later, because its answer would come back into the middle of this round.
        Promise.resolve().then(() => deliver(neighbour, message))
      } else bindings.send_post(this.listen(engine, address))
    }
  }

  closeChannel(address: number): void {
    this.#channels.get(address)?.close()
    this.#channels.delete(address)
  }

  close(): void {
    for (const address of this.#channels.keys()) this.closeChannel(address)
  }
}
