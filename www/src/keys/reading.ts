// What the key browser asks of the store.
import type { Minium } from 'minium'
import { breathe } from '../ui/hooks.ts'
import { type Bytes, idOf } from './bytes.ts'

/** Few enough for a step to fit in a frame. */
const SCAN_STEP = 2000
/** Sorting more would hold the page up. */
const MOST_SORTED = 100_000

export interface Listing {
  /** As `idOf` gives them. */
  keys: string[]
  /** No other key matches. */
  isComplete: boolean
  total: number
}

/**
 * Scans only until it has `wanted` keys, so its cost follows how far the list is scrolled and not the store's size.
 * A listing that is whole is sorted, unless it is very long.
 */
export async function listKeys(db: Minium, match: string, type: string, wanted: number): Promise<Listing> {
  const keys: string[] = []
  let cursor = '0'
  do {
    const [next, found] = await db.scanBuffer(cursor, { match, count: SCAN_STEP, type: type || undefined })
    keys.push(...found.map(idOf))
    cursor = idOf(next)
    await breathe()
  } while (cursor !== '0' && keys.length < wanted)
  const isComplete = cursor === '0'
  if (isComplete && keys.length <= MOST_SORTED) keys.sort()
  return { keys, isComplete, total: await db.dbsize() }
}

export interface Facts {
  type: string
  /** By this browser's clock. */
  expiresAt: number | undefined
  bytes: number
}

export async function factsOf(db: Minium, key: Bytes): Promise<Facts> {
  const [type, left, bytes] = await Promise.all([db.type(key), db.pttl(key), db.memory('USAGE', key)])
  return { type, expiresAt: left < 0 ? undefined : Date.now() + Number(left), bytes: Number(bytes) }
}
