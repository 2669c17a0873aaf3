// Creates a collection's index when a search finds that it is missing, and drops those of earlier definitions.
//
// Each definition has an index of its own, so a tab that still runs an older release neither gets wrong answers nor
// takes the index away from the others. An index is known to be abandoned if nobody has searched it since the store
// was opened, and each client looks for such indexes once.
import type { Minium } from '../api.js'
import { OWNER } from '../live/owner.js'
import { valueNamed } from '../resp/maps.js'
import { documentOf } from './hashes.js'
import { type Packed, unpack } from './packed.js'
import type { Words } from './query.js'
import { isSibling, type Schema } from './schema.js'
import type { Page } from './types.js'

type Plain = [total: number, next: string | null, documents: string]
export type Found = Plain | Packed

/** The index may be dropped again before the search is repeated, as by a FLUSHALL. */
const MAX_CREATIONS = 5

const LACKS_INDEX = /^SEARCH_INDEX_(NOT_FOUND|OUTDATED)/

export function explain(cause: Error): never {
  if (!/^ERR unknown command/.test(cause.message)) throw cause
  throw new Error(`Collections need a Minium store, and this server is not one (${cause.message})`, { cause })
}

function explainCreation(cause: Error): never {
  if (cause.message.startsWith('NOPERM'))
    cause.message += ': search the collection once on the server, which builds its index'
  return explain(cause)
}

export async function searchAfter(error: Error, db: Minium, schema: Schema, words: Words): Promise<Found> {
  for (let creations = 0; creations < MAX_CREATIONS && LACKS_INDEX.test(error.message); creations++) {
    await db.call('MINIUM.INDEX', schema.index, schema.definition).catch(explainCreation)
    try {
      return await search(db, schema, words)
    } catch (next) {
      error = next as Error
    }
  }
  return explain(error)
}

export const search = (db: Minium, { vectors }: Schema, words: Words): Promise<Found> =>
  db[vectors.length > 0 ? 'callBuffer' : 'call']('MINIUM.FIND', words as string[]) as Promise<Found>

export function pageOf(schema: Schema, found: Found): Page<unknown> {
  if (found.length !== 3) return unpack(schema, found)
  const [total, next, text] = found
  const items: Record<string, unknown>[] = JSON.parse(text)
  return { items: schema.isOnHashes ? items.map((hash) => documentOf(schema, hash)) : items, total, next }
}

async function siblingsOf(db: Minium, schema: Schema): Promise<string[]> {
  // Over shards, each gives its own list.
  const names = new Set((await db.call('FT._LIST')) as string[])
  return [...names].filter((name) => isSibling(schema, name))
}

export async function dropSiblings(db: Minium, schema: Schema): Promise<void> {
  for (const name of await siblingsOf(db, schema)) {
    await db.call('FT.DROPINDEX', name).catch((error: Error) => {
      if (!LACKS_INDEX.test(error.message)) throw error
    })
  }
}

async function dropAbandoned(db: Minium, schema: Schema): Promise<void> {
  for (const name of await siblingsOf(db, schema)) {
    const uses = valueNamed(await db.call('FT.INFO', name), 'number_of_uses')
    // FT.INFO counts as a use itself.
    if (Number(uses) <= 1) await db.call('FT.DROPINDEX', name)
  }
}

/** Gives the function to call with each search. It gives a promise, which never rejects, at a client's first. */
export function cleanerOf(schema: Schema): (db: Minium) => Promise<void> | undefined {
  const cleaned = new WeakSet<object>()
  return (db) => {
    const client: Minium = Reflect.get(db, OWNER) ?? db
    if (cleaned.has(client) || !('live' in client)) return undefined
    cleaned.add(client)
    // A user who may only search, or a replica, leaves it to others.
    return dropAbandoned(client, schema).catch(() => {})
  }
}
