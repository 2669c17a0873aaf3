import type { Connection, MessageHandler } from '../client/connection.js'
import { BY_NAME } from '../client/connection.js'
import type { Topic } from '../client/subscriptions.js'
import { connectionClosed, ReplyError } from '../errors.js'
import { ON_A_SERVER } from '../remote/home.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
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
  readonly #branchTo: (node: Node) => Promise<Connection>
  readonly #onMessage: MessageHandler
  readonly #connections = new Map<Node, Promise<Connection>>()
  readonly #interests = new Map<string, Interest>()
  /** Lasts while there is an interest. */
  #watch: { started: Promise<void> | undefined; stopping: AbortController } | undefined
  readonly #closing = new AbortController()
  readonly closing = this.#closing.signal

  constructor(topology: Topology, branchTo: (node: Node) => Promise<Connection>, onMessage: MessageHandler) {
    this.#topology = topology
    this.#branchTo = branchTo
    this.#onMessage = onMessage
    topology.watchers.add(this.#watcher)
  }

  /** It takes what client/subscriptions.ts sends: a verb and at most one name. */
  async send(_: number, [verb, name]: readonly Word[]): Promise<unknown> {
    if (this.closing.aborted) throw connectionClosed()
    if (verb === 'HELLO') return null
    const [, topic = '', leaves] = /^([ps]?)(un)?subscribe$/.exec(keyword(verb)) ?? []
    const key = `${topic} ${name}`
    const interest = this.#interests.get(key) ?? { topic: topic as Topic, name, joined: new Map() }
    if (leaves) {
      this.#interests.delete(key)
      if (this.#interests.size === 0) this.#stopWatch()
      return this.#move(interest, [])
    }
    this.#interests.set(key, interest)
    const place = async (): Promise<unknown> => this.#interests.get(key) === interest && this.#place(interest)
    return Promise.all([persevere(this.#topology, place), this.#watchForNodes()])
  }

  #watchForNodes(): Promise<void> | undefined {
    if (!this.#watch) {
      const stopping = new AbortController()
      const started = this.#topology.watchForNodes?.(this.#follow, stopping.signal)
      this.#watch = { started, stopping }
      started?.catch(() => stopping.signal.aborted || this.#stopWatch())
    }
    return this.#watch.started
  }

  #stopWatch(): void {
    this.#watch?.stopping.abort()
    this.#watch = undefined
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
      connection = this.#open(node)
      this.#connections.set(node, connection)
      connection.catch(() => this.#connections.delete(node))
    }
    return (await connection).send(BY_NAME, words, false)
  }

  async #open(node: Node): Promise<Connection> {
    const connection = (await this.#branchTo(node)).companion((message) => this.#hear(node, message))
    // If this fails, so does what follows it.
    Promise.resolve(connection.send(BY_NAME, ['HELLO', '3'], false)).catch(() => {})
    return connection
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

  /** A refusal concerns one interest, and is no reason to try again. */
  readonly #follow = (): Promise<unknown> =>
    Promise.all(
      [...this.#interests.values()].map((interest) =>
        this.#place(interest).catch((error: unknown) => error instanceof ReplyError || Promise.reject(error)),
      ),
    )

  /** What fails here is tried again at the next change. */
  readonly #watcher = (): void => void this.#follow().catch(() => {})

  async close(): Promise<void> {
    this.#closing.abort()
    this.#stopWatch()
    this.#topology.watchers.delete(this.#watcher)
    this.#interests.clear()
    await Promise.allSettled([...this.#connections.values()].map(async (opening) => (await opening).close()))
  }
}
