import type { Minium, OpenOptions } from './api.js'
import { nodePlatform } from './node/platform.js'
import { openOn } from './open.js'

export * from './public.js'

/** Opens a store: in memory, or in files if `dir` is given. */
export function open(options?: OpenOptions): Promise<Minium> {
  return openOn(nodePlatform, options)
}
