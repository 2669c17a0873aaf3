import { asyncDispose } from '../dispose.js'
import { clientOf } from '../open.js'
import type { Addresses } from './listeners.js'
import { nodePlatform } from './platform.js'
import type { ServeOptions, Server } from './serve-api.js'
import { readServeOptions } from './serve-options.js'
import { startServer } from './server.js'

/** A wildcard is an address to listen on, and not one to dial. */
const dialable = (url: string): string =>
  url.replace('//0.0.0.0:', '//127.0.0.1:').replace('//[::]:', '//[::1]:')

function urlsOf({ addresses, urls, port }: Addresses): Pick<Server, 'url' | 'wsUrl' | 'restUrl'> {
  const [wsUrl] = urls.map(dialable)
  const [direct] = addresses.map((at) => (port === undefined ? `unix://${at}` : dialable(`redis://${at}`)))
  // A server with nothing to listen on does not start.
  return { url: (direct ?? wsUrl) as string, wsUrl, restUrl: wsUrl?.replace('ws', 'http') }
}

/** Opens a store and serves it to Redis clients, and with `httpPort` to browsers. Resolves once it listens. */
export async function serve(options: ServeOptions = {}): Promise<Server> {
  const started = await startServer(nodePlatform, readServeOptions(options), console)
  const { store, location, listeners, hooks, ended, db = clientOf(nodePlatform, store, location) } = started
  const close = async (): Promise<void> => {
    // The client completes its own calls first, but may have ended before, as after QUIT. `ended` has any failure.
    await db.close().catch(() => {})
    await store.close().catch(() => {})
    const failure = await ended
    if (failure) throw failure
  }
  const reauthenticate = async (user?: string): Promise<void> => hooks?.reauthenticate(user)
  const server = { ...urlsOf(listeners), db, closed: ended, reauthenticate, close, [asyncDispose]: close }
  // The compiler does not know `asyncDispose` for the symbol that it is.
  return server as unknown as Server
}
