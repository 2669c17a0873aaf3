import type { Minium, Sharded, ShardOptions, ShardStores } from '../api.js'
import { checkOption, kindOf, rejectUnknownOptions } from '../checks.js'
import { createClient } from '../client/client.js'
import { ShardMapError } from '../errors.js'
import { DEFAULT_TIMEOUT_MS } from '../remote/options.js'
import { RoutedTransport } from '../routing/routed-transport.js'
import { SLOTS } from '../routing/slots.js'
import { checkFit, firstMap, rangesOf, type ShardMap } from './map.js'
import { Members } from './members.js'
import { runMover } from './mover.js'
import { ShardTopology } from './topology.js'

/** Gives one client over many stores: those given by name, or those that the option `open` gives for these names. */
export async function shard(stores: ShardStores, options: ShardOptions = {}): Promise<Sharded> {
  const { open, timeout = DEFAULT_TIMEOUT_MS, ranges, prefixes, ...unknown } = options
  rejectUnknownOptions('shard()', unknown)
  checkOption('open', open, typeof open === 'function', 'a function')
  checkOption('timeout', timeout, typeof timeout === 'number' && timeout > 0, 'a number of milliseconds')
  const given = kindOf(stores) === 'Object' ? Object.entries(stores as Record<string, Minium>) : []
  const names: string[] = Array.isArray(stores) ? stores : given.map(([name]) => name)
  if (
    names.length === 0 ||
    new Set(names).size < names.length ||
    !names.every((name) => name && typeof name === 'string')
  )
    throw new TypeError('shard() takes an object of stores, or an array of different names')
  const wanted = firstMap(names, { ranges, prefixes })

  const members = new Members(open)
  await Promise.all(given.map(([name, store]) => members.add(name, store)))
  const map = await storedMap(members, wanted)
  const topology = new ShardTopology(members, map, timeout)
  await topology.adopt(map)
  // The mover counts in whole milliseconds, and JSON has no infinity.
  const common = {
    home: map.names[0] as string,
    timeout: Math.min(Math.ceil(timeout), Number.MAX_SAFE_INTEGER),
  }
  return Object.assign(createClient(new RoutedTransport(topology)), {
    shardOf: (key) => topology.nameOf(topology.slotOf(key, false)),
    async slots() {
      const current = await topology.refresh()
      return Object.fromEntries(
        current.names.map((name) => [name, current.by === 'slots' ? rangesOf(current, name) : []]),
      )
    },
    async addShard(name, store) {
      if (typeof name !== 'string' || name === '')
        throw new TypeError("A shard's name must be a string that is not empty")
      const useNewStore = (): unknown => store !== undefined && members.add(name, store)
      await topology.change({ addShard: { ...common, name } }, { useNewStore })
    },
    async moveSlots(first, last, to) {
      if (!(Number.isInteger(first) && Number.isInteger(last) && first >= 0 && first <= last && last < SLOTS))
        throw new TypeError(`moveSlots takes a first and a last slot from 0 to ${SLOTS - 1}`)
      await topology.change({ moveSlots: { ...common, first, last, to: String(to) } })
    },
  } satisfies Omit<Sharded, keyof Minium>)
}

/** Checks every store against the map at the home, and stores the first map if there is none. */
async function storedMap(members: Members, wanted: ShardMap): Promise<ShardMap> {
  const copies = await Promise.all(wanted.names.map((name) => members.read(name)))
  const found = copies.find(Boolean)
  if (found) {
    const home = found.names[0] as string
    // A copy may be too old to know all the shards, but not to know the first ones.
    if (!wanted.names.includes(home)) checkFit(wanted, found)
    const map = copies[wanted.names.indexOf(home)]
    if (map) return checked(members, wanted, map, copies)
    if (copies.some((copy) => copy && copy.version > 1)) throw lacksMap(home)
    checkFit(wanted, found)
  }
  let map = wanted
  const adopt = (stored: ShardMap): void => {
    checkFit(wanted, stored)
    map = stored
  }
  await runMover({ found: { map: wanted } }, { members, adopt })
  return map
}

const lacksMap = (name: string): Error =>
  new ShardMapError(`The store that was given as "${name}" is not that shard`)

async function checked(
  members: Members,
  wanted: ShardMap,
  map: ShardMap,
  copies: (ShardMap | undefined)[],
): Promise<ShardMap> {
  checkFit(wanted, map)
  const unseen = map.names.filter((name) => !copies[wanted.names.indexOf(name)])
  await Promise.all(
    unseen.map(async (name) => {
      if (!(await members.read(name))) throw lacksMap(name)
    }),
  )
  return map
}
