// The JavaScript of `minium` that a page fetches when it first uses the network or shards. It is one module, because
// its parts share code: see on-demand.ts.
import type { ConnectOptions, Minium, SentinelGroup } from './api.js'
import { connectOn } from './connect.js'
import { dialFromBrowser } from './net/browser-socket.js'
import * as discovery from './routing/discovery.js'

export * from './engine/network.js'
export { shard } from './shard/shard.js'
export { dialFromBrowser }

export function connect(target: string | SentinelGroup, options?: ConnectOptions): Promise<Minium> {
  return connectOn(dialFromBrowser, async () => discovery, target, options)
}
