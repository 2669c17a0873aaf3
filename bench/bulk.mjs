// The workloads in which one command moves or reads much.
import { IN_NODE, inBatches, numbered, range, scattered } from './data.mjs'

const KEYS = 100_000
const WIDTH = 100
const ITEMS = 1000
const MEGABYTE = 1 << 20

/** @import { Plan } from './workloads.mjs' */

/** @type {(command: 'mget' | 'mset') => () => Plan} */
const manyKeys = (command) => () => {
  const keys = numbered('key:', 16, KEYS)
  const groups = range(KEYS / WIDTH, (group) => range(WIDTH, (i) => keys[scattered(group * WIDTH + i, KEYS)]))
  const words = groups.map((group) => (command === 'mget' ? group : group.flatMap((key) => [key, key])))
  return {
    fill: inBatches(
      ['mset'],
      keys.map((key) => [key, key]),
    ),
    run: (db, n) => db[command](...words[n % words.length]),
    expected: (n) => (command === 'mget' ? groups[n % groups.length] : 'OK'),
  }
}

const items = numbered('item:', 16, ITEMS)

/** @type {Plan['fill']} */
const bitmaps = [
  ['set', 'a', 'U'.repeat(MEGABYTE)],
  ['set', 'b', 'w'.repeat(MEGABYTE)],
]

/** @type {Record<string, () => Plan>} */
const PLANS = {
  'MGET of 100': manyKeys('mget'),
  'MSET of 100': manyKeys('mset'),
  'LRANGE of 1,000': () => ({
    fill: [['rpush', 'key', ...items]],
    run: (db) => db.lrange('key', 0, -1),
    expected: () => items,
  }),
  'HGETALL of 1,000': () => ({
    fill: [['hset', 'key', ...items.flatMap((item) => [item, item])]],
    run: (db) => db.hgetall('key'),
    expected: () => Object.fromEntries(items.map((item) => [item, item])),
  }),
  'ZRANGE of 1,000 with scores': () => ({
    fill: [['zadd', 'key', ...items.flatMap((item, i) => [i + 0.5, item])]],
    run: (db) => db.zrange('key', 0, -1, 'WITHSCORES'),
    expected: () => items.flatMap((item, i) => [item, i + 0.5]),
  }),
  'BITCOUNT of 1 MB': () => ({
    fill: [...bitmaps],
    run: (db) => db.bitcount('a'),
    expected: () => 4 * MEGABYTE,
  }),
  'BITOP of 1 MB': () => ({
    fill: [...bitmaps],
    run: (db) => db.bitop('AND', 'c', 'a', 'b'),
    expected: () => MEGABYTE,
  }),
}

/** @type {import('./workloads.mjs').Workload[]} */
export const bulkWorkloads = Object.entries(PLANS).map(([name, plan]) => ({
  name,
  plan,
  only: /^(MGET|LRANGE)/.test(name) ? undefined : IN_NODE,
}))
