import type { Minium, OpenOptions } from './api.js'
import { openOn } from './open.js'
import { webPlatform } from './web-platform.js'

export * from './public.js'

/** Opens a store: in memory, or in IndexedDB if `name` is given. */
export function open(options?: OpenOptions): Promise<Minium> {
  return openOn(webPlatform, options)
}
