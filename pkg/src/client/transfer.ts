// What an import and an export have in common.

import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { afterEventLoop } from '../sleep.js'
import type { Connection } from './connection.js'
import { BY_NAME } from './connection.js'

/** Runs one of the MINIUM commands, and then lets the page or process breathe. */
export async function step(connection: Connection, ...words: Word[]): Promise<unknown> {
  try {
    const reply = await connection.send(BY_NAME, ['MINIUM', ...words], true)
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
export async function onCompanion<T>(
  owner: Connection,
  use: (connection: Connection) => Promise<T>,
): Promise<T> {
  const connection = owner.companion()
  try {
    return await use(connection)
  } finally {
    await connection.close()
  }
}
