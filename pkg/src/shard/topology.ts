import { ReplyError, ShardMapError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { bytesOf } from '../routing/slots.js'
import { NO_SLOT, type Node, type Redirect, type Topology } from '../routing/topology.js'
import { decidesSlot, ownersOf, type ShardMap, slotFinder } from './map.js'
import type { Members } from './members.js'
import { type Job, type MoverClient, runMover } from './mover.js'
import { ShardWatcher } from './watcher.js'

/** A move that has not gone on for this long may have lost its client, so one that waits for it takes part. */
const STALLED_MOVE_MS = 1000

const STAR = 0x2a
const REFUSAL = /^(?:EXECABORT [^:]*: )?WRONGSHARD|^TRYAGAIN Slots/

/** A client's view of the stored map. */
export class ShardTopology implements Topology {
  readonly timeout: number
  readonly joinsSlots = true
  readonly confirms = true
  readonly replicas = []
  readonly watchers = new Set<() => void>()
  primaries: Node[] = []
  map: ShardMap
  readonly #members: Members
  readonly #slotOf: (key: Word) => number
  #owners: string[] = []
  #nodes = new Map<string, Node>()
  #adoptedAt = 0
  #recovery: Promise<void> | undefined

  /** It is of use once it has adopted the map. */
  constructor(members: Members, map: ShardMap, timeout: number) {
    this.#members = members
    this.map = map
    this.#slotOf = slotFinder(map)
    this.timeout = timeout
  }

  get layoutVersion(): number {
    return this.map.version
  }

  async adopt(map: ShardMap): Promise<void> {
    const nodes = await Promise.all(map.names.map((name) => this.#members.node(name)))
    if (map.version <= this.map.version && this.primaries.length > 0) return
    this.map = map
    this.primaries = nodes
    this.#nodes = new Map(map.names.map((name, index) => [name, nodes[index] as Node]))
    this.#owners = ownersOf(map)
    this.#adoptedAt = Date.now()
    for (const watcher of this.watchers) watcher()
  }

  /** Reads the map at its home. */
  async refresh(): Promise<ShardMap> {
    const home = this.map.names[0] as string
    const map = await this.#members.read(home)
    if (!map) throw new ShardMapError(`The shard "${home}" has lost its map`)
    await this.adopt(map)
    return map
  }

  /** Messages go through the home, which every subscriber knows. */
  slotOf(key: Word, isChannel: boolean): number {
    return isChannel ? NO_SLOT : this.#slotOf(key)
  }

  strays(pattern: Word, slot: number): boolean {
    const bytes = bytesOf(pattern)
    const star = bytes.indexOf(STAR)
    if (star === -1 || this.map.names.length === 1) return false
    const start = bytes.subarray(0, star)
    return !decidesSlot(this.map, start) || this.#slotOf(start) !== slot
  }

  nameOf(slot: number): string {
    return (slot === NO_SLOT ? this.map.names[0] : this.#owners[slot]) as string
  }

  ownerOf(slot: number): Node | undefined {
    return this.#nodes.get(this.nameOf(slot))
  }

  /** A script, or a key's event, publishes on its own shard. */
  sourcesOf(): readonly Node[] {
    return this.primaries
  }

  watchForNodes(subscribe: () => Promise<unknown>, signal: AbortSignal): Promise<void> {
    const catchUp = async (): Promise<number> => {
      const { names } = await this.refresh()
      await subscribe()
      return names.length
    }
    const { session } = this.ownerOf(NO_SLOT) as Node
    return new ShardWatcher(session, this.map.names.length, catchUp, signal).started
  }

  redirectFor(error: Error): Redirect | undefined {
    return error instanceof ReplyError && REFUSAL.test(error.message) ? 'retry' : undefined
  }

  recover(): Promise<void> {
    this.#recovery ??= this.#recover().finally(() => {
      this.#recovery = undefined
    })
    return this.#recovery
  }

  async #recover(): Promise<void> {
    const map = await this.refresh()
    if (map.move && Date.now() - this.#adoptedAt > STALLED_MOVE_MS) await this.change({ finishMove: { map } })
  }

  /** Follows the map as the job changes it. */
  change(job: Job, more?: Pick<MoverClient, 'useNewStore'>): Promise<void> {
    return runMover(job, { members: this.#members, adopt: (map) => this.adopt(map), ...more })
  }

  /** A move begins and ends at the home. */
  async confirm(layoutVersion: number): Promise<boolean> {
    const { version, move } = await this.refresh()
    return version === layoutVersion && !move
  }

  close(): Promise<void> {
    return this.#members.close()
  }
}
