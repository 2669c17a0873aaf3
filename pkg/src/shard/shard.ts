import type { Minium, Sharded, ShardOptions, ShardStores } from '../api.js'
import { checkOption, kindOf, rejectUnknownOptions } from '../checks.js'
import { createClient } from '../client/client.js'
import { ShardMapError } from '../errors.js'
import { DEFAULT_TIMEOUT_MS } from '../remote/options.js'
import { RoutedTransport } from '../routing/routed-transport.js'
import { addShard, moveSlots } from './growing.js'
import { checkFit, firstMap, rangesOf, type ShardMap } from './map.js'
import { Members } from './members.js'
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
  return Object.assign(createClient(new RoutedTransport(topology)), {
    shardOf: (key) => topology.nameOf(topology.slotOf(key, false)),
    async slots() {
      const current = await topology.refresh()
      return Object.fromEntries(
        current.names.map((name) => [name, current.by === 'slots' ? rangesOf(current, name) : []]),
      )
    },
    addShard: (name, store) => addShard(members, topology, name, store),
    moveSlots: (first, last, to) => moveSlots(members, topology, first, last, to),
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
  if (wanted.names.length > 1)
    await Promise.all(wanted.names.map((name) => assertUnused(members, name, wanted)))
  // The home comes last: once it has a map, all have.
  let map = wanted
  for (const name of [...wanted.names].reverse()) {
    map = await members.offer(name, wanted)
    checkFit(wanted, map)
  }
  return map
}

const lacksMap = (name: string): Error =>
  new ShardMapError(`The store that was given as "${name}" is not that shard`)

/** Shards that have keys while their home has no map were not left by a start that broke off. */
async function assertUnused(members: Members, name: string, { names }: ShardMap): Promise<void> {
  // In this order, since another client may have stored the map and written since the last look.
  if (!(await members.hasKeys(name)) || (await members.read(names[0] as string))) return
  throw (await members.read(name))
    ? lacksMap(names[0] as string)
    : new ShardMapError(`The store for "${name}" must be empty`)
}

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
