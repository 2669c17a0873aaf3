// What is measured. A workload can run for any number of operations and knows each one's reply.
import { createHash } from 'node:crypto'

/**
 * @typedef {Record<string, (...args: (string | number)[]) => any>} Commands a client, with ioredis's methods
 * @typedef {'strict' | 'relaxed' | 'deferred'} Durability
 *
 * @typedef {object} Plan
 * @property {[string, ...(string | number)[]][]} fill commands that run first, untimed
 * @property {(db: Commands, n: number) => unknown} run the nth operation
 * @property {(n: number) => unknown} expected its reply
 * @property {[string, string]} [stored] a key and the value that the first operation leaves in it
 *
 * @typedef {{name: string, plan: () => Plan, durability?: Durability}} Workload
 */

const KEYS = 100_000
const SCRIPT_KEYS = 1000
const FILL_BATCH = 5000
const HOUR = 3600

/** Visits every index in a scattered order: the stride is prime and divides no size. */
const scattered = (/** @type {number} */ n, /** @type {number} */ size) => (n * 7919) % size

/** @type {<T>(length: number, item: (i: number) => T) => T[]} */
const range = (length, item) => Array.from({ length }, (_, i) => item(i))

/** @type {(prefix: string, length: number, count: number) => string[]} */
const numbered = (prefix, length, count) =>
  // Through JSON, so that the strings are flat, as those read from a request or a file are.
  JSON.parse(JSON.stringify(range(count, (i) => prefix + String(i).padStart(length - prefix.length, '0'))))

/** @type {(head: [string, ...string[]], entries: (string | number)[][]) => Plan['fill']} */
const inBatches = (head, entries) =>
  range(Math.ceil(entries.length / FILL_BATCH), (i) => [
    ...head,
    ...entries.slice(i * FILL_BATCH, (i + 1) * FILL_BATCH).flat(),
  ])

/**
 * @param {{prefix?: string, valueLength?: number, expiry?: (string | number)[], inOrder?: boolean}} shape
 * @returns {{get: () => Plan, set: () => Plan}}
 */
function strings({ prefix = '', valueLength = 16, expiry, inOrder }) {
  const data = () => [numbered(`${prefix}key:`, 16, KEYS), numbered(`${prefix}v`, valueLength, KEYS)]
  const at = (/** @type {number} */ n) => (inOrder ? n % KEYS : scattered(n, KEYS))
  /** @type {(keys: string[], values: string[]) => Plan['fill']} */
  const fill = (keys, values) =>
    expiry
      ? keys.map((key, i) => ['set', key, values[i], ...expiry])
      : inBatches(
          ['mset'],
          range(KEYS, (i) => [keys[i], values[i]]),
        )
  return {
    get() {
      const [keys, values] = data()
      return { fill: fill(keys, values), run: (db, n) => db.get(keys[at(n)]), expected: (n) => values[at(n)] }
    },
    set() {
      const [keys, values] = data()
      return {
        fill: fill(keys, values.toReversed()),
        run: expiry
          ? (db, n) => db.set(keys[at(n)], values[at(n)], expiry[0], expiry[1])
          : (db, n) => db.set(keys[at(n)], values[at(n)]),
        expected: () => 'OK',
        stored: [keys[0], values[0]],
      }
    },
  }
}

/** @type {(label: string, shape: Parameters<typeof strings>[0]) => Workload[]} */
const getAndSet = (label, shape) => [
  { name: `GET${label}`, plan: strings(shape).get },
  { name: `SET${label}`, plan: strings(shape).set },
]

/**
 * @typedef {(items: string[], at: (n: number) => number) => Pick<Plan, 'run' | 'expected'>} Operation
 * @typedef {{command: string, entry: (item: string, i: number) => (string | number)[]}} Filling
 * @type {Record<string, Filling & {operations: Record<string, Operation>}>}
 */
const FAMILIES = {
  list: {
    command: 'rpush',
    entry: (item) => [item],
    operations: {
      'RPUSH and LPOP': (items) => ({
        run: (db, n) => (n % 2 ? db.lpop('key') : db.rpush('key', items[(n >> 1) % items.length])),
        expected: (n) => (n % 2 ? items[(n >> 1) % items.length] : items.length + 1),
      }),
      LINDEX: (items, at) => ({ run: (db, n) => db.lindex('key', at(n)), expected: (n) => items[at(n)] }),
      'LRANGE of 10': (items) => ({
        run: (db) => db.lrange('key', 0, 9),
        expected: () => items.slice(0, 10),
      }),
    },
  },
  hash: {
    command: 'hset',
    entry: (item) => [item, item],
    operations: {
      HSET: (items, at) => ({
        run: (db, n) => db.hset('key', items[at(n)], items[at(n + 1)]),
        expected: () => 0,
      }),
      HGET: (items, at) => ({ run: (db, n) => db.hget('key', items[at(n)]), expected: (n) => items[at(n)] }),
    },
  },
  set: {
    command: 'sadd',
    entry: (item) => [item],
    operations: {
      'SREM and SADD': (items, at) => ({
        run: (db, n) => (n % 2 ? db.sadd('key', items[at(n >> 1)]) : db.srem('key', items[at(n >> 1)])),
        expected: () => 1,
      }),
      SISMEMBER: (items, at) => ({ run: (db, n) => db.sismember('key', items[at(n)]), expected: () => 1 }),
    },
  },
  'sorted set': {
    command: 'zadd',
    entry: (item, i) => [i, item],
    operations: {
      ZADD: (items, at) => ({ run: (db, n) => db.zadd('key', n % 999_983, items[at(n)]), expected: () => 0 }),
      ZSCORE: (items, at) => ({ run: (db, n) => db.zscore('key', items[at(n)]), expected: at }),
      ZRANK: (items, at) => ({ run: (db, n) => db.zrank('key', items[at(n)]), expected: at }),
      'ZRANGE of 10': (items) => ({
        run: (db) => db.zrange('key', 0, 9),
        expected: () => items.slice(0, 10),
      }),
    },
  },
}

/** @type {Workload[]} */
const collections = Object.entries(FAMILIES).flatMap(([family, { command, entry, operations }]) =>
  Object.entries(operations).flatMap(([operation, describe]) =>
    [10, 100_000].map((size) => ({
      name: `${operation}, ${family} of ${size.toLocaleString('en')}`,
      plan() {
        const items = numbered('item:', 16, size)
        return {
          fill: inBatches([command, 'key'], items.map(entry)),
          ...describe(items, (n) => scattered(n, size)),
        }
      },
    })),
  ),
)

/** @returns {Plan} */
function increments() {
  const keys = numbered('key:', 16, KEYS)
  return {
    fill: inBatches(
      ['mset'],
      range(KEYS, (i) => [keys[i], 0]),
    ),
    run: (db, n) => db.incr(keys[scattered(n, KEYS)]),
    expected: (n) => Math.floor(n / KEYS) + 1,
  }
}

const READ = "return redis.call('get', KEYS[1])"
const EXTEND_LOCK =
  "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('pexpire', KEYS[1], ARGV[2]) end return 0"

/** @type {(command: 'eval' | 'evalsha', source: string) => () => Plan} */
const smallScript = (command, source) => () => {
  const [keys, values] = [numbered('key:', 16, SCRIPT_KEYS), numbered('v', 16, SCRIPT_KEYS)]
  const script = command === 'eval' ? source : createHash('sha1').update(source).digest('hex')
  const at = (/** @type {number} */ n) => scattered(n, SCRIPT_KEYS)
  return {
    fill: [
      ...inBatches(
        ['mset'],
        range(SCRIPT_KEYS, (i) => [keys[i], values[i]]),
      ),
      ['eval', source, 1, 'none', '', 1],
    ],
    run:
      source === READ
        ? (db, n) => db[command](script, 1, keys[at(n)])
        : (db, n) => db[command](script, 1, keys[at(n)], values[at(n)], HOUR * 1000),
    expected: (n) => (source === READ ? values[at(n)] : 1),
  }
}

/** Redis's setting for each durability. */
export const APPENDFSYNC = { strict: 'always', relaxed: 'everysec', deferred: 'no' }

/** @type {Workload[]} */
export const workloads = [
  ...getAndSet('', {}),
  ...getAndSet(', keys in order', { inOrder: true }),
  { name: 'INCR', plan: increments },
  ...getAndSet(', 1 KB values', { valueLength: 1024 }),
  ...getAndSet(', non-ASCII', { prefix: 'ключ鍵é' }),
  ...getAndSet(', with TTL', { expiry: ['EX', HOUR] }),
  ...collections,
  { name: 'EVAL, one call', plan: smallScript('eval', READ) },
  { name: 'EVALSHA, one call', plan: smallScript('evalsha', READ) },
  { name: 'EVALSHA, two calls', plan: smallScript('evalsha', EXTEND_LOCK) },
  .../** @type {Durability[]} */ (Object.keys(APPENDFSYNC)).map((durability) => ({
    name: `SET, on disk, ${durability}`,
    plan: strings({}).set,
    durability,
  })),
]
