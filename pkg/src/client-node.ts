// minium/client, in Node: `connect` with no engine.
import type { ConnectOptions, Minium, SentinelGroup } from './api.js'
import { connectOn } from './connect.js'
import { dial } from './node/dial.js'
import * as discovery from './routing/discovery.js'

export * from './public.js'

/** Connects to a server at redis://, rediss://, ws:// or wss://, to its cluster, or through sentinels. */
export function connect(target: string | SentinelGroup, options?: ConnectOptions): Promise<Minium> {
  return connectOn(dial, async () => discovery, target, options)
}
