import type { ExposeOptions, Stop } from '../api.js'
import { rejectUnknownOptions } from '../checks.js'
import { kindOf } from '../client/arguments.js'
import type { Store } from '../engine/store.js'
import type { Platform } from '../platform.js'
import { Backoff } from './backoff.js'
import { greet } from './greet.js'
import { EXPOSE, Trunk } from './trunk.js'
import type { Wire } from './wire.js'
import { acceptWire } from './wire-peer.js'

/** Serves a store to the clients of a relay. Only the first attempt to reach the relay can fail the call. */
export async function expose(
  store: Store,
  dial: Platform['dial'],
  url: string,
  options: ExposeOptions,
): Promise<Stop> {
  const { token, tls, ...unknown } = kindOf(options) === 'Object' ? options : ({} as ExposeOptions)
  rejectUnknownOptions('expose', unknown)
  if (typeof token !== 'string' || token === '') throw new TypeError('expose needs the option "token"')

  const stopping = new AbortController()
  const { signal } = stopping
  let wire: Wire | undefined
  const stop = (): void => {
    stopping.abort()
    wire?.close()
  }
  store.ended.then(stop)

  const backoff = new Backoff()
  const join = async (): Promise<Trunk> => {
    wire = await dial(url, { signal, tls })
    if (signal.aborted) stop()
    const early = await greet(wire, [EXPOSE, ['AUTH', token]])
    backoff.connected()
    return new Trunk(wire, early, (stream) => acceptWire(store, stream))
  }
  const keepUp = async (first: Trunk): Promise<void> => {
    await first.closed
    while (!signal.aborted) {
      await backoff.pause(signal)
      // Even a relay that refuses the token may be started again with the right one.
      await join().then(
        (trunk) => trunk.closed,
        () => {},
      )
    }
  }
  const stopped = keepUp(await join())
  return () => {
    stop()
    return stopped
  }
}
