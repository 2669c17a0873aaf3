import type { Word } from '../resp/words.js'
import type { Session } from '../session/session.js'
import type { Topic } from '../table/spec.js'

/** One of the stores. Its session is only for making others, and for the topology's own calls. */
export interface Node {
  readonly session: Session
}

export type Send = (node: Node, words: readonly Word[], binary: boolean) => Promise<unknown>

/** The slot of a command that has no keys. */
export const NO_SLOT = -1

/** What to do about an error: send the command to this node after ASKING, or try again after `recover`. */
export type Redirect = Node | 'retry'

/** Which store has which keys: a cluster's view, or the map of `shard()`. */
export interface Topology {
  /** The longest that a call is held back, in milliseconds. */
  readonly timeout: number
  /** Whether one command may use several slots of a node. */
  readonly joinsSlots: boolean
  /** Whether `confirm` can really tell, so that what all nodes have answered is known to be whole. */
  readonly confirms: boolean
  /** In an order that is the same for each client. */
  readonly primaries: readonly Node[]
  readonly replicas: readonly Node[]
  /** Changes when a SCAN must start again. */
  readonly layoutVersion: number
  /** Each is called when owners may have changed. */
  readonly watchers: Set<() => void>
  slotOf(key: Word, isChannel: boolean): number
  /** Whether a pattern of SORT may name a key outside this slot. Left out where the nodes check that themselves. */
  strays?(pattern: Word, slot: number): boolean
  ownerOf(slot: number): Node | undefined
  /** Where a subscription has to be. */
  sourcesOf(topic: Topic, name: Word): readonly Node[]
  /**
   * Calls `subscribe` now and whenever a node has been added, until the signal aborts. Settles with the first call.
   * Left out where the view keeps itself up to date.
   */
  watchForNodes?(subscribe: () => Promise<unknown>, signal: AbortSignal): Promise<void>
  /** Undefined if the error is the caller's. Anything else means that the command has not run. */
  redirectFor(error: Error): Redirect | undefined
  /** Brings the view up to date. It rejects only if waiting is of no use. */
  recover(): Promise<void>
  /** Whether no keys have changed their node since the view had this layout version. It may update the view. */
  confirm(layoutVersion: number): Promise<boolean>
  close(): Promise<void>
}

const LONGEST_PAUSE_MS = 100

/** The wait before a new try, after so many. */
export function pause(tries: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, Math.min(2 ** tries - 1, LONGEST_PAUSE_MS)))
}

/** For what needs no place in the order of calls: tries `action` again for as long as the topology advises it. */
export async function withRetries<T>(topology: Topology, action: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + topology.timeout
  for (let tries = 0; ; tries++) {
    try {
      return await action()
    } catch (error) {
      if (!topology.redirectFor(error as Error) || Date.now() > deadline) throw error
    }
    await pause(tries)
    await topology.recover()
  }
}
