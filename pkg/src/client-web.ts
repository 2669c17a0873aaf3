// minium/client, in a browser: `connect` with no engine.
import type { ConnectOptions, Minium, SentinelGroup } from './api.js'
import { connectOn } from './connect.js'
import { dialFromBrowser } from './net/browser-socket.js'
import { onDemand } from './on-demand.js'

export * from './public.js'

const loadDiscovery = onDemand(() => import('./routing/discovery.js'))

/** Connects to a server at ws:// or wss://, to its cluster, or through sentinels. */
export function connect(target: string | SentinelGroup, options?: ConnectOptions): Promise<Minium> {
  return connectOn(dialFromBrowser, loadDiscovery, target, options)
}
