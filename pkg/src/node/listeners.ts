import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { chmodSync, lstatSync, rmSync } from 'node:fs'
import {
  type AddressInfo,
  BlockList,
  connect,
  createServer,
  isIPv6,
  type ListenOptions,
  type Server,
} from 'node:net'
import { resolve } from 'node:path'
import type { Plan } from '../engine/instance.js'
import type { Wire } from '../net/wire.js'
import { formatAddress, SocketWire, TCP_OPTIONS } from './socket-wire.js'

export interface Listeners {
  servers: Server[]
  /** Each as `host:port` or a path. */
  addresses: string[]
  port: number | undefined
}

type Accept = (wire: Wire) => void

const WILDCARDS = new Map([
  ['*', '0.0.0.0'],
  ['::*', '::'],
])
/** Why an address that is marked as optional may be skipped. */
const UNAVAILABLE = new Set(['EADDRNOTAVAIL', 'EAFNOSUPPORT', 'EPROTONOSUPPORT'])

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? ''

export async function listen(plan: Plan, accept: Accept): Promise<Listeners> {
  const listeners: Listeners = { servers: [], addresses: [], port: undefined }
  for (const { host, optional } of plan.port === undefined ? [] : await hostsOf(plan)) {
    const port = listeners.port ?? plan.port
    try {
      const server = await start({ host, port, ipv6Only: isIPv6(host) }, accept)
      listeners.port = (server.address() as AddressInfo).port
      listeners.servers.push(server)
      listeners.addresses.push(formatAddress(host, listeners.port))
    } catch (error) {
      if (codeOf(error) === 'EADDRINUSE') {
        throw new Error(`${formatAddress(host, port)} is already in use: choose another --port`)
      }
      if (!optional || !UNAVAILABLE.has(codeOf(error))) throw error
    }
  }
  if (plan.socket) {
    const path = resolve(plan.dir, plan.socket)
    await removeIfAbandoned(path)
    listeners.servers.push(await start({ path }, accept))
    listeners.addresses.push(path)
    if (plan.socketMode) chmodSync(path, plan.socketMode)
  }
  if (listeners.servers.length === 0) throw new Error('there is nothing to listen on: set port or unixsocket')
  return listeners
}

/** All are checked before any is bound. */
function hostsOf({ bind, isOpen }: Plan): Promise<{ host: string; optional: boolean }[]> {
  const hosts = (bind.match(/\S+/g) ?? []).map(async (given) => {
    const name = given.replace(/^-/, '')
    const { address } = await lookup(WILDCARDS.get(name) ?? name)
    if (isOpen && !isLoopback(address)) {
      throw new Error(
        `bind ${name} lets other machines connect, so it needs --requirepass, or a password for the default user`,
      )
    }
    return { host: address, optional: name !== given }
  })
  return Promise.all(hosts)
}

async function start(where: ListenOptions, accept: Accept): Promise<Server> {
  const server = createServer({ ...TCP_OPTIONS, allowHalfOpen: true }, (socket) =>
    accept(new SocketWire(socket, where.path)),
  )
  await once(server.listen(where), 'listening')
  return server.on('error', (error) => console.error(`minium: ${error.message}`))
}

/** A server that was killed leaves its socket's file behind. */
async function removeIfAbandoned(path: string): Promise<void> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSocket()) return
  const probe = connect(path)
  await once(probe, 'connect').catch((error) => codeOf(error) === 'ECONNREFUSED' && rmSync(path))
  probe.destroy()
}

function isLoopback(address: string): boolean {
  const loopback = new BlockList()
  loopback.addSubnet('127.0.0.0', 8)
  loopback.addAddress('::1', 'ipv6')
  return loopback.check(address, isIPv6(address) ? 'ipv6' : 'ipv4')
}
