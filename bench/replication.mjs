// Replication between two Miniums and between two Redises, all in memory and on loopback.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Redis } from 'ioredis'
import { HOST, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const KEYS = 1_000_000
const FOLLOWERS = 200
const VALUE = 'v'.repeat(16)
/** Redis at its quickest: no pause before a sync, and no file at either end. */
const PROMPT = { 'repl-diskless-sync-delay': '0', 'repl-diskless-load': 'swapdb' }
const STARTERS = {
  Minium: () => startMinium({ config: { 'http-port': '0' } }),
  Redis: () => startRedis({ config: PROMPT }),
}

/**
 * @typedef {Redis & {port: number, url?: string}} Node
 * @typedef {(start: () => Promise<Node>, onEnd: (() => unknown)[]) => Promise<() => Promise<number>>} Prepare
 */

/** @type {(i: number) => string} */
const key = (i) => `key:${String(i).padStart(12, '0')}`

/** @type {(replica: Node, primary: Node) => Promise<void>} */
async function follow(replica, primary) {
  await replica.replicaof(HOST, primary.port)
  while (!(await replica.info('replication')).includes('master_link_status:up')) await sleep(2)
}

/** @type {(count: number, work: () => Promise<unknown>) => Promise<number>} */
async function rateOf(count, work) {
  const start = performance.now()
  await work()
  return (1000 * count) / (performance.now() - start)
}

/** @type {{name: string, prepare: Prepare}[]} */
export const replicationWorkloads = [
  {
    name: 'Replication: keys in a full sync of a million',
    async prepare(start) {
      const primary = await start()
      for (let first = 0; first < KEYS; first += 10_000)
        await primary.mset(Array.from({ length: 10_000 }, (_, i) => [key(first + i), VALUE]).flat())
      return async () => {
        const replica = await start()
        const rate = await rateOf(KEYS, () => follow(replica, primary))
        assert.equal(await replica.dbsize(), KEYS)
        await replica.replicaof('NO', 'ONE')
        return rate
      }
    },
  },
  {
    name: 'Replication: lone writes seen on the replica (1 ÷ lag)',
    async prepare(start) {
      const [primary, replica] = [await start(), await start()]
      await follow(replica, primary)
      await replica.config('SET', 'notify-keyspace-events', 'E$')
      await replica.subscribe('__keyevent@0__:set')
      return () =>
        rateOf(2000, async () => {
          for (let i = 0; i < 2000; i++) {
            const [[, seen]] = await Promise.all([once(replica, 'message'), primary.set(key(i), VALUE)])
            assert.equal(seen, key(i))
          }
        })
    },
  },
  {
    // The replicas are Minium stores in this process for both. They reach Redis over TCP, as it has no WebSocket.
    name: `Replication: writes that reach ${FOLLOWERS} WebSocket replicas`,
    async prepare(start, onEnd) {
      const [{ open }, primary] = [await import('minium'), await start()]
      for (let i = 0; i < FOLLOWERS; i++) {
        const db = await open()
        onEnd.push(() => db.close())
        await db.replicaof(primary.url ?? `redis://${HOST}:${primary.port}`)
      }
      await primary.set(key(0), VALUE)
      while ((await primary.wait(FOLLOWERS, 100)) < FOLLOWERS);
      return () =>
        rateOf(5000, async () => {
          for (let first = 0; first < 5000; first += 100)
            await Promise.all(Array.from({ length: 100 }, (_, i) => primary.set(key(first + i), VALUE)))
          assert.equal(await primary.wait(FOLLOWERS, 0), FOLLOWERS)
        })
    },
  },
]

/** @type {(chosen: typeof replicationWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportReplication(chosen, { rounds }) {
  const printRow = startTable(Object.keys(STARTERS), [{ title: '÷ Redis', of: 'Minium', against: ['Redis'] }])
  for (const { name, prepare } of chosen) {
    /** @type {(() => unknown)[]} */
    const onEnd = []
    /** @type {Record<string, () => Promise<number>>} */
    const measurers = {}
    for (const [kind, startServer] of Object.entries(STARTERS)) {
      measurers[kind] = await prepare(async () => {
        const { port, kill, url } = await startServer()
        const client = new Redis(port, HOST)
        onEnd.push(kill, () => client.disconnect())
        return Object.assign(client, { port, url })
      }, onEnd)
    }
    printRow(name, await medianRates(measurers, rounds))
    for (const end of onEnd.reverse()) await end()
  }
}
