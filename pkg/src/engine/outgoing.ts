import type { Peer, Store, StoreOptions } from '../engine/store.js'
import type { Dial } from '../net/dial.js'
import { routes } from '../net/routes.js'

/** How a store reaches the network in this runtime. */
export interface Networking {
  dial: Dial
  loadNetwork(): Promise<typeof import('./network.js')>
}

/** Lets an engine open connections of its own, such as a replica's to its primary. */
export function dialer(networking: Networking): Pick<StoreOptions, 'dial'> {
  return { dial: (store, id, url) => void connect(networking, store, id, url) }
}

async function connect(networking: Networking, store: Store, id: number, url: string): Promise<void> {
  const early: Uint8Array[] = []
  const attempt = new AbortController()
  const { signal } = attempt
  const waiting: Peer = {
    receive: (memory, start, end) => early.push(memory.slice(start, end)),
    hangUp: () => attempt.abort(),
  }
  store.attach(waiting, () => id)
  try {
    // This also puts the rest off until the engine's turn has ended.
    const { dialStore, WirePeer } = await networking.loadNetwork()
    const route = routes.get(url)
    const wire = await (route ? dialStore(route) : networking.dial(url, { signal }))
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
