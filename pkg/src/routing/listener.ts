import type { Connection, MessageHandler, Word } from '../client/connection.js'
import { BY_NAME } from '../client/connection.js'
import type { Topic } from '../client/subscriptions.js'
import { ReplyError, StoreClosedError } from '../errors.js'
import { keyword } from '../remote/call.js'
import { ON_A_SERVER } from '../remote/remote-connection.js'
import { type Node, persevere, type Topology } from './topology.js'

/** A subscription, or MONITOR if it has no name. */
interface Interest {
  topic: Topic
  name: Word | undefined
  /** Each node's answer to it. */
  joined: Map<Node, Promise<unknown>>
}

export function notRouted(): never {
  throw new TypeError('This works on one store: call it on each shard, or on a node with cluster: false')
}

/** The connection of a client's subscriptions, which keeps each one at the nodes that its messages come from. */
export class Listener implements Connection {
  readonly synchronous = false
  readonly home = ON_A_SERVER
  readonly duplicate = notRouted
  readonly companion = notRouted
  readonly expose = notRouted
  readonly #topology: Topology
  readonly #open: (node: Node, onMessage: MessageHandler) => Connection
  readonly #onMessage: MessageHandler
  readonly #connections = new Map<Node, Connection>()
  readonly #interests = new Map<string, Interest>()
  #isClosed = false

  constructor(
    topology: Topology,
    open: (node: Node, onMessage: MessageHandler) => Connection,
    onMessage: MessageHandler,
  ) {
    this.#topology = topology
    this.#open = open
    this.#onMessage = onMessage
    topology.watchers.add(this.#follow)
  }

  /** It takes what client/subscriptions.ts sends: a verb and at most one name. */
  async send(_: number, [verb, name]: readonly Word[]): Promise<unknown> {
    if (this.#isClosed) throw new StoreClosedError('The connection is closed')
    if (verb === 'HELLO') return null
    const [, topic = '', leaves] = /^([ps]?)(un)?subscribe$/.exec(keyword(verb)) ?? []
    const key = `${topic} ${name}`
    const interest = this.#interests.get(key) ?? { topic: topic as Topic, name, joined: new Map() }
    if (leaves) {
      this.#interests.delete(key)
      return this.#move(interest, [])
    }
    this.#interests.set(key, interest)
    return persevere(
      this.#topology,
      async () => this.#interests.get(key) === interest && this.#place(interest),
    )
  }

  #place(interest: Interest): Promise<unknown> {
    const { topic, name } = interest
    const nodes = name === undefined ? this.#topology.primaries : this.#topology.sourcesOf(topic, name)
    if (nodes.length === 0) return Promise.reject(new ReplyError('CLUSTERDOWN Hash slot not served'))
    return this.#move(interest, nodes)
  }

  #move({ topic, name, joined }: Interest, nodes: readonly Node[]): Promise<unknown> {
    const leaving = [...joined.keys()].filter((node) => name !== undefined && !nodes.includes(node))
    const left = leaving.map((node) => {
      joined.delete(node)
      return this.#ask(node, [`${topic}unsubscribe`, name as Word]).catch(() => {})
    })
    for (const node of nodes.filter((node) => !joined.has(node))) {
      const answer = this.#ask(node, name === undefined ? ['MONITOR'] : [`${topic}subscribe`, name])
      joined.set(node, answer)
      answer.catch(() => joined.get(node) === answer && joined.delete(node))
    }
    return Promise.all(nodes.length > 0 ? joined.values() : left)
  }

  async #ask(node: Node, words: Word[]): Promise<unknown> {
    let connection = this.#connections.get(node)
    if (!connection) {
      const opened = this.#open(node, (message) => this.#hear(node, message))
      this.#connections.set(node, opened)
      connection = opened
      // If this fails, so does what follows it.
      Promise.resolve(opened.send(BY_NAME, ['HELLO', '3'], false)).catch(() => {})
    }
    return connection.send(BY_NAME, words, false)
  }

  #hear(node: Node, message: unknown): void {
    if (!Array.isArray(message) || keyword(message[0]) !== 'sunsubscribe') {
      this.#onMessage(message)
      return
    }
    // The channel's slot has left the node.
    const interest = this.#interests.get(`s ${message[1]}`)
    if (interest?.joined.delete(node)) this.send(BY_NAME, ['ssubscribe', message[1]]).catch(() => {})
  }

  /** What fails here is tried again at the next change. */
  readonly #follow = (): void => {
    for (const interest of this.#interests.values()) this.#place(interest).catch(() => {})
  }

  async close(): Promise<void> {
    this.#isClosed = true
    this.#topology.watchers.delete(this.#follow)
    this.#interests.clear()
    await Promise.all([...this.#connections.values()].map((connection) => connection.close()))
  }
}
