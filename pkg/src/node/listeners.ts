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
  type Socket,
} from 'node:net'
import { resolve } from 'node:path'
import { clearTimeout, setTimeout } from 'node:timers'
import type { Plan } from '../engine/instance.js'
import type { Wire } from '../net/wire.js'
import { codeOf } from './error-code.js'
import { type HttpOptions, prepareHttp } from './http.js'
import { formatAddress, SocketWire, TCP_OPTIONS } from './socket-wire.js'

export interface ListenPlan
  extends Omit<Plan, 'redisFiles' | 'ignored' | 'ioThreads'>,
    Pick<HttpOptions, 'hasPlayground' | 'takesTokens'> {
  /** Other threads listen on the same ports. */
  sharesPorts?: boolean
}

export interface Addresses {
  /** Each as `host:port` or a path. */
  addresses: string[]
  /** Those of `httpPort`. */
  urls: string[]
  port: number | undefined
  httpPort: number | undefined
  /** The setting that lets strangers connect, if there is one. */
  exposure: string | undefined
}

export interface Listening extends Addresses {
  /** Resolves once the clients have gone, or have had their time and been dropped. */
  stop(): Promise<void>
}

interface Bound extends Pick<Addresses, 'addresses' | 'port'> {
  servers: Server[]
}

type Accept = (wire: Wire) => void

const WILDCARDS = new Map([
  ['*', '0.0.0.0'],
  ['::*', '::'],
])
/** Why an address that is marked as optional may be skipped. */
const UNAVAILABLE = new Set(['EADDRNOTAVAIL', 'EAFNOSUPPORT', 'EPROTONOSUPPORT'])

const entriesOf = (list: string): string[] => list.match(/\S+/g) ?? []

/** How long clients get to read their last replies. */
const FAREWELL_MS = 1000

/** Each server's open connections. */
const connections = new WeakMap<Server, Set<Socket>>()

/** If one address cannot be had, none is kept. */
export async function listen(plan: ListenPlan, accept: Accept): Promise<Listening & Bound> {
  const servers: Server[] = []
  const track = (server: Server): Server => {
    const sockets = new Set<Socket>()
    servers.push(server)
    connections.set(server, sockets)
    return server.on('connection', (socket) =>
      sockets.add(socket.once('close', () => sockets.delete(socket))),
    )
  }
  try {
    const listening = await listenWith(track, plan, accept)
    return { ...listening, stop: () => stopServers(listening.servers) }
  } catch (error) {
    await stopServers(servers)
    throw error
  }
}

async function listenWith(
  track: (server: Server) => Server,
  plan: ListenPlan,
  accept: Accept,
): Promise<Addresses & Bound> {
  const http = httpOptionsOf(plan)
  const hosts = plan.port === undefined && !http ? [] : await hostsOf(plan)
  const exposure = exposureOf(hosts, http)
  if (plan.isOpen && exposure) {
    throw new Error(`${exposure}, so it needs --requirepass, or a password for the default user`)
  }
  const newHttpServer = http && (await prepareHttp(http, accept))
  const newRespServer = (path?: string): Server =>
    track(
      createServer({ ...TCP_OPTIONS, allowHalfOpen: true }, (socket) => accept(new SocketWire(socket, path))),
    )

  const tcp = await bindAll(hosts, plan, 'port', newRespServer)
  const web = newHttpServer && (await bindAll(hosts, plan, 'httpPort', () => track(newHttpServer())))
  const listeners: Addresses & Bound = {
    ...tcp,
    httpPort: web?.port,
    exposure,
    servers: [...tcp.servers, ...(web?.servers ?? [])],
    urls: web?.addresses.map((address) => `${http?.tls ? 'wss' : 'ws'}://${address}`) ?? [],
  }
  if (plan.socket) {
    const path = resolve(plan.dir, plan.socket)
    await removeIfAbandoned(path)
    listeners.servers.push(await start(newRespServer(path), { path }))
    listeners.addresses.push(path)
    if (plan.socketMode) chmodSync(path, plan.socketMode)
  }
  if (listeners.servers.length === 0) {
    throw new Error('there is nothing to listen on: set port, http-port or unixsocket')
  }
  return listeners
}

export function announce({ urls, addresses }: Addresses): void {
  const lines = [
    ...urls.map((url) => `WebSockets on ${url}`),
    ...addresses.map((at) => `connections on ${at}`),
  ]
  console.log(lines.map((line) => `Ready to accept ${line}`).join('\n'))
}

async function stopServers(servers: Server[]): Promise<void> {
  const timer = setTimeout(() => {
    for (const server of servers) for (const socket of connections.get(server) ?? []) socket.destroy()
  }, FAREWELL_MS)
  await Promise.all(servers.map((server) => once(server.close(), 'close')))
  clearTimeout(timer)
}

function httpOptionsOf(plan: ListenPlan): HttpOptions | undefined {
  const { tlsCertFile, tlsKeyFile, dir } = plan
  if (!tlsCertFile !== !tlsKeyFile) throw new Error('give both tls-cert-file and tls-key-file')
  if (plan.httpPort === undefined) {
    if (tlsCertFile) throw new Error('a certificate serves only wss://, so it needs http-port')
    return undefined
  }
  return {
    origins: entriesOf(plan.allowOrigin),
    hasPlayground: plan.hasPlayground,
    takesTokens: plan.takesTokens,
    hosts: entriesOf(plan.allowHost),
    tls: tlsCertFile ? { certFile: resolve(dir, tlsCertFile), keyFile: resolve(dir, tlsKeyFile) } : undefined,
  }
}

interface Host {
  name: string
  host: string
  optional: boolean
}

function exposureOf(hosts: Host[], http: HttpOptions | undefined): string | undefined {
  if (http?.origins.includes('*')) return 'allow-origin * lets any web page connect'
  const outer = hosts.find(({ host }) => !isLoopback(host))
  return outer && `bind ${outer.name} lets other machines connect`
}

function hostsOf({ bind }: ListenPlan): Promise<Host[]> {
  const hosts = entriesOf(bind).map(async (given) => {
    const name = given.replace(/^-/, '')
    const { address } = await lookup(WILDCARDS.get(name) ?? name)
    return { name, host: address, optional: name !== given }
  })
  return Promise.all(hosts)
}

/** Listens on one port of every host, unless there is no port. */
async function bindAll(
  hosts: Host[],
  plan: ListenPlan,
  setting: 'port' | 'httpPort',
  newServer: () => Server,
): Promise<Bound> {
  const [wanted, flag] = [plan[setting], setting === 'port' ? '--port' : '--http-port']
  const sharing = plan.sharesPorts ? { reusePort: true } : {}
  const bound: Bound = { servers: [], addresses: [], port: undefined }
  for (const { host, optional } of wanted === undefined ? [] : hosts) {
    const port = bound.port ?? wanted
    try {
      const server = await start(newServer(), { host, port, ipv6Only: isIPv6(host), ...sharing })
      bound.port = (server.address() as AddressInfo).port
      bound.servers.push(server)
      bound.addresses.push(formatAddress(host, bound.port))
    } catch (error) {
      if (codeOf(error) === 'EADDRINUSE') {
        throw new Error(`${formatAddress(host, port)} is already in use: choose another ${flag}`)
      }
      if (!optional || !UNAVAILABLE.has(codeOf(error))) throw error
    }
  }
  return bound
}

async function start(server: Server, where: ListenOptions): Promise<Server> {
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
