import type { Stop } from '../api.js'
import type { Connection, MessageHandler } from '../client/connection.js'
import { BY_NAME } from '../client/connection.js'
import type { Word } from '../resp/words.js'
import { type Call, callOf, keepWords, lookUp, mayBlock } from './call.js'
import { elsewhere, ON_A_SERVER } from './home.js'
import { Link, type Manner, type Route } from './link.js'
import type { Identity } from './session.js'

/** How many connections are kept for the next blocking calls. */
const MAX_SPARES = 8

/** A connection to a server, with one more for each call that is blocked. */
export class RemoteConnection implements Connection {
  readonly synchronous = false
  readonly home = ON_A_SERVER
  readonly #route: Route
  readonly #link: Link
  /** The connection that `connect` returned. Closing it closes every duplicate. */
  readonly #root: RemoteConnection
  readonly #dependents = new Set<RemoteConnection>()
  readonly #blocked = new Set<Link>()
  #spares: { link: Link; identity: Identity }[] = []
  /** In a transaction nothing blocks. */
  #isQueueing = false
  #isClosed = false
  /** Its calls only serve its messages, so closing need not wait for a server that is away. */
  #isExpendable = false

  /** Rejects if the first attempt fails. */
  static async open(route: Route, identity: Identity): Promise<RemoteConnection> {
    const connection = new RemoteConnection(route, Promise.resolve(identity), { redials: 'always' })
    await connection.open()
    return connection
  }

  /** Dials at its first call, and not before the identity is known. */
  static onDemand(route: Route, identity: Promise<Identity>, manner: Manner = {}): RemoteConnection {
    return new RemoteConnection(route, identity, manner)
  }

  /** Makes one attempt to connect, ahead of any call. */
  open(): Promise<void> {
    return this.#link.open()
  }

  /** Ends without waiting for a server that may be gone. */
  abort(): Promise<void> {
    return this.#link.abort()
  }

  /** Resolves once it has ended for good. */
  get closed(): Promise<void> {
    return this.#link.closed
  }

  private constructor(route: Route, identity: Promise<Identity>, manner: Manner, owner?: RemoteConnection) {
    this.#route = route
    this.#link = new Link(route, identity, manner)
    this.#root = owner ? owner.#root : this
    if (owner) owner.#dependents.add(this)
    this.#link.closed.then(() => {
      if (owner) owner.#dependents.delete(this)
      return this.close()
    })
  }

  send(command: number, words: readonly Word[], binary: boolean): Promise<unknown> {
    const traits = lookUp(command, words)
    const call = callOf(traits, command === BY_NAME, words, binary)
    const { role } = call
    if (role === 'multi' || role === 'exec' || role === 'discard' || role === 'reset') {
      this.#isQueueing = role === 'multi'
    }
    return mayBlock(traits, words) && !this.#isQueueing ? this.#sendAside(call) : this.#link.send(call)
  }

  /** It goes after the calls before it, and holds up none of those after. */
  async #sendAside(call: Call): Promise<unknown> {
    keepWords(call)
    const identity = await this.#link.identity()
    this.#link.assertOpen()
    for (const stale of this.#spares) if (stale.identity !== identity) stale.link.close()
    this.#spares = this.#spares.filter((spare) => spare.identity === identity)
    const link = this.#spares.pop()?.link ?? new Link(this.#route, Promise.resolve(identity), {})
    this.#blocked.add(link)
    try {
      return await link.send(call)
    } finally {
      this.#blocked.delete(link)
      if (this.#isClosed || this.#spares.length >= MAX_SPARES) link.close()
      else this.#spares.push({ link, identity })
    }
  }

  duplicate(): Connection {
    return this.#branch({}, this.#root)
  }

  /** One that takes no messages carries a transfer, whose state a new connection would lack. */
  companion(onMessage?: MessageHandler, onEnd?: () => void): Connection {
    const companion = this.#branch({ onMessage, redials: onMessage && !onEnd ? undefined : 'never' }, this)
    companion.#isExpendable = onEnd !== undefined
    companion.#link.closed.then(onEnd)
    return companion
  }

  #branch(manner: Manner, owner: RemoteConnection): RemoteConnection {
    this.#link.assertOpen()
    return new RemoteConnection(this.#route, this.#link.identity(), manner, owner)
  }

  expose(): Promise<Stop> {
    return elsewhere()
  }

  async close(): Promise<void> {
    this.#isClosed = true
    if (this.#isExpendable) return this.#link.abort()
    const spares = this.#spares.splice(0).map(({ link }) => link)
    await Promise.all([this.#link, ...spares, ...this.#dependents].map((it) => it.close()))
    // Last, because one of the calls above may be what serves them.
    await Promise.all([...this.#blocked].map((link) => link.abort()))
  }
}
