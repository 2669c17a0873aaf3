// What an import and an export have in common.

import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import type { Session } from '../session/session.js'
import { afterEventLoop } from '../sleep.js'

/** Runs one of the MINIUM commands, and then lets the page or process breathe. */
export async function step(session: Session, ...words: Word[]): Promise<unknown> {
  try {
    const reply = await session.ask(['MINIUM', ...words], true)
    await new Promise<void>(afterEventLoop)
    return reply
  } catch (error) {
    if (!(error instanceof ReplyError && /^ERR unknown command .MINIUM/.test(error.message))) throw error
    throw new ReplyError(
      'ERR only a Minium server can import or export: with Redis, use redis-cli --rdb or --pipe',
    )
  }
}

/** A transfer keeps its state on a connection of its own, so several can be under way. */
export async function onCompanion<T>(owner: Session, use: (session: Session) => Promise<T>): Promise<T> {
  const session = owner.companion()
  try {
    return await use(session)
  } finally {
    await session.close()
  }
}
