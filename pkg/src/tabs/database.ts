import type { Bindings } from '../engine/instance.js'
import type { Storage } from '../engine/storage.js'
import { StoreDeletedError, StoreUnsupportedError, StoreVersionError } from '../errors.js'
import { Names, takeCensus } from './locks.js'

export function checkSupport(): void {
  const needs = {
    IndexedDB: globalThis.indexedDB,
    'Web Locks': globalThis.navigator?.locks,
    BroadcastChannel: globalThis.BroadcastChannel,
  }
  for (const [name, api] of Object.entries(needs)) {
    if (!api)
      throw new StoreUnsupportedError(
        `A named store needs ${name}, which this page lacks. Is it on HTTPS or localhost?`,
      )
  }
}

export async function openDatabase(
  names: Names,
  bindings: Bindings,
  create: boolean,
  onLost: () => void,
): Promise<Storage> {
  const database = await bindings.IndexedDb.open(names.store, create, onLost).catch((error: Error) => {
    throw error.name === 'VersionError'
      ? new StoreVersionError('A newer Minium wrote the store: upgrade this one')
      : error
  })
  if (!database) throw new StoreDeletedError('The store does not exist, or has been deleted')
  return {
    list: () => database.list(),
    read: (stream, offset) => database.read(stream, offset),
    write: (steps) => database.write(steps),
    census: () => takeCensus(names),
    close: async () => database.close(),
  }
}

export function deleteDatabase(name: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.deleteDatabase(new Names(name).store)
    request.onsuccess = () => resolve()
    request.onerror = () => reject(request.error)
  })
}
