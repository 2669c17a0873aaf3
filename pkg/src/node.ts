import type { DeleteOptions, Minium, OpenOptions, Salvage, StoreLocation } from './api.js'
import { nodePlatform } from './node/platform.js'
import { deleteOn, openOn, salvageOn } from './open.js'

export * from './client-node.js'
export { shard } from './shard/shard.js'

/** Opens a store: in memory, or in files if `dir` is given. */
export function open(options?: OpenOptions): Promise<Minium> {
  return openOn(nodePlatform, options)
}

/** Reads as much of a damaged store as can be trusted, and changes nothing. */
export function salvage(location: StoreLocation): Promise<Salvage> {
  return salvageOn(nodePlatform, location)
}

/** Deletes a store's data for good. */
export function deleteStore(options: DeleteOptions): Promise<void> {
  return deleteOn(nodePlatform, options)
}
