import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import type { Node } from './topology.js'

/** What a connection has asked WATCH for. */
export interface Watch {
  slots: number[]
  /** The nodes that took it. */
  nodes: Set<Node>
}

/** The error of a transaction is that of its first refused command, if the router can act on that. */
export async function runTransaction(
  send: (words: readonly Word[], binary: boolean) => Promise<unknown>,
  commands: readonly (readonly Word[])[],
  binary: boolean,
  isRedirection: (error: Error) => boolean,
): Promise<unknown> {
  const queued = Promise.allSettled([['MULTI'], ...commands].map((words) => send(words, false)))
  try {
    return await send(['EXEC'], binary)
  } catch (error) {
    if (!(error instanceof ReplyError)) throw error
    const previousErrors = (await queued).flatMap((it): Error[] =>
      it.status === 'rejected' ? [it.reason] : [],
    )
    throw previousErrors.find(isRedirection) ?? Object.assign(error, { previousErrors })
  }
}
