import { ConnectionState } from '../remote/connection-state.js'
import type { Word } from '../resp/words.js'
import type { Call } from '../session/call.js'
import { wholeCommand } from '../session/call.js'
import type { Session } from '../session/session.js'
import { BY_NAME } from '../table/spec.js'
import type { Node } from './topology.js'

/**
 * A routed transport's own session with each node. None takes a call until it has accepted the settings, or
 * the call would run in another database, or with the rights of another user.
 */
export class NodeSessions {
  readonly #open: (node: Node) => Session
  #state = new ConnectionState({ login: undefined, select: undefined }, false)
  readonly #sessions = new Map<Node, Session>()
  readonly #prepared = new Map<Node, Promise<Session>>()

  constructor(open: (node: Node) => Session) {
    this.#open = open
  }

  /** Takes over a login and a database, before the first call. */
  inherit(original: NodeSessions): void {
    this.#state = new ConnectionState(original.#state.identity, false)
  }

  /** Rejects if the node refuses a setting. The next call then tries again. */
  to(node: Node): Promise<Session> {
    let prepared = this.#prepared.get(node)
    if (!prepared) {
      prepared = this.#prepare(node)
      this.#prepared.set(node, prepared)
      prepared.catch(() => this.#prepared.delete(node))
    }
    return prepared
  }

  #sessionTo(node: Node): Session {
    const session = this.#sessions.get(node) ?? this.#open(node)
    this.#sessions.set(node, session)
    return session
  }

  async #prepare(node: Node): Promise<Session> {
    const session = this.#sessionTo(node)
    await Promise.all(this.#state.setup().map((words) => session.ask(words)))
    return session
  }

  readonly send = async (node: Node, words: readonly Word[], binary: boolean): Promise<unknown> =>
    (await this.to(node)).send(BY_NAME, words, binary)

  /** Gives a setting to these nodes and to all that are in use. The first decides whether it holds. */
  async set(call: Call, [first, ...rest]: readonly [Node, ...Node[]]): Promise<unknown> {
    const words = wholeCommand(call)
    // It may replace the very setting that is refused.
    await this.to(first).catch(() => {})
    const reply = await this.#sessionTo(first).send(BY_NAME, words, call.binary)
    const others = [...new Set([...rest, ...this.#prepared.keys()])].filter((node) => node !== first)
    const told = others.map((node) => this.send(node, words, false).catch(() => this.#prepared.delete(node)))
    this.#state.apply(call)
    await Promise.all(told)
    return reply
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map((session) => session.close()))
  }
}
