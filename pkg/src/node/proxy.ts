import { once } from 'node:events'
import type { Socket } from 'node:net'
import { parseArgs } from 'node:util'
import type { Wire } from '../net/wire.js'
import { announce, type ListenPlan, listen } from './listeners.js'

export const DEFAULT_PORT = 6379
export const DEFAULT_HTTP_PORT = 6380
const DEFAULT_MAX_CLIENTS = '10000'

type ProxyPlan = ListenPlan & { maxClients: number }

const LISTENING_FLAGS = [
  'port',
  'http-port',
  'bind',
  'allow-origin',
  'allow-host',
  'tls-cert-file',
  'tls-key-file',
  'maxclients',
]

/** Reads the flags that the bridge and the relay share, and one's `own`. */
export function readFlags(args: string[], own: string[]) {
  const options = Object.fromEntries(
    [...LISTENING_FLAGS, ...own].map((name) => [name, { type: 'string', multiple: true } as const]),
  )
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true })
  // Not repeated, since it may be a secret that has lost its flag.
  if (positionals.length > 0) throw new Error('each flag takes one value: see minium --help')
  const flag = (name: string): string | undefined => values[name]?.at(-1)
  const port = (name: string): number | undefined => {
    const text = flag(name)
    if (text === undefined) return undefined
    if (/^\d+$/.test(text) && Number(text) <= 65535) return Number(text)
    throw new Error(`--${name} must be between 0 and 65535`)
  }
  const maxClients = flag('maxclients') ?? DEFAULT_MAX_CLIENTS
  if (!/^[1-9]\d*$/.test(maxClients)) throw new Error('--maxclients must be a whole number above 0')
  const plan: Omit<ProxyPlan, 'isOpen'> = {
    maxClients: Number(maxClients),
    port: port('port'),
    httpPort: port('http-port'),
    bind: values.bind?.join(' ') ?? '127.0.0.1',
    allowOrigin: values['allow-origin']?.join(' ') ?? '',
    allowHost: values['allow-host']?.join(' ') ?? '',
    tlsCertFile: flag('tls-cert-file') ?? '',
    tlsKeyFile: flag('tls-key-file') ?? '',
    socket: '',
    socketMode: 0,
    dir: '',
  }
  return { plan, flag }
}

/** Hands over each connection until SIGTERM or SIGINT, and then closes them. */
export async function runProxy(plan: ProxyPlan, accept: (wire: Wire) => void): Promise<void> {
  const signalled = Promise.race(['SIGTERM', 'SIGINT'].map((signal) => once(process, signal)))
  const listeners = await listen(plan, accept)
  const sockets = new Set<Socket>()
  for (const server of listeners.servers) {
    server.maxConnections = plan.maxClients
    server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))))
  }
  announce(listeners)
  await signalled
  for (const socket of sockets) socket.destroySoon()
  await listeners.stop()
}
