// The time from killing a primary's process to ioredis's next write, with the same settings for both.
import { setTimeout as sleep } from 'node:timers/promises'
import { Cluster, Redis } from 'ioredis'
import { addressOf, manage, prepareSentinel, watching } from '../scripts/lib/fleets.mjs'
import { freePort, HOST, scratchDir, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const TIMEOUT_MS = 2000
const RETRY_MS = 20

/**
 * @typedef {import('../scripts/lib/servers.mjs').Server} Server
 * @typedef {(() => unknown)[]} Endings
 * @typedef {(kind: string, onEnd: Endings) => Promise<{client: Redis | Cluster, primary: Server}>} Prepare
 */

/** @type {(kind: string, onEnd: Endings, config: Record<string, string>) => Promise<Server>} */
async function startServer(kind, onEnd, config) {
  /** @type {Record<string, string>} */
  const own =
    kind === 'Redis' ? { 'repl-diskless-sync-delay': '0', 'cluster-port': String(await freePort()) } : {}
  const start = kind === 'Redis' ? startRedis : startMinium
  const server = await start({ dir: scratchDir(), config: { appendfsync: 'everysec', ...own, ...config } })
  onEnd.push(server.kill)
  return server
}

/** @type {(port: number, command: string[], wanted: string) => Promise<void>} */
async function untilItSays(port, [name = '', ...args], wanted) {
  const client = new Redis(port, HOST, { enableReadyCheck: false }).on('error', () => {})
  while (!String(await client.call(name, ...args)).includes(wanted)) await sleep(50)
  client.disconnect()
}

/** @type {{name: string, prepare: Prepare}[]} */
export const failoverWorkloads = [
  {
    name: 'Failover: Sentinel',
    async prepare(kind, onEnd) {
      const primary = await startServer(kind, onEnd, {})
      for (let i = 0; i < 2; i++) {
        const replica = await startServer(kind, onEnd, { replicaof: `${HOST} ${primary.port}` })
        await untilItSays(replica.port, ['INFO'], 'master_link_status:up')
      }
      const sentinels = []
      for (let i = 0; i < 3; i++) {
        const { port, start } = await prepareSentinel(kind, watching(primary.port, TIMEOUT_MS))
        onEnd.push((await start()).kill)
        sentinels.push({ host: HOST, port })
      }
      for (const { port } of sentinels) await untilItSays(port, ['INFO'], 'slaves=2,sentinels=3')
      const retries = {
        retryStrategy: () => RETRY_MS,
        sentinelRetryStrategy: () => RETRY_MS,
        maxRetriesPerRequest: null,
      }
      return { primary, client: new Redis({ name: 'mymaster', sentinels, ...retries }) }
    },
  },
  {
    name: 'Failover: Cluster',
    async prepare(kind, onEnd) {
      const config = { 'cluster-enabled': 'yes', 'cluster-node-timeout': String(TIMEOUT_MS) }
      /** @type {Server[]} */
      const nodes = []
      while (nodes.length < 6) nodes.push(await startServer(kind, onEnd, config))
      await manage('create', ...nodes.map(addressOf), '--cluster-replicas', 1)
      for (const { port } of nodes.slice(3)) await untilItSays(port, ['INFO'], 'master_link_status:up')
      for (const { port } of nodes) await untilItSays(port, ['CLUSTER', 'INFO'], 'state:ok')
      const retries = {
        retryDelayOnFailover: RETRY_MS,
        retryDelayOnClusterDown: RETRY_MS,
        maxRedirections: 10_000,
      }
      // The key "b" is in the first node's slots.
      return { primary: /** @type {Server} */ (nodes[0]), client: new Cluster(nodes.map(addressOf), retries) }
    },
  },
]

/** @type {(prepare: Prepare, kind: string) => Promise<number>} seconds */
async function timeRecovery(prepare, kind) {
  /** @type {Endings} */
  const onEnd = []
  const { client, primary } = await prepare(kind, onEnd)
  client.on('error', () => {})
  await client.set('b', 'before')
  // So that the kill falls anywhere between two pings.
  await sleep(1000 + 1000 * Math.random())
  const start = performance.now()
  await primary.kill()
  await client.set('b', 'after')
  const seconds = (performance.now() - start) / 1000
  client.disconnect()
  await Promise.all(onEnd.map((end) => end()))
  return seconds
}

/** @type {(chosen: typeof failoverWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportFailover(chosen, { rounds }) {
  const kinds = ['Minium', 'Redis']
  const printRow = startTable(
    kinds,
    [{ title: "Times Redis's time", of: 'Minium', against: ['Redis'] }],
    'Seconds',
  )
  for (const { name, prepare } of chosen) {
    const measurers = kinds.map((kind) => [kind, () => timeRecovery(prepare, kind)])
    printRow(name, await medianRates(Object.fromEntries(measurers), rounds))
  }
}
