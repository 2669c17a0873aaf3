import { parseAddress } from '../net/address.js'
import type { Wire } from '../net/wire.js'
import type { Identity } from './connection-state.js'
import type { Endpoint } from './reconnecting-socket.js'

/** How to connect to whichever server turns out to be the right one. */
export interface ConnectSettings extends Pick<Endpoint, 'timeout' | 'report'> {
  dial(url: URL, signal: AbortSignal): Promise<Wire>
  identity: Identity
}

/** A reply of names and values. */
export function fieldsOf(reply: unknown): Record<string, unknown> {
  const flat: unknown[] = Array.isArray(reply) ? reply : []
  return Object.fromEntries(flat.flatMap((name, at) => (at % 2 ? [] : [[name, flat[at + 1]]])))
}

/** A server that the one at `informant` has named. A host that is a URL needs no port. */
export function reportedUrl(informant: URL, host: string, port: unknown): URL {
  if (host.includes('://')) return parseAddress(host)
  const scheme = informant.protocol === 'rediss:' ? 'rediss' : 'redis'
  return parseAddress(
    `${scheme}://${host.includes(':') && !host.startsWith('[') ? `[${host}]` : host}:${port}`,
  )
}
