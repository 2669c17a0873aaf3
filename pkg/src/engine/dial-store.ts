import type { Minium } from '../api.js'
import { ConnectionError } from '../errors.js'
import { pipe } from '../net/pipe.js'
import type { Wire } from '../net/wire.js'
import { servingOf } from '../session/serving.js'

/** Each connection gets a port of its own, by which MONITOR and CLIENT LIST tell it from the others. */
let lastPort = 0

/** Connects to a store in this process, for as long as the client that `route` gives is open. */
export async function dialStore(route: () => unknown): Promise<Wire> {
  // The app's function may throw anything, and the engine needs a message.
  const db = await (async () => route())().catch((cause) => {
    throw new ConnectionError(String(Object(cause).message ?? cause), { cause })
  })
  const accept = await servingOf(db).acceptor()
  lastPort = (lastPort % 65_535) + 1
  const { client, server } = pipe(`127.0.0.1:${lastPort}`, '127.0.0.1:0')
  ;(db as Minium).onClose(() => server.destroy())
  accept(server)
  return client
}
