import { ReplyError } from '../errors.js'
import { assertPaired } from '../remote/remote-transport.js'
import type { MessageHandler } from '../resp/reply-queue.js'
import type { Word } from '../resp/words.js'
import { copyWords, keyword } from '../resp/words.js'
import type { Call, Transaction } from '../session/call.js'
import { statusReply, wholeCommand } from '../session/call.js'
import type { CallTransport, EndHandler } from '../session/transport.js'
import { mayBlock } from '../table/spec.js'
import { type Command, describe } from './command.js'
import type { Task } from './dispatcher.js'
import { crossSlot, Dispatcher } from './dispatcher.js'
import { goesEverywhere, isProbe, mergedByKey, sendEverywhere, wordsPerKey } from './fan-out.js'
import { NodeSessions } from './node-sessions.js'
import { notRouted, SubscriberTransport } from './subscriber-transport.js'
import type { Node, Topology } from './topology.js'
import { NO_SLOT } from './topology.js'
import { runTransaction, type Watch } from './transaction.js'

/** Throws for a command that would leave the nodes in different states, or go on with a part of the data. */
function commandOf(call: Call): Command {
  const command = describe(copyWords(wholeCommand(call)), call.binary)
  if (command.spread === 'none') notRouted()
  assertPaired(call)
  return command
}

const keysOf = ({ words, places }: Command): Word[] => places.map((at) => words[at] as Word)

/** A connection to many stores, with one of its own to each. */
export class RoutedTransport implements CallTransport {
  readonly #topology: Topology
  readonly #dispatcher: Dispatcher
  /** Closing it closes the topology. */
  readonly #isRoot: boolean
  readonly #sessions: NodeSessions
  #watch: Watch | undefined
  /** The last of the calls that wait their turn behind one that changes every node. */
  #turn: Promise<unknown> | undefined
  /** For CLIENT TRACKING, which a node must know of before any command goes there. */
  #setsAll = false

  constructor(
    topology: Topology,
    original?: RoutedTransport,
    branch = (node: Node) => node.session.duplicate(),
  ) {
    this.#topology = topology
    this.#dispatcher = new Dispatcher(topology)
    this.#isRoot = original === undefined
    this.#sessions = new NodeSessions(branch)
    if (!original) return
    // A SELECT or an AUTH that is still under way counts too.
    const inherited = original.#inTurn(false, async () => this.#sessions.inherit(original.#sessions))
    if (original.#turn) this.#inTurn(true, () => inherited)
  }

  /** A transaction goes out whole, at EXEC, since only then is its node known. */
  queue(call: Call): void {
    commandOf(call)
    if (call.role === 'watch' || call.role === 'setting')
      throw new ReplyError(`ERR ${keyword(wholeCommand(call)[0]).toUpperCase()} inside MULTI is not allowed`)
  }

  send(call: Call): void {
    const outcome = call.transaction ? this.#endTransaction(call, call.transaction) : this.#route(call)
    outcome.then(call.resolve, call.reject)
  }

  #route(call: Call): Promise<unknown> {
    const command = commandOf(call)
    const { role, spec } = call
    const isEverywhere = goesEverywhere(command)
    // SCRIPT KILL and its like must not wait for the script that they are to end.
    const keepsOrder = isEverywhere && command.merge !== 'one_succeeded'
    const changesAll = role === 'setting' || (keepsOrder && role === 'write' && !command.waits)
    if (role === 'setting') call.words = copyWords(call.words)
    // It does not pass through the dispatcher, so it would overtake what waits there.
    const mustWait = keepsOrder && (this.#dispatcher.isBehind || this.#turn !== undefined)
    return this.#inTurn(changesAll || mustWait || role === 'unwatch', () => {
      if (role === 'setting') return this.#set(call)
      if (role === 'watch') return this.#startWatch(command)
      if (role === 'unwatch') return this.#endWatch(this.#takeWatch()).then(() => statusReply('OK', call))
      if (isEverywhere) return sendEverywhere(this.#topology, this.#sessions.send, command)
      return this.#dispatcher.submit(this.#taskOf(command, mayBlock(spec, command.words)))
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
    this.#sessions.send(node, ['ASKING'], false).catch(() => {})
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
        const part = describe([command.name, ...own], binary)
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
      keys: keysOf(command),
      blocks,
      run: (node, isAsked) => {
        if (!isAsked) return this.#sessions.send(node, words, binary)
        // A blocking call leaves its connection, and so would leave ASKING behind. It waits for the slot instead.
        if (blocks) return Promise.reject(new ReplyError('TRYAGAIN The slot is being moved'))
        this.#ask(node)
        return this.#sessions.send(node, words, binary)
      },
      divide: width ? divide : undefined,
    }
  }

  #set(call: Call): Promise<unknown> {
    const first = this.#topology.ownerOf(NO_SLOT) as Node
    return this.#sessions.set(call, [first, ...(this.#setsAll ? this.#topology.primaries : [])])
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
      [...(watch?.nodes ?? [])].map((node) => this.#sessions.send(node, ['UNWATCH'], false)),
    )
  }

  #endTransaction(call: Call, { queued }: Transaction): Promise<unknown> {
    // After a WATCH it runs alone, so that the nodes of that are known, and a later WATCH is not ended with it.
    return this.#inTurn(this.#watch !== undefined || this.#turn !== undefined, async () => {
      const watch = this.#takeWatch()
      try {
        return call.role === 'exec'
          ? await this.#exec(queued.map(commandOf), watch, call.binary)
          : statusReply('OK', call)
      } finally {
        await this.#endWatch(watch)
      }
    })
  }

  #exec(queued: Command[], watch: Watch | undefined, binary: boolean): Promise<unknown> {
    const topology = this.#topology
    if (topology.primaries.length > 1 && queued.some((it) => goesEverywhere(it) && !isProbe(it)))
      throw crossSlot()
    const slots = [...queued.flatMap((command) => this.#slotsOf(command)), ...(watch?.slots ?? [])]
    let isRepeat = false
    return this.#dispatcher.submit({
      slots: slots.length > 0 ? slots : [NO_SLOT],
      keys: queued.flatMap(keysOf),
      run: async (node, isAsked) => {
        // A watch ends with a refused EXEC, and does not follow a key that moves.
        if (watch && (isRepeat || [...watch.nodes].some((watcher) => watcher !== node))) return null
        isRepeat = true
        if (isAsked) this.#ask(node)
        const commands = queued.map(({ words }) => words)
        const send = (words: readonly Word[], asBytes: boolean) => this.#sessions.send(node, words, asBytes)
        return runTransaction(send, commands, binary, (error) => topology.redirectFor(error) !== undefined)
      },
    })
  }

  duplicate(): RoutedTransport {
    return new RoutedTransport(this.#topology, this)
  }

  companion(onMessage?: MessageHandler, onEnd?: EndHandler): CallTransport {
    if (onEnd) return this.#tracking(onMessage, onEnd)
    const sessionTo = (node: Node) => this.#inTurn(false, () => this.#sessions.to(node))
    return new SubscriberTransport(this.#topology, sessionTo, onMessage ?? notRouted())
  }

  /** For live queries. It ends when a node's connection does, or keys may have changed their node. */
  #tracking(onMessage: MessageHandler | undefined, onEnd: EndHandler): CallTransport {
    const { layoutVersion, watchers } = this.#topology
    const end: EndHandler = (isPlanned) => {
      if (watchers.delete(watcher)) onEnd(isPlanned)
    }
    const watcher = (): void => {
      if (this.#topology.layoutVersion !== layoutVersion) end(true)
    }
    watchers.add(watcher)
    const tracking = new RoutedTransport(this.#topology, this, (node) =>
      node.session.companion(onMessage, end),
    )
    tracking.#setsAll = true
    return tracking
  }

  async close(closeDependents: () => Promise<unknown>): Promise<void> {
    await this.#turn
    await this.#dispatcher.idle()
    await closeDependents()
    await this.#sessions.close()
    if (this.#isRoot) await this.#topology.close()
  }
}
