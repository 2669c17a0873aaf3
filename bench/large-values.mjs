// One large value of each type: the longest stall, and the peak of memory, while it is saved, moved and freed.
// Each measurement has a process of its own, which is this file with arguments.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { createReadStream, readFileSync, writeFileSync } from 'node:fs'
import { appendFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { HOST, scratchDir, startMinium } from '../scripts/lib/servers.mjs'
import { range } from './data.mjs'
import { median } from './rounds.mjs'
import { longestStall, until } from './stalls.mjs'
import { printRow } from './table.mjs'

/** @typedef {import('minium').Minium} Minium */

const ELEMENTS = 1_000_000
const PER_COMMAND = 1000
const WRITES_PER_TURN = 20
/** That of the key `k`. */
const SLOT = 7629
const TEXT = 'thirty-two bytes of text, or so.'

/** @type {(first: number, words: (n: number) => (string | number)[]) => (string | number)[]} */
const batch = (first, words) => range(PER_COMMAND, (i) => words(first + i)).flat()

/**
 * How each type is filled, from an element on, and a write to one element.
 * @type {Record<string, {fill(db: Minium, first: number): unknown, write(db: Minium, n: number): Promise<unknown>}>}
 */
const TYPES = {
  string: {
    // From its end, so that it has its whole length at once.
    fill: (db, first) =>
      db.setrange('k', (ELEMENTS - first - PER_COMMAND) * 48, 'x'.repeat(PER_COMMAND * 48)),
    write: (db, n) => db.setrange('k', n * 48, 'y'),
  },
  list: {
    fill: (db, first) =>
      db.call(
        'RPUSH',
        'k',
        batch(first, (n) => [`${n}: ${TEXT}`]),
      ),
    write: (db, n) => (n % 2 ? db.lpop('k') : db.rpush('k', `${n}: ${TEXT}`)),
  },
  hash: {
    fill: (db, first) =>
      db.call(
        'HSET',
        'k',
        batch(first, (n) => [`field:${n}`, TEXT]),
      ),
    write: (db, n) => db.hset('k', `field:${n}`, TEXT.toUpperCase()),
  },
  set: {
    fill: (db, first) =>
      db.call(
        'SADD',
        'k',
        batch(first, (n) => [`${n}: ${TEXT}`]),
      ),
    write: (db, n) => (n % 2 ? db.srem('k', `${n}: ${TEXT}`) : db.sadd('k', `${n}`)),
  },
  'sorted set': {
    fill: (db, first) =>
      db.call(
        'ZADD',
        'k',
        batch(first, (n) => [(n * 7919) % ELEMENTS, `member:${n}`]),
      ),
    write: (db, n) => db.zadd('k', n, `member:${n}`),
  },
  stream: {
    fill: (db, first) =>
      Promise.all(range(PER_COMMAND, (i) => db.xadd('k', `${first + i + 1}-0`, 'f', TEXT))),
    write: (db, n) => (n % 2 ? db.xdel('k', `${n}-0`) : db.xadd('k', '*', 'f', TEXT)),
  },
}

/** @type {(db: Minium, name: string) => Promise<number>} */
const figure = async (db, name) =>
  Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(await db.info('memory'))?.[1])

/** @type {(pid: number, name: string) => number} in bytes */
const statusOf = (pid, name) =>
  1024 * Number(new RegExp(`${name}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1])

/** @type {(db: Minium, work: () => Promise<unknown>) => Promise<number>} for a store in another process */
async function longestPing(db, work) {
  let [longest, isDone] = [0, false]
  const pinging = (async () => {
    for (let last = performance.now(); !isDone; last = performance.now()) {
      await db.ping()
      longest = Math.max(longest, performance.now() - last)
    }
  })()
  await work()
  isDone = true
  await pinging
  return longest
}

/**
 * @typedef {object} Task
 * @property {() => Promise<Minium>} run gives the store that has the value
 * @property {Minium} [written] a store whose value is written to meanwhile
 * @property {boolean} [makesValue] the value's own memory is part of what the process grows by
 * @property {number} [pid] the process of `written`, if it is another
 */

/** @type {() => import('minium').OpenOptions} */
const onDisk = () => ({ dir: scratchDir(), durability: 'relaxed' })

/** @type {(path: string, db: Minium) => Promise<void>} */
const exportTo = (path, db) =>
  db.exportStream().pipeTo(new WritableStream({ write: (piece) => appendFile(path, piece) }))

/** @type {(replica: Minium, port: number) => Promise<unknown>} */
const sync = (replica, port) =>
  replica.replicaof(HOST, port).then(() => until(() => replica.info('replication'), /link_status:up/))

/** @type {Record<string, (minium: typeof import('minium'), fill: (db: Minium) => Promise<Minium>) => Promise<Task>>} */
const TASKS = {
  async SAVE({ open }, fill) {
    const db = await fill(await open(onDisk()))
    await db.save()
    return { written: db, run: () => db.save().then(() => db) }
  },
  async reopening({ open }, fill) {
    const options = onDisk()
    const db = await fill(await open(options))
    await db.save()
    await db.close()
    return { makesValue: true, run: () => open(options) }
  },
  async export({ open }, fill) {
    const db = await fill(await open())
    return { written: db, run: () => exportTo(join(scratchDir(), 'dump.rdb'), db).then(() => db) }
  },
  async import({ open }, fill) {
    const [path, source, db] = [
      join(scratchDir(), 'dump.rdb'),
      await fill(await open()),
      await open(onDisk()),
    ]
    await exportTo(path, source)
    return { makesValue: true, run: () => db.import(createReadStream(path)).then(() => db) }
  },
  async 'full sync, primary'({ connect }, fill) {
    const [primary, replica] = [await startMinium(), await startMinium()]
    const [db, other] = await Promise.all(
      [primary, replica].map(({ port }) => connect(`redis://${HOST}:${port}`)),
    )
    await fill(db)
    return { written: db, pid: primary.pid, run: () => sync(other, primary.port).then(() => db) }
  },
  async 'full sync, replica'({ connect, open }, fill) {
    const [primary, db] = [await startMinium(), await open()]
    await fill(await connect(`redis://${HOST}:${primary.port}`))
    return { makesValue: true, run: () => sync(db, primary.port).then(() => db) }
  },
  async 'moving its slot'({ open, shard }, fill) {
    const stores = { a: await fill(await open()), b: await open(onDisk()) }
    const db = await shard({ a: stores.a })
    await db.addShard('b', stores.b)
    return { makesValue: true, run: () => db.moveSlots(SLOT, SLOT, 'b').then(() => stores.b) }
  },
  async DEL({ open }, fill) {
    const [db, twin] = [await fill(await open()), await fill(await open())]
    const isFreed = () => until(() => db.info('memory'), /pending_objects:0/)
    // The twin stands in for the store's figures, as they were before.
    return {
      run: () =>
        db
          .del('k')
          .then(isFreed)
          .then(() => twin),
    }
  },
}

async function collectGarbage() {
  for (let round = 0; round < 3; round++) {
    globalThis.gc?.()
    await sleep(20)
  }
}

/** @type {Minium[]} stores whose memory must not go while the process is watched */
const kept = []

/** @typedef {{stall: number, linear: number, host: number, data: number}} Figures */

/** @type {(type: string, taskName: string) => Promise<Figures>} */
async function measure(type, taskName) {
  const { fill, write } = TYPES[type]
  const task = await TASKS[taskName](await import('minium'), async (db) => {
    for (let first = 0; first < ELEMENTS; first += PER_COMMAND) await fill(db, first)
    kept.push(db)
    return db
  })
  const { written, pid = process.pid } = task
  await collectGarbage()
  writeFileSync(`/proc/${pid}/clear_refs`, '5')
  const before = statusOf(pid, 'VmRSS')
  /** @type {Minium | undefined} */
  let db
  const work = async () => {
    const running = task.run().then((store) => {
      db = store
    })
    for (let n = 0; written && !db; await nextTurn())
      await Promise.all(range(WRITES_PER_TURN, () => write(written, (++n * 104_729) % ELEMENTS)))
    await running
  }
  const stall = await (task.pid && written ? longestPing(written, work) : longestStall(work))
  const growth = statusOf(pid, 'VmHWM') - before
  assert(db)
  const data = Number(await db.memory('USAGE', 'k', 'SAMPLES', 0))
  const linear = await figure(db, 'used_memory_rss')
  return { stall, data, linear: linear / data, host: (growth + (task.makesValue ? 0 : data)) / data }
}

export const largeValueWorkloads = Object.keys(TYPES).flatMap((type) =>
  Object.keys(TASKS).map((task) => ({ name: `One large ${type}: ${task}`, type, task })),
)

const thisFile = fileURLToPath(import.meta.url)

/** @type {(chosen: typeof largeValueWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportLargeValues(chosen, { rounds }) {
  console.log()
  printRow(['', 'Data, in MB', 'Longest stall, in ms', 'Linear memory ÷ data', 'With the host ÷ data'])
  printRow(['---', '--:', '--:', '--:', '--:'])
  for (const { name, type, task } of chosen) {
    /** @type {Figures[]} */
    const all = range(rounds, () =>
      JSON.parse(execFileSync(process.execPath, ['--expose-gc', thisFile, type, task], { encoding: 'utf8' })),
    )
    const of = (/** @type {keyof Figures} */ field) => median(all.map((figures) => figures[field]))
    const ratios = [of('linear'), of('host')].map((ratio) => `${ratio.toFixed(2)}×`)
    printRow([name, (of('data') / 2 ** 20).toFixed(0), of('stall').toFixed(1), ...ratios])
  }
}

if (process.argv[1] === thisFile) {
  console.log(JSON.stringify(await measure(process.argv[2], process.argv[3])))
  process.exit()
}
