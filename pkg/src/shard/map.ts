import type { ShardOptions } from '../api.js'
import { kindOf } from '../checks.js'
import { ShardMapError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { bytesOf, SLOTS, slotOf, tagOf } from '../routing/slots.js'

/** A client's view of `Map` in src/shard/mover/map.rs, which is stored as JSON. */
export interface ShardMap {
  version: number
  /** In the order of their coming. The first is the home, whose copy of the map is the one that counts. */
  names: string[]
  /** How many of them there were at the start. */
  founders: number
  by: 'slots' | 'ranges' | 'prefixes'
  /** Each part's first slot, first key or prefix, in order, and its shard. */
  parts: [start: number | string, name: string][]
  /** It is there while slots are on their way. */
  move?: object
}

function compareBytes(a: Uint8Array, b: Uint8Array): number {
  const at = a.findIndex((byte, index) => byte !== b[index])
  return at === -1 ? a.length - b.length : (a[at] as number) - (b[at] ?? -1)
}

export function firstMap(given: string[], { ranges, prefixes }: ShardOptions): ShardMap {
  const names = [...given].sort()
  const start = { version: 1, names, founders: names.length }
  if (ranges && prefixes) throw new TypeError('Give the option "ranges" or "prefixes", not both')
  const [by, table] = ranges === undefined ? (['prefixes', prefixes] as const) : (['ranges', ranges] as const)
  if (table === undefined)
    return {
      ...start,
      by: 'slots',
      parts: names.map((name, i) => [Math.round((i * SLOTS) / names.length), name]),
    }
  if (kindOf(table) !== 'Object') throw new TypeError(`The option "${by}" must be an object`)
  const parts = Object.entries(table).sort(([a], [b]) => compareBytes(bytesOf(a), bytesOf(b)))
  for (const [, name] of parts) if (!names.includes(name)) throw new TypeError(`There is no shard "${name}"`)
  if (by === 'ranges' && parts[0]?.[0] !== '') throw new TypeError("One of the ranges must start at ''")
  return { ...start, by, parts }
}

/** Throws unless a client that asked for `wanted` can use `stored`. Shards may have been added since. */
export function checkFit(wanted: ShardMap, stored: ShardMap): void {
  const isSame =
    wanted.by === stored.by &&
    (stored.by === 'slots' || JSON.stringify(wanted.parts) === JSON.stringify(stored.parts)) &&
    wanted.names.every((name) => stored.names.includes(name)) &&
    stored.names.slice(0, stored.founders).every((name) => wanted.names.includes(name))
  if (isSame) return
  const layout =
    stored.by === 'slots' ? 'slots' : `${stored.by} ${JSON.stringify(Object.fromEntries(stored.parts))}`
  throw new ShardMapError(`These stores are sharded otherwise: as ${stored.names.join(', ')}, by ${layout}`)
}

/** The shard of each slot. With ranges or prefixes, each part counts as one slot. */
export function ownersOf({ by, parts }: ShardMap): string[] {
  if (by !== 'slots') return parts.map(([, name]) => name)
  const owners = new Array<string>(SLOTS)
  for (const [i, [first, name]] of parts.entries())
    owners.fill(name, Number(first), Number(parts[i + 1]?.[0] ?? SLOTS))
  return owners
}

export function slotFinder({ by, parts }: ShardMap): (key: Word) => number {
  if (by === 'slots') return slotOf
  const starts = parts.map(([start]) => bytesOf(String(start)))
  return (key) => {
    const bytes = bytesOf(key)
    for (let index = starts.length - 1; index >= 0; index--) {
      const start = starts[index] as Uint8Array
      const fits =
        by === 'ranges' ? compareBytes(start, bytes) <= 0 : start.every((byte, at) => byte === bytes[at])
      if (fits) return index
    }
    throw new ShardMapError("The key has none of the map's prefixes: give the prefix '' a shard")
  }
}

/** Whether all the keys that begin with these bytes have one slot. */
export function decidesSlot({ by, parts }: ShardMap, beginning: Uint8Array): boolean {
  if (by === 'slots') return tagOf(beginning) !== undefined
  return !parts.some(([start]) => {
    const bytes = bytesOf(String(start))
    return bytes.length > beginning.length && beginning.every((byte, at) => byte === bytes[at])
  })
}

export function rangesOf({ parts }: ShardMap, name: string): [first: number, last: number][] {
  return parts.flatMap(([first, owner], i): [number, number][] =>
    owner === name ? [[Number(first), Number(parts[i + 1]?.[0] ?? SLOTS) - 1]] : [],
  )
}
