// What is measured. A workload can run for any number of operations and knows each one's reply.
import { bulkWorkloads } from './bulk.mjs'
import { IN_NODE, inBatches, numbered, range, scattered } from './data.mjs'
import { collections } from './families.mjs'
import { messageWorkloads } from './messages.mjs'
import { moduleWorkloads } from './modules.mjs'

/**
 * @typedef {Record<string, (...args: (string | number)[]) => any>} Commands a client, with ioredis's methods
 * @typedef {'strict' | 'relaxed' | 'deferred'} Durability
 *
 * @typedef {object} Plan
 * @property {[string, ...(string | number)[]][]} fill commands that run first, untimed
 * @property {(db: Commands) => Promise<unknown>} [setUp] follows them
 * @property {(db: Commands, n: number) => unknown} run the nth operation
 * @property {(reply: any) => unknown} [view] the part of its reply that is known beforehand
 * @property {(n: number) => unknown} expected its reply
 * @property {[string, string]} [stored] a key and the value that the first operation leaves in it
 *
 * @typedef {object} Workload
 * @property {string} name
 * @property {() => Plan} plan
 * @property {Durability} [durability]
 * @property {RegExp} [only] picks the contenders
 * @property {boolean} [hasMoreRounds] it gets three times the rounds
 */

const KEYS = 100_000
/** Where values are long, there are fewer keys. */
export const MAX_DATA = 32 << 20
const SCRIPT_KEYS = 1000
const HOUR = 3600

/**
 * @param {{prefix?: string, keyLength?: number, valueLength?: number, expiry?: (string | number)[], inOrder?: boolean}} shape
 * @returns {{get: () => Plan, set: () => Plan}}
 */
export function strings({ prefix = '', keyLength = 16, valueLength = 16, expiry, inOrder }) {
  const count = Math.min(KEYS, Math.floor(MAX_DATA / valueLength))
  const data = () => [numbered(`${prefix}key:`, keyLength, count), numbered(`${prefix}v`, valueLength, count)]
  const at = (/** @type {number} */ n) => (inOrder ? n % count : scattered(n, count))
  /** @type {(keys: string[], values: string[]) => Plan['fill']} */
  const fill = (keys, values) =>
    expiry || valueLength > 1024
      ? keys.map((key, i) => ['set', key, values[i], ...(expiry ?? [])])
      : inBatches(
          ['mset'],
          range(count, (i) => [keys[i], values[i]]),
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

/** @type {(label: string, shape: Parameters<typeof strings>[0], traits?: Partial<Workload>) => Workload[]} */
const getAndSet = (label, shape, traits) => [
  { name: `GET${label}`, plan: strings(shape).get, ...traits },
  { name: `SET${label}`, plan: strings(shape).set, ...traits },
]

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

/** @returns {Plan} What a test of an app's cache might do for one user. */
function mix() {
  const keys = numbered('user:', 16, SCRIPT_KEYS)
  return {
    fill: [],
    async run(db, n) {
      const [key, text] = [keys[scattered(n, SCRIPT_KEYS)], `value ${n}`]
      await db.set(key, text)
      await db.expire(key, HOUR)
      await db.hset(`${key}:profile`, 'name', text)
      await db.lpush('jobs', key)
      const read = [await db.get(key), (await db.hgetall(`${key}:profile`)).name, await db.rpop('jobs')]
      const [[, count]] = await db.multi().incr('count').set('last', key).exec()
      return [...read, count]
    },
    expected: (n) => [`value ${n}`, `value ${n}`, keys[scattered(n, SCRIPT_KEYS)], n + 1],
  }
}

const READ = "return redis.call('get', KEYS[1])"
const EXTEND_LOCK =
  "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('pexpire', KEYS[1], ARGV[2]) end return 0"

/** @type {(source: string) => Promise<string>} */
async function sha1(source) {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-1', new TextEncoder().encode(source)))
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('')
}

const DIGESTS = { [READ]: await sha1(READ), [EXTEND_LOCK]: await sha1(EXTEND_LOCK) }

/** @type {(command: 'eval' | 'evalsha', source: keyof typeof DIGESTS) => () => Plan} */
const smallScript = (command, source) => () => {
  const [keys, values] = [numbered('key:', 16, SCRIPT_KEYS), numbered('v', 16, SCRIPT_KEYS)]
  const script = command === 'eval' ? source : DIGESTS[source]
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
  ...getAndSet('', {}, { hasMoreRounds: true }),
  ...getAndSet(', keys in order', { inOrder: true }, { only: IN_NODE, hasMoreRounds: true }),
  { name: 'INCR', plan: increments, only: IN_NODE },
  {
    name: 'A mix of seven commands and a MULTI',
    plan: mix,
    only: /^(Minium|Redis)( TCP)?$|ioredis/,
    hasMoreRounds: true,
  },
  ...getAndSet(', 100-byte values', { valueLength: 100 }, { only: IN_NODE }),
  ...getAndSet(', 1 KB values', { valueLength: 1024 }),
  ...getAndSet(', 1 MB values', { valueLength: 1 << 20 }),
  ...getAndSet(', 200-byte keys', { keyLength: 200 }, { only: IN_NODE }),
  ...getAndSet(', non-ASCII', { prefix: 'ключ鍵é' }),
  ...getAndSet(', with TTL', { expiry: ['EX', HOUR] }, { only: IN_NODE }),
  ...collections,
  ...bulkWorkloads,
  ...moduleWorkloads,
  { name: 'EVAL, one call', plan: smallScript('eval', READ), only: IN_NODE },
  { name: 'EVALSHA, one call', plan: smallScript('evalsha', READ), only: IN_NODE },
  { name: 'EVALSHA, two calls', plan: smallScript('evalsha', EXTEND_LOCK) },
  ...messageWorkloads,
  .../** @type {Durability[]} */ (Object.keys(APPENDFSYNC)).map((durability) => ({
    name: `SET, on disk, ${durability}`,
    plan: strings({}).set,
    durability,
    only: /^(Minium|Redis)( TCP| pipeline)?$/,
  })),
]
