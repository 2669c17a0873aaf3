import type { Bindings, IndexedDb } from '../engine/instance.js'
import { NoRoom, type Storage, type Streams, storageError, type WriteStep } from '../engine/storage.js'
import { StoreDeletedError, StoreUnsupportedError, StoreVersionError } from '../errors.js'
import { type Names, takeCensus } from './locks.js'
import { isQuotaError, Quota } from './quota.js'

/** A later leader has claimed the store, so this one's write has not happened. */
export class Fenced extends Error {}

export function checkSupport(): void {
  let needs: object
  try {
    needs = {
      IndexedDB: globalThis.indexedDB,
      'Web Locks': globalThis.navigator?.locks,
      BroadcastChannel: globalThis.BroadcastChannel,
    }
  } catch (error) {
    throw storageError(error)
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
    ...readingAhead(database, new Quota(names.store, database)),
    census: () => takeCensus(names),
    close: async () => database.close(),
  }
}

/** Hands out a stream piece by piece, and has the browser fetch the next pieces while the engine loads these. */
function readingAhead(database: IndexedDb, quota: Quota): Streams {
  let listed = new Map<string, number | Uint8Array>()
  /** What follows the last read. */
  let ahead: { name: string; offset: number; pieces: Uint8Array[]; more?: Promise<Uint8Array[]> } | undefined
  return {
    async list() {
      listed = new Map(await database.list())
      for (const [name, it] of listed) if (typeof it === 'number') quota.noteLength(name, it)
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
      if (ahead && steps.some(({ name }) => name === ahead?.name)) ahead = undefined
      return quota.write(steps).catch(async (error: unknown) => {
        if (isQuotaError(error)) throw new NoRoom(false)
        throw (await isFenced(database, steps)) ? new Fenced() : error
      })
    },
  }
}

/** Each browser has its own name for the error, so this looks for the record that would have caused it. */
async function isFenced(database: IndexedDb, steps: WriteStep[]): Promise<boolean> {
  const names = new Set((await database.list()).map(([name]) => name))
  return steps.some(({ op, name }) => (op === 'claim' || op === 'guard') && names.has(name))
}
