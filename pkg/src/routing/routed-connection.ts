import type { Connection, MessageHandler } from '../client/connection.js'
import { BY_NAME } from '../client/connection.js'
import { connectionClosed, ReplyError } from '../errors.js'
import { type Call, callOf, keepWords, lookUp, mayBlock, wholeCommand } from '../remote/call.js'
import { ON_A_SERVER } from '../remote/home.js'
import type { Word } from '../resp/words.js'
import { encoder } from '../text.js'
import { Branches } from './branches.js'
import { type Command, describe } from './command.js'
import { crossSlot, Dispatcher, type Task } from './dispatcher.js'
import { goesEverywhere, mergedByKey, sendEverywhere, wordsPerKey } from './fan-out.js'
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
  readonly #original: RoutedConnection | undefined
  readonly #dependents = new Set<Connection>()
  readonly #branches: Branches
  /** A transaction goes out whole, at EXEC, since only then is its node known. */
  #queued: Command[] | undefined
  #watch: Watch | undefined
  /** The last of the calls that wait their turn behind one that changes every node. */
  #turn: Promise<unknown> | undefined
  #closed: Promise<void> | undefined
  /** For CLIENT TRACKING, which a node must know of before any command goes there. */
  #setsAll = false

  constructor(
    topology: Topology,
    original?: RoutedConnection,
    branch = (node: Node) => node.connection.duplicate(),
  ) {
    this.#topology = topology
    this.#dispatcher = new Dispatcher(topology)
    this.#root = original ? original.#root : this
    this.#original = original
    this.#branches = new Branches(branch)
    if (!original) return
    this.#root.#dependents.add(this)
    // A SELECT or an AUTH that is still under way counts too.
    const inherited = original.#inTurn(false, async () => this.#branches.inherit(original.#branches))
    if (original.#turn) this.#inTurn(true, () => inherited)
  }

  #assertOpen(): void {
    if (this.#closed) throw connectionClosed()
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
      if (role === 'setting') return this.#set(call)
      if (role === 'watch') return this.#startWatch(command)
      if (role === 'unwatch') return this.#endWatch(this.#takeWatch()).then(() => status('OK', binary))
      if (isEverywhere) return sendEverywhere(this.#topology, this.#branches.send, command)
      return this.#dispatcher.submit(this.#taskOf(command, mayBlock(traits, words)))
    })
  }

  /** One that is `alone` may have to be sent again, so no other call may be under way beside it. */
  #inTurn<T>(alone: boolean, start: () => Promise<T>): Promise<T> {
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

  #ask(node: Node): void {
    this.#branches.send(node, ['ASKING'], false).catch(() => {})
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
        if (!isAsked) return this.#branches.send(node, words, binary)
        // A blocking call leaves its connection, and so would leave ASKING behind. It waits for the slot instead.
        if (blocks) return Promise.reject(new ReplyError('TRYAGAIN The slot is being moved'))
        this.#ask(node)
        return this.#branches.send(node, words, binary)
      },
      divide: width ? divide : undefined,
    }
  }

  #set(call: Call): Promise<unknown> {
    const first = this.#topology.ownerOf(NO_SLOT) as Node
    return this.#branches.set(call, [first, ...(this.#setsAll ? this.#topology.primaries : [])])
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
    await Promise.allSettled(
      [...(watch?.nodes ?? [])].map((node) => this.#branches.send(node, ['UNWATCH'], false)),
    )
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
        const send = (words: readonly Word[], asBytes: boolean) => this.#branches.send(node, words, asBytes)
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
    const branchTo = (node: Node) => this.#inTurn(false, () => this.#branches.to(node))
    const listener = new Listener(this.#topology, branchTo, onMessage ?? notRouted())
    this.#dependents.add(listener)
    listener.closing.addEventListener('abort', () => this.#dependents.delete(listener))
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
    for (const owner of [this.#root, this.#original]) if (owner) owner.#dependents.delete(this)
    await Promise.all([...this.#dependents].map((dependent) => dependent.close()))
    await this.#branches.close()
    if (this.#root === this) await this.#topology.close()
  }
}
