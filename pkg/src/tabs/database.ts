import type { Bindings, IndexedDb } from '../engine/instance.js'
import type { Storage, Streams } from '../engine/storage.js'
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
    ...readingAhead(database),
    census: () => takeCensus(names),
    close: async () => database.close(),
  }
}

/** Hands out a stream piece by piece, and has the browser fetch the next pieces while the engine loads these. */
function readingAhead(database: IndexedDb): Streams {
  let listed = new Map<string, number | Uint8Array>()
  /** What follows the last read. */
  let ahead: { name: string; offset: number; pieces: Uint8Array[]; more?: Promise<Uint8Array[]> } | undefined
  return {
    async list() {
      listed = new Map(await database.list())
      return Array.from(listed, ([name, it]) => [name, typeof it === 'number' ? it : it.length])
    },
    async read(name, offset) {
      const lengthOrBytes = listed.get(name) ?? 0
      if (typeof lengthOrBytes !== 'number') return lengthOrBytes.subarray(offset)
      if (ahead?.name !== name || ahead.offset !== offset) ahead = { name, offset, pieces: [] }
      if (ahead.pieces.length === 0) {
        ahead = { name, offset, pieces: await (ahead.more ?? database.read(name, offset)) }
        const end = ahead.pieces.reduce((sum, { length }) => sum + length, offset)
        if (end > offset && end < lengthOrBytes) ahead.more = database.read(name, end)
        // Its failure matters only to a read that asks for it.
        ahead.more?.catch(() => {})
      }
      const piece = ahead.pieces.shift() ?? new Uint8Array()
      ahead.offset += piece.length
      return piece
    },
    write(steps) {
      ahead = undefined
      return database.write(steps)
    },
  }
}

export function deleteDatabase(name: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.deleteDatabase(new Names(name).store)
    request.onsuccess = () => resolve()
    request.onerror = () => reject(request.error)
  })
}
