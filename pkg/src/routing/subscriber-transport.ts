import { ReplyError } from '../errors.js'
import type { MessageHandler } from '../resp/reply-queue.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import type { Call } from '../session/call.js'
import { wholeCommand } from '../session/call.js'
import type { Session } from '../session/session.js'
import type { CallTransport } from '../session/transport.js'
import type { Topic } from '../table/spec.js'
import type { Node, Topology } from './topology.js'
import { withRetries } from './topology.js'

/** A subscription, or MONITOR if it has no name. */
interface Subscription {
  topic: Topic
  name: Word | undefined
  /** Each node's answer to it. */
  joined: Map<Node, Promise<unknown>>
}

export function notRouted(): never {
  throw new TypeError('This works on one store: call it on each shard, or on a node with cluster: false')
}

/** The transport of a client's subscriptions, which keeps each one at the nodes that its messages come from. */
export class SubscriberTransport implements CallTransport {
  readonly duplicate = notRouted
  readonly companion = notRouted
  readonly #topology: Topology
  readonly #sessionTo: (node: Node) => Promise<Session>
  readonly #onMessage: MessageHandler
  readonly #connections = new Map<Node, Promise<Session>>()
  readonly #subscriptions = new Map<string, Subscription>()
  /** Lasts while there is a subscription. */
  #watch: { started: Promise<void> | undefined; stopping: AbortController } | undefined

  constructor(topology: Topology, sessionTo: (node: Node) => Promise<Session>, onMessage: MessageHandler) {
    this.#topology = topology
    this.#sessionTo = sessionTo
    this.#onMessage = onMessage
    topology.watchers.add(this.#watcher)
  }

  /** It takes what client/subscriptions.ts sends: a verb and at most one name. */
  send(call: Call): void {
    const { role, spec, resolve, reject } = call
    const topic = (role === 'setting' ? '' : spec.name.replace(/(un)?subscribe$/, '')) as Topic
    // Each node's connection is given the protocol as it is made.
    if (spec.sets === 'protocol') resolve(null)
    else this.#change(topic, wholeCommand(call)[1], role === 'unsubscribe').then(resolve, reject)
  }

  async #change(topic: Topic, name: Word | undefined, leaves: boolean): Promise<unknown> {
    const key = `${topic} ${name}`
    const subscription = this.#subscriptions.get(key) ?? { topic, name, joined: new Map() }
    if (leaves) {
      this.#subscriptions.delete(key)
      if (this.#subscriptions.size === 0) this.#stopWatch()
      return this.#move(subscription, [])
    }
    this.#subscriptions.set(key, subscription)
    const place = async (): Promise<unknown> =>
      this.#subscriptions.get(key) === subscription && this.#place(subscription)
    return Promise.all([withRetries(this.#topology, place), this.#watchForNodes()])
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

  #place(subscription: Subscription): Promise<unknown> {
    const { topic, name } = subscription
    const nodes = name === undefined ? this.#topology.primaries : this.#topology.sourcesOf(topic, name)
    if (nodes.length === 0) return Promise.reject(new ReplyError('CLUSTERDOWN Hash slot not served'))
    return this.#move(subscription, nodes)
  }

  #move({ topic, name, joined }: Subscription, nodes: readonly Node[]): Promise<unknown> {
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
    return (await connection).ask(words)
  }

  async #open(node: Node): Promise<Session> {
    const connection = (await this.#sessionTo(node)).companion((message) => this.#hear(node, message))
    // If this fails, so does what follows it.
    connection.ask(['HELLO', '3']).catch(() => {})
    return connection
  }

  #hear(node: Node, message: unknown): void {
    if (!Array.isArray(message) || keyword(message[0]) !== 'sunsubscribe') {
      this.#onMessage(message)
      return
    }
    // The channel's slot has left the node.
    const subscription = this.#subscriptions.get(`s ${message[1]}`)
    if (subscription?.joined.delete(node)) this.#change('s', message[1], false).catch(() => {})
  }

  /** A refusal concerns one subscription, and is no reason to try again. */
  readonly #follow = (): Promise<unknown> =>
    Promise.all(
      [...this.#subscriptions.values()].map((subscription) =>
        this.#place(subscription).catch(
          (error: unknown) => error instanceof ReplyError || Promise.reject(error),
        ),
      ),
    )

  /** What fails here is tried again at the next change. */
  readonly #watcher = (): void => void this.#follow().catch(() => {})

  async close(): Promise<void> {
    this.#stopWatch()
    this.#topology.watchers.delete(this.#watcher)
    this.#subscriptions.clear()
    await Promise.allSettled([...this.#connections.values()].map(async (opening) => (await opening).close()))
  }
}
