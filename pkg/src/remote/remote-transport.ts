import type { MessageHandler } from '../resp/reply-queue.js'
import { copyWords } from '../resp/words.js'
import type { Call } from '../session/call.js'
import { outcomeOf } from '../session/call.js'
import type { CallTransport } from '../session/transport.js'
import { displayName, mayBlock } from '../table/spec.js'
import type { Identity } from './connection-state.js'
import type { Endpoint, ReconnectOptions } from './reconnecting-socket.js'
import { ReconnectingSocket } from './reconnecting-socket.js'

/** How many connections are kept for the next blocking calls. */
const MAX_SPARES = 8

/** Throws for a command that a shared, pipelined connection cannot carry. */
export function assertPaired({ role, spec }: Call): void {
  if (role === 'unpaired') throw new TypeError(`${displayName(spec)} cannot be sent through connect()`)
}

/** A connection to a server, with one more for each call that is blocked. */
export class RemoteTransport implements CallTransport {
  readonly #endpoint: Endpoint
  readonly #socket: ReconnectingSocket
  readonly #blocked = new Set<ReconnectingSocket>()
  #spares: { socket: ReconnectingSocket; identity: Identity }[] = []
  #isClosed = false
  /** Its calls only serve its messages, so closing need not wait for a server that is away. */
  #isExpendable = false

  /** Rejects if the first attempt fails. */
  static async open(endpoint: Endpoint, identity: Identity): Promise<RemoteTransport> {
    const transport = new RemoteTransport(endpoint, Promise.resolve(identity), { reconnects: 'always' })
    await transport.open()
    return transport
  }

  /** It dials at its first call, and not before the identity is known. */
  constructor(endpoint: Endpoint, identity: Promise<Identity>, options: ReconnectOptions = {}) {
    this.#endpoint = endpoint
    this.#socket = new ReconnectingSocket(endpoint, identity, options)
    this.ended.then(() => (this.#isClosed ? undefined : this.close(async () => {})))
  }

  get ended(): Promise<void> {
    return this.#socket.closed
  }

  /** Makes one attempt to connect, ahead of any call. */
  open(): Promise<void> {
    return this.#socket.open()
  }

  /** Ends without waiting for a server that may be gone. */
  abort(): Promise<void> {
    return this.#socket.abort()
  }

  send(call: Call): void {
    assertPaired(call)
    // In a transaction nothing blocks.
    if (call.transaction || !mayBlock(call.spec, call.words)) this.#socket.send(call)
    else this.#sendAside({ ...call, words: copyWords(call.words) }).then(call.resolve, call.reject)
  }

  /** It goes after the calls before it, and holds up none of those after. */
  async #sendAside(call: Call): Promise<unknown> {
    const identity = await this.#socket.identity()
    this.#socket.assertOpen()
    for (const stale of this.#spares) if (stale.identity !== identity) stale.socket.close()
    this.#spares = this.#spares.filter((spare) => spare.identity === identity)
    const socket =
      this.#spares.pop()?.socket ?? new ReconnectingSocket(this.#endpoint, Promise.resolve(identity), {})
    this.#blocked.add(socket)
    try {
      const outcome = outcomeOf(call)
      socket.send(call)
      return await outcome
    } finally {
      this.#blocked.delete(socket)
      if (this.#isClosed || this.#spares.length >= MAX_SPARES) socket.close()
      else this.#spares.push({ socket, identity })
    }
  }

  duplicate(): RemoteTransport {
    return this.#branch({})
  }

  /** One that takes no messages carries a transfer, whose state a new connection would lack. */
  companion(onMessage?: MessageHandler, onEnd?: () => void): RemoteTransport {
    const companion = this.#branch({ onMessage, reconnects: onMessage && !onEnd ? undefined : 'never' })
    companion.#isExpendable = onEnd !== undefined
    companion.ended.then(() => onEnd?.())
    return companion
  }

  #branch(options: ReconnectOptions): RemoteTransport {
    this.#socket.assertOpen()
    return new RemoteTransport(this.#endpoint, this.#socket.identity(), options)
  }

  async close(closeDependents: () => Promise<unknown>): Promise<void> {
    this.#isClosed = true
    if (this.#isExpendable) return this.#socket.abort()
    const sockets = [this.#socket, ...this.#spares.splice(0).map(({ socket }) => socket)]
    await Promise.all([...sockets.map((socket) => socket.close()), closeDependents()])
    // Last, because one of the calls above may be what serves them.
    await Promise.all([...this.#blocked].map((socket) => socket.abort()))
  }
}
