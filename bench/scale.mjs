// Time and memory for each operation as a store grows a hundredfold.
import assert from 'node:assert/strict'
import { range, scattered } from './data.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const SIZES = [100_000, 1_000_000, 10_000_000]
const PER_COMMAND = 500
const SAMPLE = 20_000
/** So few keys stay in the processor's cache, however many others there are. */
const HOT = 500

/** @type {(lead: string, n: number) => string} */
const text = (lead, n) => lead + String(n).padStart(16 - lead.length, '0')

/** @type {Record<string, {spread?: number, run(db: import('minium').Minium['sync'], key: string): boolean}>} */
const OPERATIONS = {
  [`GET of ${HOT} keys`]: { spread: HOT, run: (db, key) => db.get(key) !== null },
  GET: { run: (db, key) => db.get(key) !== null },
  'DEL and SET': { run: (db, key) => db.del(key) === 1 && db.set(key, key) === 'OK' },
  'EXPIRE and PERSIST': { run: (db, key) => db.expire(key, 3600) === 1 && db.persist(key) === 1 },
  RANDOMKEY: { run: (db) => db.randomkey() !== null },
}

export const scaleWorkloads = [{ name: 'Scale: 100,000 to 10 million keys' }]

/** @param {number} size */
async function filled(size) {
  const db = await (await import('minium')).open()
  const memory = () => Number(/^used_memory_rss:(\d+)/m.exec(db.sync.info('memory'))?.[1])
  const before = memory()
  let ms = 0
  for (let first = 0; first < size; first += PER_COMMAND) {
    const words = range(2 * PER_COMMAND, (i) => text(i % 2 ? 'v' : 'key:', first + (i >> 1)))
    const start = performance.now()
    db.sync.call('MSET', words)
    ms += performance.now() - start
  }
  return {
    db,
    size,
    column: size.toLocaleString('en'),
    fill: (ms * 1e6) / size,
    bytes: (memory() - before) / size,
  }
}

/** @type {(chosen: typeof scaleWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportScale(_, { rounds }) {
  const stores = []
  for (const size of SIZES) stores.push(await filled(size))
  const columns = stores.map(({ column }) => column)
  const growth = { title: 'Growth', of: columns[2], against: [columns[0]] }
  const printRow = startTable(columns, [growth], 'Nanoseconds through `db.sync`')
  printRow('Bytes for a key', Object.fromEntries(stores.map(({ column, bytes }) => [column, bytes])))
  printRow('A new key, by MSET', Object.fromEntries(stores.map(({ column, fill }) => [column, fill])))
  let taken = 0
  for (const [name, { spread, run }] of Object.entries(OPERATIONS)) {
    const measurers = stores.map(({ db, size, column }) => [
      column,
      async () => {
        /** @type {string[]} */
        const keys = JSON.parse(
          JSON.stringify(range(SAMPLE, () => text('key:', scattered(taken++, spread ?? size)))),
        )
        const start = performance.now()
        assert(keys.every((key) => run(db.sync, key)))
        return ((performance.now() - start) * 1e6) / SAMPLE
      },
    ])
    printRow(name, await medianRates(Object.fromEntries(measurers), rounds))
  }
  await Promise.all(stores.map(({ db }) => db.close()))
}
