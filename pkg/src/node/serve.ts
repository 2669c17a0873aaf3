import { announce } from './listeners.js'
import { nodePlatform } from './platform.js'
import { type ServerOptions, startServer } from './server.js'

/** Serves a store until SHUTDOWN, SIGTERM or SIGINT. */
export async function serve(options: ServerOptions): Promise<void> {
  const starting = startServer(nodePlatform, options, console)
  // A failure of the store is reported below.
  const stop = (): unknown => starting.then(({ store }) => store.close()).catch(() => {})
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, stop)
  const { listeners, ended } = await starting
  const [url] = options.isSentinel ? [] : listeners.urls
  if (url) console.log(`The playground is at ${url.replace('ws', 'http')}/`)
  announce(listeners)
  const failure = await ended
  if (failure) throw failure
}
