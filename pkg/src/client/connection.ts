import type { ExposeOptions, Minium, Stop, StorageEstimate } from '../api.js'
import type { Wire } from '../net/wire.js'
import type { Word } from '../resp/words.js'

/** The command number that means: the first word is the command's name. */
export const BY_NAME = -1

/** Takes a message that no call asked for, with its strings as bytes. It must not call the store. */
export type MessageHandler = (message: unknown) => void

/** Where a store's data lies, as far as its client can ask about that. */
export interface Home {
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

/** What the client needs from a store, wherever that store runs. */
export interface Connection {
  /** Whether `send` with `atOnce` returns the reply itself, which `db.sync` relies on. */
  readonly synchronous: boolean
  readonly home: Home
  /** Where the store was opened here. */
  readonly serving?: Serving
  /** Opens a store in memory with the options that this one was opened with, if that was here. */
  readonly openEmpty?: () => Promise<Minium>
  /**
   * Runs the command at an index of the table. Returns the reply if it is ready, and otherwise a promise;
   * an error is thrown or rejected likewise. With `binary`, the reply's strings are bytes. With `atOnce`, a
   * command that would have to wait is an error and does not run.
   */
  send(command: number, words: readonly Word[], binary: boolean, atOnce?: boolean): unknown
  duplicate(): Connection
  /**
   * A duplicate that ends when this connection does. With `onEnd`, which must not call the store, it also ends
   * where it would reconnect, so that it misses no message unnoticed.
   */
  companion(onMessage?: MessageHandler, onEnd?: () => void): Connection
  expose(url: string, options: ExposeOptions): Promise<Stop>
  close(): Promise<void>
}
