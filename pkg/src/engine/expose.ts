import type { ExposeOptions, Stop } from '../api.js'
import { checkOption, kindOf, rejectUnknownOptions } from '../checks.js'
import type { Store } from '../engine/store.js'
import { Backoff } from '../net/backoff.js'
import type { Dial } from '../net/dial.js'
import { handshake } from '../net/handshake.js'
import { EXPOSE, Multiplexer } from '../net/multiplexer.js'
import type { Wire } from '../net/wire.js'
import { acceptWire } from './wire-peer.js'

/** Serves a store to the clients of a relay. Only the first attempt to reach the relay can fail the call. */
export async function expose(store: Store, dial: Dial, url: string, options: ExposeOptions): Promise<Stop> {
  const { token, tls, onStatus, ...unknown } = kindOf(options) === 'Object' ? options : ({} as ExposeOptions)
  rejectUnknownOptions('expose', unknown)
  if (typeof token !== 'string' || token === '') throw new TypeError('expose needs the option "token"')
  checkOption('onStatus', onStatus, typeof onStatus === 'function', 'a function')

  const stopping = new AbortController()
  const { signal } = stopping
  let wire: Wire | undefined
  const stop = (): void => {
    stopping.abort()
    wire?.close()
  }
  store.ended.then(stop)

  const backoff = new Backoff()
  const join = async (): Promise<Multiplexer> => {
    wire = await dial(url, { signal, tls })
    if (signal.aborted) stop()
    const early = await handshake(wire, [EXPOSE, ['AUTH', token]])
    backoff.connected()
    return new Multiplexer(wire, { early, accept: (stream) => acceptWire(store, stream) })
  }
  const report = (status: 'reconnecting' | 'connected'): void =>
    // The listener may throw, so it runs apart.
    queueMicrotask(() => signal.aborted || onStatus?.(status))
  const keepUp = async (first: Multiplexer): Promise<void> => {
    await first.closed
    report('reconnecting')
    while (!signal.aborted) {
      await backoff.pause(signal)
      // Even a relay that refuses the token may be started again with the right one.
      const multiplexer = await join().catch(() => undefined)
      if (!multiplexer) continue
      report('connected')
      await multiplexer.closed
      report('reconnecting')
    }
  }
  const stopped = keepUp(await join())
  return () => {
    stop()
    return stopped
  }
}
