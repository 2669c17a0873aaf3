import type { Peer, Store, StoreOptions } from '../engine/store.js'
import type { Platform } from '../platform.js'
import { WirePeer } from './wire-peer.js'

/** Lets an engine open connections of its own, such as a replica's to its primary. */
export function dialer(platform: Pick<Platform, 'dial'>): Pick<StoreOptions, 'dial'> {
  return { dial: (store, id, url) => void openLink(platform, store, id, url) }
}

async function openLink(
  platform: Pick<Platform, 'dial'>,
  store: Store,
  id: number,
  url: string,
): Promise<void> {
  const early: Uint8Array[] = []
  const attempt = new AbortController()
  const { signal } = attempt
  const waiting: Peer = {
    receive: (memory, start, end) => early.push(memory.slice(start, end)),
    hangUp: () => attempt.abort(),
  }
  store.attach(waiting, () => id)
  try {
    // Not before the engine's turn has ended.
    const wire = await Promise.resolve().then(() => platform.dial(url, { signal }))
    if (signal.aborted || !store.accepting) return wire.destroy()
    const peer = new WirePeer(store, wire, ({ bindings }) => {
      bindings.link_opened(id, wire.local)
      return id
    })
    for (const bytes of early) peer.receive(bytes, 0, bytes.length)
  } catch (error) {
    if (!signal.aborted) store.pump(({ bindings }) => bindings.link_failed(id, (error as Error).message))
    store.detach(id, waiting)
  }
}
