// What the key browser asks of the store.
import type { Minium } from 'minium'
import { breathe } from '../ui/hooks.ts'

/** Few enough for a step to fit in a frame. */
const SCAN_STEP = 2000

export interface Listing {
  keys: Uint8Array[]
  /** No other key matches. */
  isComplete: boolean
  total: number
}

export function compareBytes(a: Uint8Array, b: Uint8Array): number {
  for (let at = 0; at < a.length && at < b.length; at++) if (a[at] !== b[at]) return a[at] - b[at]
  return a.length - b.length
}

/** Stands for a key among React's keys and dependencies. */
export const idOf = (key: Uint8Array): string => key.join()

/**
 * Scans only until it has `wanted` keys, so its cost follows how far the list is scrolled and not the store's size.
 * A listing that is whole is sorted.
 */
export async function listKeys(db: Minium, filter: string, type: string, wanted: number): Promise<Listing> {
  const match = /[*?[]/.test(filter) ? filter : `*${filter.replaceAll('\\', '\\\\')}*`
  const keys: Uint8Array[] = []
  let cursor = '0'
  do {
    const [next, found] = await db.scanBuffer(cursor, { match, count: SCAN_STEP, type: type || undefined })
    keys.push(...found)
    cursor = String.fromCharCode(...next)
    await breathe()
  } while (cursor !== '0' && keys.length < wanted)
  const isComplete = cursor === '0'
  return { keys: isComplete ? keys.sort(compareBytes) : keys, isComplete, total: await db.dbsize() }
}

export interface Facts {
  type: string
  /** By this browser's clock. */
  expiresAt: number | undefined
  bytes: number
}

export async function factsOf(db: Minium, key: Uint8Array): Promise<Facts> {
  const [type, left, bytes] = await Promise.all([db.type(key), db.pttl(key), db.memory('USAGE', key)])
  return { type, expiresAt: left < 0 ? undefined : Date.now() + Number(left), bytes: Number(bytes) }
}
