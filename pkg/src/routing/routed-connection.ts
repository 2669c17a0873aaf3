import { BY_NAME, type Connection, type MessageHandler, type Word } from '../client/connection.js'
import { ReplyError, StoreClosedError } from '../errors.js'
import { callOf, keepWords, keyword, lookUp, mayBlock, wholeCommand } from '../remote/call.js'
import { ON_A_SERVER } from '../remote/remote-connection.js'
import { encoder } from '../text.js'
import { type Command, describe } from './command.js'
import { crossSlot, Dispatcher, type Task } from './dispatcher.js'
import { goesEverywhere, mergedByKey, type Send, sendEverywhere, wordsPerKey } from './fan-out.js'
import { Listener, notRouted } from './listener.js'
import { NO_SLOT, type Node, type Topology } from './topology.js'
import { runTransaction, type Watch } from './transaction.js'

/** They would leave the nodes in different states, or go on with a part of the data. */
const UNROUTABLE = new Set(['reset', 'quit', 'swapdb', 'asking'])

const status = (text: string, binary: boolean): Word => (binary ? encoder.encode(text) : text)

/** A connection to many stores, with one of its own to each. */
export class RoutedConnection implements Connection {
  readonly synchronous = false
  readonly home = ON_A_SERVER
  readonly expose = notRouted
  readonly #topology: Topology
  readonly #dispatcher: Dispatcher
  /** Closing it closes the topology, and every duplicate. */
  readonly #root: RoutedConnection
  readonly #dependents = new Set<Connection>()
  readonly #connections = new Map<Node, Connection>()
  /** What each node's connection is told first, such as SELECT. */
  readonly #settings: Map<string, readonly Word[]>
  /** A transaction goes out whole, at EXEC, since only then is its node known. */
  #queued: Command[] | undefined
  #watch: Watch | undefined
  /** The last of the calls that wait their turn behind one that changes every node. */
  #turn: Promise<unknown> | undefined
  #closed: Promise<void> | undefined

  readonly #branch: (node: Node) => Connection
  /** For CLIENT TRACKING, which a node must know of before any command goes there. */
  #setsAll = false

  constructor(
    topology: Topology,
    original?: RoutedConnection,
    branch = (node: Node) => node.connection.duplicate(),
  ) {
    this.#branch = branch
    this.#topology = topology
    this.#dispatcher = new Dispatcher(topology)
    this.#root = original ? original.#root : this
    this.#settings = new Map(
      original && [...original.#settings].filter(([name]) => name === 'select' || name === 'auth'),
    )
    if (original) this.#root.#dependents.add(this)
  }

  #assertOpen(): void {
    if (this.#closed) throw new StoreClosedError('The connection is closed')
  }

  send(number: number, words: readonly Word[], binary: boolean): unknown {
    this.#assertOpen()
    const traits = lookUp(number, words)
    if (UNROUTABLE.has(traits.name)) notRouted()
    const call = callOf(traits, number === BY_NAME, words, binary)
    keepWords(call)
    const command = describe(traits.name, wholeCommand(call), binary)
    const { role } = call
    if (role === 'multi' || role === 'exec' || role === 'discard') return this.#transact(role, binary)
    if (this.#queued) {
      if (role === 'watch' || role === 'setting')
        throw new ReplyError(`ERR ${traits.name.toUpperCase()} inside MULTI is not allowed`)
      this.#queued.push(command)
      return status('QUEUED', binary)
    }
    const isEverywhere = goesEverywhere(command)
    const changesAll =
      role === 'setting' ||
      (isEverywhere &&
        role === 'write' &&
        !traits.name.startsWith('wait') &&
        command.merge !== 'one_succeeded')
    return this.#inTurn(changesAll || role === 'unwatch', () => {
      if (role === 'setting') return this.#set(command)
      if (role === 'watch') return this.#startWatch(command)
      if (role === 'unwatch') return this.#endWatch(this.#takeWatch()).then(() => status('OK', binary))
      if (isEverywhere) return sendEverywhere(this.#topology, this.#send, command)
      return this.#dispatcher.submit(this.#taskOf(command, mayBlock(traits, words)))
    })
  }

  /** One that is `alone` may have to be sent again, so no other call may be under way beside it. */
  #inTurn(alone: boolean, start: () => Promise<unknown>): Promise<unknown> {
    if (!alone && !this.#turn) return start()
    return new Promise((resolve, reject) => {
      const turn = (this.#turn ?? Promise.resolve())
        .then(async () => {
          if (alone) await this.#dispatcher.idle()
          const outcome = start().then(resolve, reject)
          if (alone) await outcome
        })
        .catch(reject)
        .then(() => {
          if (this.#turn === turn) this.#turn = undefined
        })
      this.#turn = turn
    })
  }

  #connectionTo(node: Node): Connection {
    let connection = this.#connections.get(node)
    if (!connection) {
      connection = this.#branch(node)
      this.#connections.set(node, connection)
      // Another node has accepted them, and a failure here shows in the call that follows.
      for (const words of this.#settings.values()) this.#send(node, words, false).catch(() => {})
    }
    return connection
  }

  readonly #send: Send = async (node, words, binary) => this.#connectionTo(node).send(BY_NAME, words, binary)

  #ask(node: Node): void {
    this.#send(node, ['ASKING'], false).catch(() => {})
  }

  #slotsOf({ words, places, channels, patterns }: Command): number[] {
    const slots = places.map((at) => this.#topology.slotOf(words[at] as Word, channels === true))
    if (patterns.some((pattern) => this.#topology.strays?.(pattern, slots[0] as number))) throw crossSlot()
    return slots
  }

  #taskOf(command: Command, blocks: boolean, slots = this.#slotsOf(command)): Task {
    const { words, places, binary } = command
    const width = wordsPerKey(command)
    const divide: Task['divide'] = (groups) => ({
      parts: groups.map((indexes) => {
        const own = indexes.flatMap((index) =>
          words.slice(places[index], Number(places[index]) + Number(width)),
        )
        const part = describe(command.name, [command.name, ...own], binary)
        return this.#taskOf(
          part,
          false,
          indexes.map((index) => slots[index] as number),
        )
      }),
      merge: (replies) => mergedByKey(command, groups, replies),
    })
    return {
      slots: slots.length > 0 ? slots : [NO_SLOT],
      blocks,
      run: (node, isAsked) => {
        if (!isAsked) return this.#send(node, words, binary)
        // A blocking call leaves its connection, and so would leave ASKING behind. It waits for the slot instead.
        if (blocks) return Promise.reject(new ReplyError('TRYAGAIN The slot is being moved'))
        this.#ask(node)
        return this.#send(node, words, binary)
      },
      divide: width ? divide : undefined,
    }
  }

  async #set({ words, binary, name: verb }: Command): Promise<unknown> {
    const eager = this.#setsAll ? this.#topology.primaries : [this.#topology.ownerOf(NO_SLOT) as Node]
    const nodes = new Set([...eager, ...this.#connections.keys()])
    const [first, ...others] = [...nodes].map((node) => this.#send(node, words, binary))
    const settled = Promise.allSettled(others)
    const reply = await first
    await settled
    const detail =
      verb === 'client' ? words.slice(1, keyword(words[1]) === 'setinfo' ? 3 : 2).map(keyword) : []
    if (verb !== 'hello' || words.length > 1) this.#settings.set([verb, ...detail].join(' '), words)
    return reply
  }

  #startWatch(command: Command): Promise<unknown> {
    const task = this.#taskOf(command, false)
    this.#watch ??= { slots: [], nodes: new Set() }
    const watch = this.#watch
    return this.#dispatcher.submit({
      ...task,
      async run(node, isAsked) {
        const reply = await task.run(node, isAsked)
        watch.nodes.add(node)
        watch.slots.push(...task.slots)
        return reply
      },
    })
  }

  #takeWatch(): Watch | undefined {
    const watch = this.#watch
    this.#watch = undefined
    return watch
  }

  async #endWatch(watch: Watch | undefined): Promise<void> {
    await Promise.allSettled([...(watch?.nodes ?? [])].map((node) => this.#send(node, ['UNWATCH'], false)))
  }

  #transact(role: 'multi' | 'exec' | 'discard', binary: boolean): unknown {
    const queued = this.#queued
    if (role === 'multi') {
      if (queued) throw new ReplyError('ERR MULTI calls can not be nested')
      this.#queued = []
      return status('OK', binary)
    }
    if (!queued) throw new ReplyError(`ERR ${role.toUpperCase()} without MULTI`)
    this.#queued = undefined
    // After a WATCH it runs alone, so that the nodes of that are known, and a later WATCH is not ended with it.
    return this.#inTurn(this.#watch !== undefined || this.#turn !== undefined, async () => {
      const watch = this.#takeWatch()
      try {
        return role === 'exec' ? await this.#exec(queued, watch, binary) : status('OK', binary)
      } finally {
        await this.#endWatch(watch)
      }
    })
  }

  #exec(queued: Command[], watch: Watch | undefined, binary: boolean): Promise<unknown> {
    const topology = this.#topology
    if (topology.primaries.length > 1 && queued.some((it) => it.name !== 'ping' && goesEverywhere(it)))
      throw crossSlot()
    const slots = [...queued.flatMap((command) => this.#slotsOf(command)), ...(watch?.slots ?? [])]
    let isRepeat = false
    return this.#dispatcher.submit({
      slots: slots.length > 0 ? slots : [NO_SLOT],
      run: async (node, isAsked) => {
        // A watch ends with a refused EXEC, and does not follow a key that moves.
        if (watch && (isRepeat || [...watch.nodes].some((watcher) => watcher !== node))) return null
        isRepeat = true
        if (isAsked) this.#ask(node)
        const commands = queued.map(({ words }) => words)
        const send = (words: readonly Word[], asBytes: boolean) => this.#send(node, words, asBytes)
        return runTransaction(send, commands, binary, (error) => topology.advise(error) !== undefined)
      },
    })
  }

  duplicate(): Connection {
    this.#assertOpen()
    return new RoutedConnection(this.#topology, this)
  }

  companion(onMessage?: MessageHandler, onEnd?: () => void): Connection {
    this.#assertOpen()
    if (onEnd) return this.#tracking(onMessage, onEnd)
    const open = (node: Node, hear: MessageHandler): Connection => this.#connectionTo(node).companion(hear)
    const listener = new Listener(this.#topology, open, onMessage ?? notRouted())
    this.#dependents.add(listener)
    return listener
  }

  /** For live queries. It ends when a node's connection does, or keys may have changed their node. */
  #tracking(onMessage: MessageHandler | undefined, onEnd: () => void): Connection {
    const { edition, watchers } = this.#topology
    const end = (): void => {
      if (watchers.delete(watcher)) onEnd()
    }
    const watcher = (): void => {
      if (this.#topology.edition !== edition) end()
    }
    watchers.add(watcher)
    const tracking = new RoutedConnection(this.#topology, this, (node) =>
      node.connection.companion(onMessage, end),
    )
    tracking.#setsAll = true
    this.#dependents.add(tracking)
    return tracking
  }

  close(): Promise<void> {
    this.#closed ??= this.#close()
    return this.#closed
  }

  async #close(): Promise<void> {
    await this.#turn
    await this.#dispatcher.idle()
    this.#root.#dependents.delete(this)
    await Promise.all([...this.#dependents].map((dependent) => dependent.close()))
    await Promise.all([...this.#connections.values()].map((connection) => connection.close()))
    if (this.#root === this) await this.#topology.close()
  }
}
