// Bloom filters in batches, beside npm's libraries. Each filter is made for the same capacity and error rate.
import assert from 'node:assert/strict'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { findNpmTools } from '../scripts/toolchain.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const ERROR = 0.01
const BATCH = 1000
const LIBRARIES = ['bloomfilter', 'bloom-filters']

/** @type {Record<string, (number: number) => string>} */
const ITEMS = {
  IDs: (number) => `user:${1e6 + number}`,
  URLs: (number) => `https://example.com/articles/${1e6 + number}?page=${number % 9}`,
}

export const bloomWorkloads = Object.keys(ITEMS).flatMap((items) =>
  [100_000, 1_000_000].flatMap((count) =>
    ['add', 'find', 'miss'].map((task) => ({
      name: `Bloom, ${count / 1000}K ${items}, ${task}`,
      items,
      count,
      task,
    })),
  ),
)

/** @typedef {{add(items: string[]): unknown, has(items: string[]): Promise<unknown[]> | unknown[]}} Filter */

/** @type {(db: import('minium').Minium) => Promise<Record<string, (count: number) => Promise<Filter>>>} */
async function makersOn(db) {
  const { resolve } = createRequire(join(findNpmTools('bench/bloom-peers.json'), 'package.json'))
  const load = (/** @type {string} */ name) => import(pathToFileURL(resolve(name)).href)
  const [small, { default: large }] = await Promise.all(LIBRARIES.map(load))
  return {
    async Minium(count) {
      await db.del('filter')
      await db.bf.reserve('filter', ERROR, count, { nonscaling: true })
      return { add: (items) => db.bf.madd('filter', items), has: (items) => db.bf.mexists('filter', items) }
    },
    async bloomfilter(count) {
      const filter = small.BloomFilter.withTargetError(count, ERROR)
      return {
        add(items) {
          for (const item of items) filter.add(item)
        },
        has: (items) => items.map((item) => filter.test(item)),
      }
    },
    async 'bloom-filters'(count) {
      const filter = large.BloomFilter.create(count, ERROR)
      return {
        add(items) {
          for (const item of items) filter.add(item)
        },
        has: (items) => items.map((item) => filter.has(item)),
      }
    },
  }
}

/**
 * Items come as flat strings, as they would from a request.
 * @type {(items: string, first: number, count: number) => string[][]}
 */
function batchesOf(items, first, count) {
  const batchAt = (/** @type {number} */ start) =>
    JSON.parse(JSON.stringify(Array.from({ length: BATCH }, (_, at) => ITEMS[items](start + at))))
  return Array.from({ length: count / BATCH }, (_, at) => batchAt(first + at * BATCH))
}

const seconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6

/**
 * @param {typeof bloomWorkloads} chosen
 * @param {{rounds: number, budgetMs: number}} settings
 */
export async function reportBloom(chosen, { rounds, budgetMs }) {
  const db = await (await import('minium')).open()
  const makers = await makersOn(db)
  const ratio = { title: 'Minium ÷ fastest', of: 'Minium', against: LIBRARIES }
  const printRow = startTable(Object.keys(makers), [ratio], 'Items per second of processor time')
  for (const { name, items, count, task } of chosen) {
    const added = batchesOf(items, 0, count)
    const asked = task === 'miss' ? batchesOf(items, count, count) : added
    /** @type {Record<string, () => Promise<number>>} */
    const measurers = {}
    for (const [contender, make] of Object.entries(makers)) {
      // It is too slow to fill in reasonable time, so it gets a smaller filter, which can only favour it.
      const size = contender === 'bloom-filters' ? 10 * BATCH : count
      const [own, ownAsked] = [added.slice(0, size / BATCH), asked.slice(0, size / BATCH)]
      const full = await make(size)
      for (const batch of own) await full.add(batch)
      const found = (await full.has(ownAsked[0])).filter(Boolean).length
      assert(task === 'miss' ? found < 3 * ERROR * BATCH : found === BATCH, `${contender} found ${found}`)
      measurers[contender] = async () => {
        const [before, deadline] = [seconds(), performance.now() + budgetMs]
        let done = 0
        for (; performance.now() < deadline; done += size) {
          const filter = task === 'add' ? await make(size) : full
          for (const batch of ownAsked) await (task === 'add' ? filter.add(batch) : filter.has(batch))
        }
        return done / (seconds() - before)
      }
    }
    printRow(name, await medianRates(measurers, rounds))
  }
  await db.close()
}
