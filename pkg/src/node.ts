import type { ConnectOptions, Minium, OpenOptions, Salvage, SentinelGroup, StoreLocation } from './api.js'
import { nodePlatform } from './node/platform.js'
import { deleteOn, openOn, salvageOn } from './open.js'
import { connectOn } from './remote/connect.js'

export * from './public.js'

/** Opens a store: in memory, or in files if `dir` is given. */
export function open(options?: OpenOptions): Promise<Minium> {
  return openOn(nodePlatform, options)
}

/** Connects to a server at redis://, rediss://, ws:// or wss://, to its cluster, or through sentinels. */
export function connect(target: string | SentinelGroup, options?: ConnectOptions): Promise<Minium> {
  return connectOn(nodePlatform.dial, target, options)
}

/** Reads as much of a damaged store as can be trusted, and changes nothing. */
export function salvage(location: StoreLocation): Promise<Salvage> {
  return salvageOn(nodePlatform, location)
}

/** Deletes a store's data for good. */
export function deleteStore(location: StoreLocation): Promise<void> {
  return deleteOn(nodePlatform, location)
}
