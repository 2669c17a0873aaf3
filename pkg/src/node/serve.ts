import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { type AddressInfo, BlockList, createServer, isIPv6, type Server, type Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Store } from '../engine/store.js'
import { openStore } from '../open.js'
import { type Settings, systemClock } from '../options.js'
import { nodePlatform } from './platform.js'
import { formatAddress, SocketPeer } from './socket-peer.js'

export interface ServeOptions {
  port: number
  bind: string
  /** Undefined for a store in memory. */
  dir: string | undefined
  config: Settings['config']
}

/** How long clients get to read their last replies once the store has closed. */
const FAREWELL_MS = 1000

/** Serves a store over TCP until SHUTDOWN, SIGTERM or SIGINT. */
export async function serve(options: ServeOptions): Promise<void> {
  const server = await listen(options)
  const { address, port } = server.address() as AddressInfo
  const opening = openStore(nodePlatform, {
    location: options.dir,
    config: options.config,
    now: systemClock,
    port,
  })
  const whenOpen = (use: (store: Store) => unknown): void => {
    // A failure to open or to close is reported below.
    opening.then(use).catch(() => {})
  }
  server.on('error', (error) => console.error(`minium: ${error.message}`))
  server.on('connection', (socket: Socket) => {
    // 'close' follows, and a client's broken connection is no concern of the server's.
    socket.on('error', () => {})
    whenOpen((store) =>
      store.accepting && !socket.destroyed ? new SocketPeer(store, socket) : socket.destroy(),
    )
  })
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => whenOpen((store) => store.close()))

  const store = await opening
  console.log(`Ready to accept connections on ${formatAddress(address, port)}`)
  const failure = await store.ended
  await Promise.race([once(server.close(), 'close'), sleep(FAREWELL_MS)])
  if (failure) throw failure
}

async function listen({ port, bind, config }: ServeOptions): Promise<Server> {
  const { address } = await lookup(bind)
  const password = config.findLast(([name]) => name === 'requirepass')?.[1]
  if (!isLoopback(address) && !password) {
    throw new Error(`--bind ${bind} lets other machines connect, so it needs --requirepass`)
  }
  const server = createServer({
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: 300_000,
    allowHalfOpen: true,
  })
  try {
    await once(server.listen(port, address), 'listening')
    return server
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error
    throw new Error(`${formatAddress(address, port)} is already in use: choose another --port`)
  }
}

function isLoopback(address: string): boolean {
  const loopback = new BlockList()
  loopback.addSubnet('127.0.0.0', 8)
  loopback.addAddress('::1', 'ipv6')
  return loopback.check(address, isIPv6(address) ? 'ipv6' : 'ipv4')
}
