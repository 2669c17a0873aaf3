import { connectionClosed, ReplyError, StoreClosedError } from '../errors.js'
import type { MessageHandler } from '../resp/reply-queue.js'
import type { Word } from '../resp/words.js'
import { copyWords } from '../resp/words.js'
import { BY_NAME, changesIdentity, displayName } from '../table/spec.js'
import type { Call, Transaction } from './call.js'
import { endsTransaction, newCall, outcomeOf, statusReply } from './call.js'
import type { CallTransport, DirectTransport, EndHandler, Transport } from './transport.js'
import type { Watch } from './watch.js'

type Caller = Pick<DirectTransport, 'call'>

/**
 * One connection, as the client sees it, wherever the store runs. It follows MULTI, and closes the connections that
 * were made from it. Its transport does the rest.
 */
export class Session {
  readonly transport: Transport
  /** The same transport, if the store was opened here. */
  readonly direct: DirectTransport | undefined
  /** What `send` uses. The methods of commands call it themselves, to stay small enough for V8 to inline. */
  caller: Caller
  /** While `db.watch` has named keys. */
  watch: Watch | undefined
  /** How many calls may have changed the user or the database. It is not counted for a store that was opened here. */
  logins = 0
  /** The last of the calls that wait their turn: see `after`. */
  #waiting: Promise<unknown> | undefined
  readonly #ownCaller: Caller
  /** The session that closes this one. */
  readonly #owner: Session | undefined
  /** The first session, which owns all duplicates. */
  readonly #root: Session
  readonly #dependents = new Set<Session>()
  #transaction: Transaction | undefined
  #closed: Promise<void> | undefined
  #onEnded!: (cause: unknown) => void
  /** Resolves once it has ended, however that came: with the failure, if one ended it. */
  readonly ended = new Promise<Error | undefined>((resolve) => {
    this.#onEnded = (cause) =>
      resolve(cause instanceof Error && !(cause instanceof StoreClosedError) ? cause : undefined)
  })

  constructor(transport: Transport, original?: Session, owner?: Session) {
    this.transport = transport
    this.direct = 'call' in transport ? transport : undefined
    this.#ownCaller = this.direct ?? {
      call: (command, words, binary) => this.#send(newCall(command, words, binary)),
    }
    this.caller = this.#ownCaller
    this.#owner = owner
    this.#root = original ? original.#root : this
    if (owner) owner.#dependents.add(this)
    transport.ended?.then(this.#onEnded)
    transport.ended?.then(() => this.#closeDependents().finally(this.#leaveOwner)).catch(() => {})
  }

  /**
   * Runs the command at an index of the table, or `BY_NAME`. Returns the reply if it is ready, and otherwise a promise;
   * an error is thrown or rejected likewise. With `binary`, the reply's strings are bytes.
   */
  send(command: number, words: readonly Word[], binary: boolean): unknown {
    return this.caller.call(command, words, binary, false)
  }

  /** Runs a command whose name is its first word. */
  async ask(words: readonly Word[], binary = false): Promise<unknown> {
    return this.send(BY_NAME, words, binary)
  }

  /** Makes the calls of `action` once `ready` has resolved, in the turn that they have now. Later calls wait behind them. */
  after<T, R>(ready: Promise<T>, action: (value: T) => R): Promise<Awaited<R>> {
    ready.catch(() => {})
    this.caller = this.#callerThatWaits
    return new Promise((resolve, reject) => {
      const turn: Promise<unknown> = Promise.resolve(this.#waiting)
        .then(() => ready)
        .then((value) => {
          this.caller = this.#ownCaller
          try {
            resolve(action(value) as Awaited<R>)
          } finally {
            this.caller = this.#callerThatWaits
          }
        })
        .catch(reject)
        .then(() => {
          if (this.#waiting !== turn) return
          this.#waiting = undefined
          this.caller = this.#ownCaller
        })
      this.#waiting = turn
    })
  }

  readonly #callerThatWaits: Caller = {
    call: (command, words, binary, atOnce) => {
      if (atOnce) throw new ReplyError('ERR this call would have to wait for an earlier one: await it')
      return this.after(Promise.resolve(copyWords(words)), (kept) => this.send(command, kept, binary))
    },
  }

  #send(call: Call): unknown {
    this.#assertOpen()
    if (changesIdentity(call.spec)) this.logins++
    const transport = this.transport as CallTransport
    const status = transport.queue && this.#holdBack(call, transport)
    if (status) return statusReply(status, call)
    if (call.role === 'multi') this.#transaction ??= { queued: [] }
    call.transaction = this.#transaction
    if (endsTransaction(call)) this.#transaction = undefined
    const outcome = outcomeOf(call)
    transport.send(call)
    return outcome
  }

  /** Answers for the server until a transaction is whole. Gives nothing for a call that is to be sent. */
  #holdBack(call: Call, transport: CallTransport): 'OK' | 'QUEUED' | undefined {
    const transaction = this.#transaction
    if (call.role === 'multi') {
      if (transaction) throw new ReplyError('ERR MULTI calls can not be nested')
      this.#transaction = { queued: [] }
      return 'OK'
    }
    const isEnd = call.role === 'exec' || call.role === 'discard'
    if (isEnd && !transaction) throw new ReplyError(`ERR ${displayName(call.spec)} without MULTI`)
    if (isEnd || !transaction) return undefined
    transport.queue?.(call)
    call.words = copyWords(call.words)
    transaction.queued.push(call)
    return 'QUEUED'
  }

  /** An instance in this thread says itself why it takes no more: its store may have failed. */
  #assertOpen(): void {
    if (this.#closed && !this.direct) throw connectionClosed()
  }

  /** A store that was opened here ends its connections itself, and they outlast a QUIT of the first. */
  duplicate(): Session {
    this.#assertOpen()
    return new Session(this.transport.duplicate(), this, this.direct ? undefined : this.#root)
  }

  /** A duplicate that ends when this session does. */
  dependent(): Session {
    this.#assertOpen()
    // A store that was opened here starts a companion after the calls so far, and a duplicate at once.
    return this.direct ? this.companion() : new Session(this.transport.duplicate(), this, this)
  }

  /**
   * The same for messages or for a transfer. With `onEnd`, which must not call the store, it also ends where it
   * would reconnect, so that it misses no message unnoticed.
   */
  companion(onMessage?: MessageHandler, onEnd?: EndHandler): Session {
    this.#assertOpen()
    return new Session(this.transport.companion(onMessage, onEnd), this, this)
  }

  close(): Promise<void> {
    if (this.#waiting) return this.#waiting.then(() => this.close())
    if (!this.#closed) {
      this.#closed = this.transport.close(this.#closeDependents).finally(this.#leaveOwner)
      this.#closed.then(this.#onEnded, this.#onEnded)
    }
    return this.#closed
  }

  readonly #closeDependents = (): Promise<unknown> =>
    Promise.all([...this.#dependents].map((it) => it.close()))

  readonly #leaveOwner = (): void => {
    if (this.#owner) this.#owner.#dependents.delete(this)
  }
}
