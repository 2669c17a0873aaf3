import type { Waiting } from '../platform.js'
import { hold, Names } from './locks.js'

/** A leader that is running lets go of the store well within this time. */
const BLOCKED_AFTER_MS = 1000

/**
 * A request to delete a database cannot be taken back. So this first has the leader let go of the store, which is the
 * wait that `signal` can end with nothing deleted.
 */
export async function deleteDatabase(name: string, { signal, onBlocked }: Waiting): Promise<void> {
  const names = new Names(name)
  const locks = new AbortController()
  const timer = setTimeout(() => onBlocked?.(), BLOCKED_AFTER_MS)
  try {
    await new Promise<unknown>((resolve, reject) => {
      signal?.addEventListener('abort', () => reject(signal.reason), { signal: locks.signal })
      const remove = (): void => {
        locks.signal.throwIfAborted()
        const request = indexedDB.deleteDatabase(names.store)
        request.onsuccess = resolve
        request.onerror = () => reject(request.error)
      }
      Promise.all([hold(names.engines, {}, locks.signal), hold(names.store, { steal: true }, locks.signal)])
        .then(remove)
        .catch(reject)
    })
  } finally {
    clearTimeout(timer)
    locks.abort()
  }
}
