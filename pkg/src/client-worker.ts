// minium/client, in a Worker: `connect` with no engine.
import type { ConnectOptions, Minium, SentinelGroup } from './api.js'
import { createClient } from './client/client.js'
import { dial } from './cloudflare/dial.js'
import { ObjectTransport } from './cloudflare/object-transport.js'
import type { ObjectStub } from './cloudflare/stub.js'
import { connectOn } from './connect.js'
import * as discovery from './routing/discovery.js'

export * from './public.js'
export type { ObjectStub }

/** Gives the client of a `MiniumObject`. A function is called again whenever its stub has failed. */
export function connect(stub: ObjectStub | (() => ObjectStub)): Promise<Minium>
/** Connects to a server at ws:// or wss://. */
export function connect(target: string | SentinelGroup, options?: ConnectOptions): Promise<Minium>
export async function connect(
  target: ObjectStub | (() => ObjectStub) | string | SentinelGroup,
  options?: ConnectOptions,
): Promise<Minium> {
  // A stub seems to have every property, but has no such one of its own.
  if (Object(target) !== target || target instanceof URL || Object.hasOwn(target as object, 'sentinels'))
    return connectOn(dial, async () => discovery, target as string | SentinelGroup, options)
  if (options !== undefined) throw new TypeError('connect() takes no options with a Durable Object')
  if (typeof target === 'function') return createClient(new ObjectTransport(target))
  if (typeof (target as ObjectStub).fetch !== 'function')
    throw new TypeError("connect() takes a Durable Object's stub, such as env.STORE.getByName('name')")
  return createClient(new ObjectTransport(() => target as ObjectStub))
}
