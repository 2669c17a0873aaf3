import type { Connection } from '../client/connection.js'
import { BY_NAME } from '../client/connection.js'
import { type Call, wholeCommand } from '../remote/call.js'
import { Session } from '../remote/session.js'
import type { Word } from '../resp/words.js'
import type { Node } from './topology.js'

/**
 * A routed connection's own connection to each node. None takes a call until it has accepted the settings, or
 * the call would run in another database, or with the rights of another user.
 */
export class Branches {
  readonly #open: (node: Node) => Connection
  #session = new Session({ login: undefined, select: undefined }, false)
  readonly #connections = new Map<Node, Connection>()
  readonly #prepared = new Map<Node, Promise<Connection>>()

  constructor(open: (node: Node) => Connection) {
    this.#open = open
  }

  /** Takes over a login and a database, before the first call. */
  inherit(original: Branches): void {
    this.#session = new Session(original.#session.identity, false)
  }

  /** Rejects if the node refuses a setting. The next call then tries again. */
  to(node: Node): Promise<Connection> {
    let prepared = this.#prepared.get(node)
    if (!prepared) {
      prepared = this.#prepare(node)
      this.#prepared.set(node, prepared)
      prepared.catch(() => this.#prepared.delete(node))
    }
    return prepared
  }

  #connectionTo(node: Node): Connection {
    const connection = this.#connections.get(node) ?? this.#open(node)
    this.#connections.set(node, connection)
    return connection
  }

  async #prepare(node: Node): Promise<Connection> {
    const connection = this.#connectionTo(node)
    await Promise.all(this.#session.setup().map(async (words) => connection.send(BY_NAME, words, false)))
    return connection
  }

  readonly send = async (node: Node, words: readonly Word[], binary: boolean): Promise<unknown> =>
    (await this.to(node)).send(BY_NAME, words, binary)

  /** Gives a setting to these nodes and to all that are in use. The first decides whether it holds. */
  async set(call: Call, [first, ...rest]: readonly [Node, ...Node[]]): Promise<unknown> {
    const words = wholeCommand(call)
    // It may replace the very setting that is refused.
    await this.to(first).catch(() => {})
    const reply = await this.#connectionTo(first).send(BY_NAME, words, call.binary)
    const others = [...new Set([...rest, ...this.#prepared.keys()])].filter((node) => node !== first)
    const told = others.map((node) => this.send(node, words, false).catch(() => this.#prepared.delete(node)))
    this.#session.apply(call)
    await Promise.all(told)
    return reply
  }

  async close(): Promise<void> {
    await Promise.all([...this.#connections.values()].map((connection) => connection.close()))
  }
}
