import type { DeleteOptions, Minium, OpenOptions, Salvage, StoreLocation } from './api.js'
import { workerPlatform } from './cloudflare/platform.js'
import { deleteOn, openOn, salvageOn } from './open.js'

export * from './client-worker.js'
export { shard } from './shard/shard.js'

/** Opens a store in this isolate's memory. Call it while handling a request, not in the global scope. */
export function open(options?: OpenOptions): Promise<Minium> {
  return openOn(workerPlatform, options)
}

/** Rejects: a Worker has no stored data of its own. */
export function salvage(location: StoreLocation): Promise<Salvage> {
  return salvageOn(workerPlatform, location)
}

/** Rejects: a Worker has no stored data of its own. */
export function deleteStore(options: DeleteOptions): Promise<void> {
  return deleteOn(workerPlatform, options)
}
