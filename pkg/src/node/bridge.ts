import { isWebSocket, parseAddress } from '../net/address.js'
import { handshake } from '../net/handshake.js'
import { splice, type Wire } from '../net/wire.js'
import { dial } from './dial.js'
import { type Admission, guardWith, rejectClient } from './gate.js'
import { DEFAULT_HTTP_PORT, DEFAULT_PORT, readFlags, runProxy } from './proxy.js'

const UNGUARDED: Admission = { isStore: false, reply: new Uint8Array(), early: new Uint8Array() }

/** Gives each client a connection of its own to the upstream server, and passes their bytes on unread. */
export function bridge(args: string[]): Promise<void> {
  const { plan, flag } = readFlags(args, ['upstream', 'upstream-user', 'upstream-password', 'requirepass'])
  const address = flag('upstream')
  if (address === undefined) throw new Error('bridge needs --upstream: see minium --help')
  const upstream = parseAddress(address)
  if (upstream.username || upstream.password) {
    throw new Error(
      '--upstream must not hold a login: use --upstream-password, or let clients send their own',
    )
  }
  if (!isWebSocket(upstream) && (upstream.search || !/^\/?0?$/.test(upstream.pathname))) {
    throw new Error('--upstream cannot name a database: clients select their own')
  }
  const password = flag('requirepass') ?? process.env.MINIUM_PASSWORD
  const user = flag('upstream-user')
  const upstreamPassword = flag('upstream-password') ?? process.env.MINIUM_UPSTREAM_PASSWORD
  if (user && !upstreamPassword) throw new Error('--upstream-user needs --upstream-password')
  if (plan.port === undefined && plan.httpPort === undefined) {
    if (isWebSocket(upstream)) plan.port = DEFAULT_PORT
    else plan.httpPort = DEFAULT_HTTP_PORT
  }

  let lastFailure: string | undefined
  async function join(client: Wire, { isStore, reply, early }: Admission): Promise<void> {
    if (isStore) return rejectClient(client, 'this is a bridge, not a relay')
    try {
      const server = await dial(upstream)
      const login = upstreamPassword && ['AUTH', ...(user ? [user] : []), upstreamPassword]
      client.write(Buffer.concat([reply, ...(login ? [await handshake(server, [login])] : [])]))
      server.write(early)
      splice(client, server)
      lastFailure = undefined
    } catch (error) {
      const { message } = error as Error
      // Once, and not for each client that tries.
      if (message !== lastFailure) console.error(`minium: upstream: ${message}`)
      lastFailure = message
      rejectClient(client, `the bridge has no upstream: ${message}`)
    }
  }

  return runProxy({ ...plan, isOpen: !password }, (client) =>
    password ? guardWith(password, client, (admission) => join(client, admission)) : join(client, UNGUARDED),
  )
}
