import type { ExposeOptions, Minium, Stop, StorageEstimate } from '../api.js'
import type { Wire } from '../net/wire.js'
import type { MessageHandler } from '../resp/reply-queue.js'
import type { Word } from '../resp/words.js'
import type { Call } from './call.js'

/** What a client can ask about the storage of a store that was opened here. */
export interface StorageInfo {
  persist(): Promise<boolean>
  estimate(): Promise<StorageEstimate>
  /** Whether the engine runs in this thread. */
  readonly isLeader: boolean
}

/** How other clients in this process reach a store. */
export interface Serving {
  isOpen(): boolean
  /** Gives the function that makes a wire's other side a client. */
  acceptor(): Promise<(wire: Wire) => void>
  ended: Promise<unknown>
}

/** The client's property that has its `Serving`. It is registered, as each entry is a bundle of its own. */
export const SERVING: unique symbol = Symbol.for('minium.serving')

/** Hears that a companion has ended. That is planned if nothing has failed, as when keys have changed their shard. */
export type EndHandler = (isPlanned?: boolean) => void

interface Common {
  readonly storage?: StorageInfo | undefined
  /** Resolves if it ends without being closed, as after QUIT, with the reason if it knows one. It may also resolve after `close`. */
  readonly ended?: Promise<unknown>
  /** Another connection to the same store, with this one's database and user. */
  duplicate(): Transport
  /** A duplicate for messages or for a transfer: see `Session.companion`. */
  companion(onMessage?: MessageHandler, onEnd?: EndHandler): Transport
  /** Ends after the calls so far. It calls `closeDependents` at the point where it can do without those. */
  close(closeDependents: () => Promise<unknown>): Promise<void>
}

/** Reaches an instance in this thread. That keeps the connection's state, so commands go straight to it. */
export interface DirectTransport extends Common {
  /** Whether `call` with `atOnce` returns the reply itself, which `db.sync` relies on. */
  readonly synchronous: boolean
  readonly serving: Serving
  /** As `Session.send`. With `atOnce`, a command that would have to wait is an error and does not run. */
  call(command: number, words: readonly Word[], binary: boolean, atOnce: boolean): unknown
  /** Opens a store in memory with the options that this one was opened with. */
  openEmpty(): Promise<Minium>
  expose(url: string, options: ExposeOptions): Promise<Stop>
}

/** Reaches a store in any other way. */
export interface CallTransport extends Common {
  /** Settles the call, now or later, or throws. */
  send(call: Call): void
  /**
   * Only for one that needs a transaction whole. The session then answers MULTI and the commands after it, and sends just
   * the EXEC or DISCARD. This is told of each command that is queued, and throws to refuse it.
   */
  queue?(call: Call): void
}

/** How a session's calls get to a store. */
export type Transport = DirectTransport | CallTransport
