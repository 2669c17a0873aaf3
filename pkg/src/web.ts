import type {
  ConnectOptions,
  DeleteOptions,
  Minium,
  OpenOptions,
  Salvage,
  SentinelGroup,
  Sharded,
  ShardOptions,
  ShardStores,
  StoreLocation,
} from './api.js'
import { deleteOn, openOn, salvageOn } from './open.js'
import { loadNetwork, webPlatform } from './web-platform.js'

export * from './public.js'

/** Opens a store: in memory, or in IndexedDB if `name` is given. */
export function open(options?: OpenOptions): Promise<Minium> {
  return openOn(webPlatform, options)
}

/** Connects to a server at ws:// or wss://, to its cluster, or through sentinels. */
export async function connect(target: string | SentinelGroup, options?: ConnectOptions): Promise<Minium> {
  return (await loadNetwork()).connect(target, options)
}

/** Gives one client over many stores: those given by name, or those that the option `open` gives for these names. */
export async function shard(stores: ShardStores, options?: ShardOptions): Promise<Sharded> {
  return (await loadNetwork()).shard(stores, options)
}

/** Reads as much of a damaged store as can be trusted, and changes nothing. */
export function salvage(location: StoreLocation): Promise<Salvage> {
  return salvageOn(webPlatform, location)
}

/** Deletes a store's data for good. */
export function deleteStore(options: DeleteOptions): Promise<void> {
  return deleteOn(webPlatform, options)
}
