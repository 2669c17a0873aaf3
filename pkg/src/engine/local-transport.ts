import type { ExposeOptions, Minium, Stop } from '../api.js'
import { connectionClosed, ReplyError } from '../errors.js'
import type { MessageHandler, Waiter } from '../resp/reply-queue.js'
import { ReplyQueue } from '../resp/reply-queue.js'
import { ReplyReader, readReply } from '../resp/reply-reader.js'
import type { Word } from '../resp/words.js'
import { copyWords } from '../resp/words.js'
import type { DirectTransport, Serving, StorageInfo } from '../session/transport.js'
import { changesIdentity, specOf } from '../table/spec.js'
import { faultOf, settleOrFail } from './faults.js'
import { DETACHED, HANDLE_SHIFT, HAS_OUTPUT, HAS_SEVERAL, HAS_WORK, POSTPONED } from './instance.js'
import { TOO_LARGE } from './mailbox.js'
import type { Networking } from './outgoing.js'
import type { Engine, Peer, Store } from './store.js'

/** What all connections to one store have in common. */
export interface StoreTraits {
  storage: StorageInfo
  networking: Networking
  synchronous: boolean
  openEmpty(): Promise<Minium>
  /** The instance is a tab's member, and the engine may be elsewhere. */
  isShared?: boolean
}

interface ConnectionOptions {
  /** Closing the connection closes its whole family, and the store unless another `open` shares that. */
  ownsStore?: boolean
  /** The connection that `open` returned, and all that were made from it. */
  family?: Set<LocalTransport> | undefined
  onMessage?: MessageHandler | undefined
  onEnd?: (() => void) | undefined
}

/** Something that waits its turn behind a postponed call. */
interface Step {
  run(): void
  fail(reason: Error): void
}

/**
 * A connection to an instance in this thread.
 *
 * The engine may postpone a call: under CLIENT PAUSE, behind a script, or while the command's code loads. Whatever
 * follows that call then waits here, in the backlog, until it has run. The engine would keep later commands in order
 * too, but it could not move one that blocks to a connection of its own, nor make a companion wait.
 */
export class LocalTransport implements DirectTransport, Peer {
  readonly synchronous: boolean
  readonly storage: StorageInfo
  readonly #traits: StoreTraits
  readonly #store: Store
  readonly #options: ConnectionOptions
  readonly #replies: ReplyQueue
  #id = -1
  /** It is open and has no backlog. This is all that a call has to check. */
  #isReady = false
  #backlog: Step[] | undefined = []
  #isPostponed = false
  /** A call that has yet to run may change the user or the database. */
  #isIdentityDue = false
  /** The connections of its blocked calls. */
  readonly #blocked = new Set<LocalTransport>()
  #closedBecause: Error | undefined
  #onEnded!: (reason: Error) => void
  readonly ended = new Promise<Error>((resolve) => {
    this.#onEnded = resolve
  })
  #hasEnded = false

  /** The connection that `open` returns. */
  static owning(store: Store, traits: StoreTraits): LocalTransport {
    const family = new Set<LocalTransport>()
    const transport = new LocalTransport(store, traits, { ownsStore: true, family })
    transport.#open(({ exports }) => exports.connect_local())
    store.holders.add(family)
    return transport
  }

  private constructor(store: Store, traits: StoreTraits, options: ConnectionOptions) {
    this.synchronous = traits.synchronous
    this.storage = traits.storage
    this.#traits = traits
    this.#store = store
    this.#options = options
    const { onMessage, family } = options
    family?.add(this)
    this.#replies = new ReplyQueue({ onReply: settleOrFail, onMessage, onStray: onMessage })
  }

  #open(connect: (engine: Engine) => number): void {
    this.#id = this.#store.attach(this, connect)
    this.#runBacklog()
  }

  /** With `isItsTurn` it passes the backlog. This is one function because V8 inlines only so many into a caller's loop. */
  call(
    command: number,
    words: readonly Word[],
    binary: boolean,
    atOnce: boolean,
    isItsTurn = false,
  ): unknown {
    if (!this.#isReady && !isItsTurn) return this.#callLater(command, words, binary, atOnce)
    const { exports, mailbox } = this.#store.engine
    let status = TOO_LARGE
    try {
      const length = mailbox.writeWords(words)
      if (length !== TOO_LARGE) status = exports.call(this.#id, command, length, Number(atOnce))
    } catch (error) {
      throw this.#store.crash(error)
    }
    if (status === TOO_LARGE) throw new RangeError('The arguments are too large for the store')
    if (status & HAS_WORK) this.#store.schedulePump()
    if (!(status & HAS_OUTPUT)) return this.#indirectReply(status, command, words, binary)
    try {
      return readReply(mailbox.memory, mailbox.outputStart, mailbox.outputEnd, binary)
    } catch (error) {
      throw faultOf(error) ?? error
    }
  }

  #indirectReply(status: number, command: number, words: readonly Word[], binary: boolean): unknown {
    // In a Worker, the timer that this reply waits for may have died with another request.
    if (this.synchronous && !(status & HAS_WORK)) this.#store.schedulePump()
    if (status & POSTPONED) {
      this.#isIdentityDue ||= changesIdentity(specOf(command, words))
      this.#startBacklog()
    }
    if (!(status & HAS_SEVERAL)) {
      const replies = status & DETACHED ? this.#detach(status) : this.#replies
      return new Promise((resolve, reject) => replies.add({ resolve, reject, binary, next: undefined }))
    }
    const { mailbox } = this.#store.engine
    let reply: unknown
    const keep = (outcome: unknown): void => {
      reply = outcome
    }
    this.#replies.add({ resolve: keep, reject: keep, binary, next: undefined })
    this.receive(mailbox.memory, mailbox.outputStart, mailbox.outputEnd)
    if (reply instanceof Error) throw reply
    return reply
  }

  /** Takes on the connection to which the engine has moved a blocked call, and gives its queue. */
  #detach(status: number): ReplyQueue {
    const blocked: LocalTransport = new LocalTransport(this.#store, this.#traits, {
      onEnd: () => this.#blocked.delete(blocked),
    })
    blocked.#open(() => status >>> HANDLE_SHIFT)
    this.#blocked.add(blocked)
    return blocked.#replies
  }

  #callLater(command: number, words: readonly Word[], binary: boolean, atOnce: boolean): unknown {
    if (this.#closedBecause) throw this.#closedBecause
    if (atOnce && this.#id !== -1) {
      this.#hurryBacklog()
      // The engine refuses it if an earlier call is still postponed.
      return this.call(command, words, binary, true, true)
    }
    if (atOnce) throw new ReplyError('ERR this call would have to wait for an earlier one: await it')
    const kept = copyWords(words)
    this.#isIdentityDue ||= changesIdentity(specOf(command, words))
    return new Promise((resolve, fail) => {
      this.#backlog?.push({ run: () => resolve(this.call(command, kept, binary, false, true)), fail })
    })
  }

  #startBacklog(): void {
    this.#isReady = false
    this.#isPostponed = true
    this.#backlog ??= []
    this.#store.postponed.add(this)
  }

  /** The store calls this after each round of work, for as long as there is a backlog. */
  poll({ exports }: Engine): void {
    if (!this.#isPostponed) return
    const status = exports.poll_call(this.#id)
    if (status & POSTPONED) return
    this.#isPostponed = false
    if (status & DETACHED) {
      const waiters = this.#replies.takeAll()
      this.#detach(status).add(waiters.pop() as Waiter)
      for (const waiter of waiters) this.#replies.add(waiter)
    }
    // Not in the middle of that round.
    Promise.resolve().then(() => this.#runBacklog())
  }

  /** Goes on until a call is postponed again, or with `toEnd` in any case. */
  #runBacklog(toEnd = false): void {
    const backlog = this.#backlog
    if (!backlog) return
    let done = 0
    while (done < backlog.length && (toEnd || !this.#isPostponed)) {
      const step = backlog[done++] as Step
      try {
        step.run()
      } catch (error) {
        step.fail(error as Error)
      }
    }
    backlog.splice(0, done)
    if (this.#isPostponed) return
    this.#store.postponed.delete(this)
    this.#backlog = undefined
    this.#isIdentityDue = false
    this.#isReady = !this.#closedBecause
  }

  /** Runs as much of the backlog as can be made to run now. The rest stays here, where a blocking call holds up no other. */
  #hurryBacklog(): void {
    const { engine } = this.#store
    while (this.#backlog) {
      try {
        if (this.#isPostponed) engine.exports.hurry_call(this.#id)
        this.poll(engine)
      } catch (error) {
        throw this.#store.crash(error)
      }
      if (this.#isPostponed) return
      this.#runBacklog()
    }
  }

  /** Hands the whole backlog to the engine, when the store closes. */
  flush(): void {
    this.#runBacklog(true)
  }

  receive(memory: Uint8Array, start: number, end: number): void {
    this.#replies.read(new ReplyReader(memory, start, end))
  }

  hangUp(reason: Error): void {
    this.#stopTakingCalls(reason)
    this.#hasEnded = true
    this.#store.postponed.delete(this)
    for (const waiter of this.#replies.takeAll()) waiter.reject(reason)
    for (const step of this.#backlog?.splice(0) ?? []) step.fail(reason)
    this.#backlog = undefined
    const { family, onEnd } = this.#options
    if (family?.delete(this) && family.size === 0) this.#store.holders.delete(family)
    onEnd?.()
    this.#onEnded(reason)
    // Deferred, because the store may be in the middle of delivering.
    queueMicrotask(() => {
      for (const blocked of this.#blocked) blocked.#drop(reason)
      // After QUIT on the last connection, nothing can reach the store. A later close() reports any failure.
      if (this.#store.connections === 0) this.#store.close().catch(() => {})
    })
  }

  #stopTakingCalls(reason: Error): void {
    this.#closedBecause ??= reason
    this.#isReady = false
  }

  /** It waits only if it must, since its purpose may be to end what holds this connection up. */
  duplicate(): LocalTransport {
    return this.#branch({}, this.#isIdentityDue || this.#id === -1)
  }

  companion(onMessage?: MessageHandler, onEnd?: () => void): LocalTransport {
    const companion = this.#branch({ onMessage, onEnd }, true)
    // A member cannot tell whether the leader has postponed a call, so here the companion waits for the replies.
    if (this.#traits.isShared && !this.#replies.isEmpty) companion.#waitFor(this.#answered())
    return companion
  }

  #waitFor(event: Promise<unknown>): void {
    this.#isReady = false
    this.#backlog = []
    this.#store.postponed.add(this)
    event.then(() => this.#runBacklog())
  }

  /** Resolves once the calls so far have their outcomes, but for those that are blocked. */
  #answered(): Promise<unknown> {
    return new Promise((done) =>
      this.#replies.add({ resolve: done, reject: done, binary: false, isBarrier: true, next: undefined }),
    )
  }

  #branch(options: ConnectionOptions, waitsItsTurn: boolean): LocalTransport {
    if (this.#closedBecause) throw this.#closedBecause
    const branch = new LocalTransport(this.#store, this.#traits, { ...options, family: this.#options.family })
    const run = (): void => branch.#open(({ exports }) => exports.duplicate(this.#id))
    if (waitsItsTurn && this.#backlog) this.#backlog.push({ run, fail: (reason) => branch.hangUp(reason) })
    else run()
    return branch
  }

  get serving(): Serving {
    const store = this.#store
    const acceptor: Serving['acceptor'] = async () => {
      const { acceptWire } = await this.#traits.networking.loadNetwork()
      return (wire) => acceptWire(store, wire)
    }
    return { isOpen: () => store.accepting, acceptor, ended: store.ended }
  }

  openEmpty(): Promise<Minium> {
    return this.#traits.openEmpty()
  }

  async expose(url: string, options: ExposeOptions): Promise<Stop> {
    if (this.#closedBecause) throw this.#closedBecause
    const { networking } = this.#traits
    const { expose } = await networking.loadNetwork()
    return expose(this.#store, networking.dial, url, options)
  }

  async close(closeDependents: () => Promise<unknown>): Promise<void> {
    const { ownsStore, family } = this.#options
    if (!ownsStore || !family) {
      await this.#finish()
      await closeDependents()
      return
    }
    this.#store.holders.delete(family)
    if (this.#store.holders.size === 0) return this.#store.close()
    await Promise.all([...family].map((it) => it.#finish()))
  }

  /** Ends this connection alone, after its calls. */
  async #finish(): Promise<void> {
    const reason = connectionClosed()
    this.#stopTakingCalls(reason)
    const backlog = this.#backlog
    if (backlog)
      await new Promise<unknown>((done) => backlog.push({ run: () => done(undefined), fail: done }))
    if (this.#traits.isShared) {
      // The member ends the connection once the leader has answered.
      if (!this.#hasEnded) this.#store.pump(({ exports }) => exports.finish(this.#id))
      await this.ended
    } else {
      await this.#answered()
      // A blocked call that has been served may only be waiting for the log.
      await this.#store.committed()
      this.#drop(reason)
    }
  }

  #drop(reason: Error): void {
    for (const blocked of this.#blocked) blocked.#drop(reason)
    this.#store.detach(this.#id, this)
    this.hangUp(reason)
  }
}
