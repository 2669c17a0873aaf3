import type { DeleteOptions, StorageEstimate } from './api.js'
import type { Bindings, HostFacts, Instance, TabRole } from './engine/instance.js'
import type { Networking } from './engine/outgoing.js'
import type { Recipe } from './engine/starting.js'
import type { Storage } from './engine/storage.js'
import type { Store, StoreOptions } from './engine/store.js'
import type { StorageInfo } from './session/transport.js'

/** A store that is ready for commands. */
export interface Opened {
  store: Store
  storage: StorageInfo
}

export type Waiting = Pick<DeleteOptions, 'signal' | 'onBlocked'>

/** All that differs between runtimes. */
export interface Platform extends Pick<StoreOptions, 'newAlarm'>, Networking {
  describe(): HostFacts
  /** The process's user and system time, in microseconds. */
  cpuTime?: () => number[]
  /** The option of `open` that makes a store persistent here. */
  locationOption: 'name' | 'dir'
  /** Whether the runtime has no storage of that kind at all. */
  lacksStorage?(): boolean
  /** One spelling for all the ways to write a location. */
  resolve?(location: string): string
  readWasm(location: string | URL): Promise<BufferSource>
  /** Opens the store at `location` for this engine alone, and makes it only with `create`. */
  openStorage(location: string, bindings: Bindings, create: boolean): Promise<Storage>
  /** Starts, while the engine compiles, what a persistent store is going to wait for. */
  warmUp?(): void
  /** Where tabs share a store, this opens it in place of `openStorage`. With `recipeFor`, it leads in a worker. */
  share?(
    location: string,
    keepsCopy: boolean,
    newInstance: (role: TabRole) => Promise<Instance>,
    recipeFor?: (role: TabRole) => Recipe,
  ): Promise<Opened>
  deleteStorage(location: string, waiting: Waiting): Promise<void>
  /** Asks that the data not be evicted, and tells whether it is safe from that. */
  persist(): Promise<boolean>
  estimate(location: string): Promise<StorageEstimate>
}

export async function fetchBytes(url: string | URL): Promise<ArrayBuffer> {
  const response = await fetch(url)
  if (!response.ok) throw new Error(`Cannot fetch ${url}: HTTP ${response.status}`)
  return response.arrayBuffer()
}
