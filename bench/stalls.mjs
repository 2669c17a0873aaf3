// The longest time for which a store of a million keys keeps the event loop from turning.
import assert from 'node:assert/strict'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { HOST, scratchDir, startMinium } from '../scripts/lib/servers.mjs'
import { range } from './data.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const KEYS = 1_000_000
const PER_TURN = 200

/**
 * @typedef {import('minium').Minium} Minium
 * @typedef {(open: (options?: import('minium').OpenOptions) => Promise<Minium>, watch: typeof longestStall) => Promise<number>} Measure
 */

/** @type {(work: () => Promise<unknown>) => Promise<number>} milliseconds */
export async function longestStall(work) {
  let [longest, isDone] = [0, false]
  const watching = (async () => {
    for (let last = performance.now(); !isDone; last = performance.now()) {
      await nextTurn()
      longest = Math.max(longest, performance.now() - last)
    }
  })()
  await work()
  isDone = true
  await watching
  return longest
}

/** @type {(db: Minium, deadline?: number) => Promise<Minium>} */
async function filled(db, deadline) {
  for (let first = 0; first < KEYS; first += PER_TURN) {
    const pairs = range(PER_TURN, (i) => [`key:${first + i}`, 'sixteen bytes...']).flat()
    await (deadline ? db.call('MSETEX', PER_TURN, pairs, 'PXAT', deadline) : db.call('MSET', pairs))
    await nextTurn()
  }
  return db
}

/** @type {(read: () => Promise<string>, wanted: RegExp) => Promise<void>} */
export async function until(read, wanted) {
  while (!wanted.test(await read())) await sleep(20)
}

/** @type {() => import('minium').OpenOptions} */
const onDisk = () => ({ dir: scratchDir(), durability: 'deferred' })

/** @type {{name: string, measure: Measure}[]} */
export const stallWorkloads = Object.entries(
  /** @type {Record<string, Measure>} */ ({
    async growth(open, watch) {
      const db = await open()
      return watch(() => filled(db))
    },
    async snapshot(open, watch) {
      const db = await filled(await open(onDisk()))
      return watch(() => db.save())
    },
    async load(open, watch) {
      const options = onDisk()
      await (await filled(await open(options))).close()
      return watch(async () => assert.equal(await (await open(options)).dbsize(), KEYS))
    },
    async 'full sync, as the replica'(open, watch) {
      const [server, db] = [await startMinium(), await open()]
      const primary = await filled(await (await import('minium')).connect(`redis://${HOST}:${server.port}`))
      await db.replicaof(HOST, server.port)
      const longest = await watch(() => until(() => db.info('replication'), /link_status:up/))
      await Promise.all([primary.close(), server.kill()])
      return longest
    },
    async 'mass expiry'(open, watch) {
      let ahead = 0
      const db = await filled(await open({ now: () => Date.now() + ahead }), Date.now() + 3_600_000)
      ahead = 7_200_000
      return watch(() => until(() => db.info('stats'), new RegExp(`expired_keys:${KEYS}`)))
    },
    async 'FLUSHALL ASYNC'(open, watch) {
      const db = await filled(await open())
      return watch(() => db.flushall('ASYNC').then(() => until(() => db.info('memory'), /pending_objects:0/)))
    },
  }),
).map(([name, measure]) => ({ name: `Stall: ${name}`, measure }))

/** @type {(chosen: typeof stallWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportStalls(chosen, { rounds }) {
  const [minium, printRow] = [await import('minium'), startTable(['Minium'], [], 'Longest, in ms')]
  for (const { name, measure } of chosen) {
    const Minium = async () => {
      /** @type {Minium[]} */
      const stores = []
      const longest = await measure(async (options) => {
        const db = await minium.open(options)
        stores.push(db)
        return db
      }, longestStall)
      await Promise.all(stores.map((db) => db.close()))
      return longest
    }
    printRow(name, await medianRates({ Minium }, rounds))
  }
}
