import type { ConnectOptions, Minium, OpenOptions, Salvage, SentinelGroup, StoreLocation } from './api.js'
import { deleteOn, openOn, salvageOn } from './open.js'
import { connectOn } from './remote/connect.js'
import { webPlatform } from './web-platform.js'

export * from './public.js'

/** Opens a store: in memory, or in IndexedDB if `name` is given. */
export function open(options?: OpenOptions): Promise<Minium> {
  return openOn(webPlatform, options)
}

/** Connects to a server at ws:// or wss://, to its cluster, or through sentinels. */
export function connect(target: string | SentinelGroup, options?: ConnectOptions): Promise<Minium> {
  return connectOn(webPlatform.dial, target, options)
}

/** Reads as much of a damaged store as can be trusted, and changes nothing. */
export function salvage(location: StoreLocation): Promise<Salvage> {
  return salvageOn(webPlatform, location)
}

/** Deletes a store's data for good. */
export function deleteStore(location: StoreLocation): Promise<void> {
  return deleteOn(webPlatform, location)
}
