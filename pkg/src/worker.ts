import type { ConnectOptions, Minium, OpenOptions, Salvage, SentinelGroup, StoreLocation } from './api.js'
import { createClient } from './client/client.js'
import { ObjectConnection } from './cloudflare/object-connection.js'
import { workerPlatform } from './cloudflare/platform.js'
import type { ObjectStub } from './cloudflare/stub.js'
import { deleteOn, openOn, salvageOn } from './open.js'
import { connectOn } from './remote/connect.js'

export * from './public.js'
export type { ObjectStub }

/** Opens a store in this isolate's memory. Call it while handling a request, not in the global scope. */
export function open(options?: OpenOptions): Promise<Minium> {
  return openOn(workerPlatform, options)
}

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
    return connectOn(workerPlatform.dial, target as string | SentinelGroup, options)
  if (options !== undefined) throw new TypeError('connect() takes no options with a Durable Object')
  if (typeof target === 'function') return createClient(new ObjectConnection(target))
  if (typeof (target as ObjectStub).fetch !== 'function')
    throw new TypeError("connect() takes a Durable Object's stub, such as env.STORE.getByName('name')")
  return createClient(new ObjectConnection(() => target as ObjectStub))
}

/** Rejects: a Worker has no stored data of its own. */
export function salvage(location: StoreLocation): Promise<Salvage> {
  return salvageOn(workerPlatform, location)
}

/** Rejects: a Worker has no stored data of its own. */
export function deleteStore(location: StoreLocation): Promise<void> {
  return deleteOn(workerPlatform, location)
}
