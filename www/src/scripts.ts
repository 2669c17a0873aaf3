// Ends a script that holds a store up. A store takes any of these commands only once it counts as busy.
import type { Minium } from 'minium'
import { isBusyError, isClosedError } from './health.ts'
import type { Store } from './stores.ts'
import { sleep } from './ui/sleep.ts'

const RETRY_MS = 250

/** Only a store in the browser can go back to what it has stored, and serve on. */
export const undoesScripts = ({ kind }: Store): boolean => kind === 'browser'

export const fateOfWrites = (store: Store): string =>
  undoesScripts(store)
    ? 'Ending it undoes what it has written.'
    : 'If you end it, what it has written so far stays.'

interface Options {
  /** Whether to end a script that has written where that cannot be undone. */
  mayLeaveWrites: boolean
  /** Whether to try again if no script is running. One that has been sent may still be waiting for Lua to load. */
  isAwaited?(): boolean
}

/** It waits until the store is busy, or has no script. */
async function isBusy(db: Minium): Promise<boolean> {
  try {
    await db.ping()
    return false
  } catch (error) {
    if (isBusyError(error as Error)) return true
    throw error
  }
}

async function kill(db: Minium): Promise<void> {
  await db.script('KILL').catch((error: Error) => {
    if (!isBusyError(error)) throw error
    return db.function('KILL')
  })
}

async function endWriter(db: Minium, store: Store, { mayLeaveWrites }: Options): Promise<void> {
  if (undoesScripts(store)) {
    // Its answer is to close this connection.
    await db.call('SHUTDOWN', 'NOSAVE').catch((error: Error) => {
      if (!isClosedError(error)) throw error
    })
  } else if (mayLeaveWrites) {
    await db.call('MINIUM', 'END-SCRIPT').catch((error: Error) => {
      if (!error.message.startsWith('ERR unknown')) throw error
      throw new Error('The script has written, so this server can only be shut down, with SHUTDOWN NOSAVE.')
    })
  } else throw new Error('The script goes on, because it has written. “End the script” ends it all the same.')
}

export async function endScript(store: Store, options: Options): Promise<void> {
  const db = store.db.duplicate()
  try {
    while (!(await isBusy(db))) {
      await sleep(RETRY_MS)
      if (!options.isAwaited?.()) return
    }
    await kill(db).catch((error: Error) => {
      if (!error.message.startsWith('UNKILLABLE')) throw error
      return endWriter(db, store, options)
    })
  } catch (error) {
    // It has ended by itself.
    if (!(error as Error).message.startsWith('NOTBUSY')) throw error
  } finally {
    db.close()
  }
}
