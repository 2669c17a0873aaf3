import type { Minium } from '../api.js'
import { ShardMapError } from '../errors.js'
import { SLOTS } from '../routing/slots.js'
import { type Move, ownersOf, rangesOf, revised, type ShardMap } from './map.js'
import type { Members } from './members.js'
import { finishMove } from './moving.js'
import { copySetup } from './setup.js'
import type { ShardTopology } from './topology.js'
import { awaitWatchers } from './watcher.js'

/** How many slots are out of service at a time. Each such batch costs its source two walks over its keys. */
const BATCH = 256

type Plan = (map: ShardMap) => Omit<Move, 'phase'> | undefined

/** The stored map, once no move is under way. */
async function settledMap(members: Members, topology: ShardTopology): Promise<ShardMap> {
  const failures: Error[] = []
  const map = await finishMove(members, await topology.refresh(), (error) => failures.push(error))
  if (map.move) throw failures.at(-1)
  if (map.by !== 'slots')
    throw new TypeError(`Only slots can move, and these stores are sharded by ${map.by}`)
  await topology.adopt(map)
  return map
}

/** Makes moves until the plan, which sees each new map, has no more. */
async function carryOut(members: Members, topology: ShardTopology, plan: Plan): Promise<void> {
  for (;;) {
    const map = await settledMap(members, topology)
    const move = plan(map)
    if (!move) return
    if (rangesOf(map, move.to).length === 0) await awaitWatchers(members, map, topology.timeout)
    const failures: Error[] = []
    // If another client's change got there first, that one is finished instead.
    const begun = await members.offer(
      map.names[0] as string,
      revised(map, { move: { ...move, phase: 'copy' } }),
    )
    await topology.adopt(await finishMove(members, begun, (error) => failures.push(error)))
    if (failures.length > 0) throw failures[0]
  }
}

export function moveSlots(
  members: Members,
  topology: ShardTopology,
  first: number,
  last: number,
  to: string,
): Promise<void> {
  return carryOut(members, topology, (map) => {
    if (!(Number.isInteger(first) && Number.isInteger(last) && first >= 0 && first <= last && last < SLOTS))
      throw new TypeError(`moveSlots takes a first and a last slot from 0 to ${SLOTS - 1}`)
    if (!map.names.includes(to)) throw new ShardMapError(`There is no shard "${to}": call addShard`)
    const owners = ownersOf(map)
    const start = owners.findIndex((owner, slot) => slot >= first && slot <= last && owner !== to)
    const from = owners[start]
    if (from === undefined) return undefined
    let end = start
    while (end < Math.min(last, start + BATCH - 1) && owners[end + 1] === from) end++
    return { first: start, last: end, from, to }
  })
}

/** Takes from whichever shard has the most, until `to` has its share. */
function evenShare(map: ShardMap, to: string): ReturnType<Plan> {
  const count = (name: string): number =>
    rangesOf(map, name).reduce((sum, [first, last]) => sum + last - first + 1, 0)
  const share = Math.floor(SLOTS / map.names.length)
  if (count(to) >= share) return undefined
  const from = map.names.reduce((most, name) => (count(name) > count(most) ? name : most))
  const [start, last] = rangesOf(map, from).at(-1) as [number, number]
  const size = Math.min(BATCH, share - count(to), count(from) - share)
  return { first: Math.max(start, last - size + 1), last, from, to }
}

export async function addShard(
  members: Members,
  topology: ShardTopology,
  name: string,
  store?: Minium,
): Promise<void> {
  if (typeof name !== 'string' || name === '')
    throw new TypeError("A shard's name must be a string that is not empty")
  let map = await settledMap(members, topology)
  const home = map.names[0] as string
  if (!map.names.includes(name)) {
    if (store !== undefined) await members.add(name, store)
    const isUsed = (await members.hasKeys(name)) || (await members.read(name))?.names.includes(name)
    // Another client may have added it meanwhile.
    if (isUsed && !(await topology.refresh()).names.includes(name))
      throw new ShardMapError(`The store for "${name}" must be empty, and no shard of another map`)
    await copySetup(members, map, name)
    // Under the lowest version, since it is not yet known which will take the shard in.
    await members.offer(name, map, 1)
  }
  while (!map.names.includes(name)) {
    await members.offer(home, revised(map, { names: [...map.names, name] }))
    map = await settledMap(members, topology)
  }
  // Again, for what other clients have changed before they knew of it.
  if (rangesOf(map, name).length === 0) await copySetup(members, map, name)
  await carryOut(members, topology, (current) => evenShare(current, name))
}
