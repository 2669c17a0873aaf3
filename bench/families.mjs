// The workloads that run on a small and on a large value, so that a wrong complexity shows.
import { IN_NODE, inBatches, numbered, scattered } from './data.mjs'

/** @import { Plan, Workload } from './workloads.mjs' */

const FAR = 4_102_444_800_000
/** What Redis counts for the 100,000 items. */
const ESTIMATE = 100_200

const streamId = (/** @type {number} */ i) => `${i + 1}-1`
/** Places lie on a grid, about 10 km apart. */
const longitude = (/** @type {number} */ i) => (i % 400) / 10
const latitude = (/** @type {number} */ i) => Math.floor(i / 400) / 10

/** @type {(items: string[]) => Plan['fill']} */
const fillStream = (items) => items.map((item, i) => ['xadd', 'key', streamId(i), 'field', item])

/**
 * @typedef {(items: string[], at: (n: number) => number) => Pick<Plan, 'run' | 'expected'>} Operation
 * @type {Record<string, {fill: (items: string[]) => Plan['fill'], operations: Record<string, Operation>}>}
 */
const FAMILIES = {
  list: {
    fill: (items) =>
      inBatches(
        ['rpush', 'key'],
        items.map((item) => [item]),
      ),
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
    fill: (items) =>
      inBatches(
        ['hset', 'key'],
        items.map((item) => [item, item]),
      ),
    operations: {
      HSET: (items, at) => ({
        run: (db, n) => db.hset('key', items[at(n)], items[at(n + 1)]),
        expected: () => 0,
      }),
      HGET: (items, at) => ({ run: (db, n) => db.hget('key', items[at(n)]), expected: (n) => items[at(n)] }),
    },
  },
  set: {
    fill: (items) =>
      inBatches(
        ['sadd', 'key'],
        items.map((item) => [item]),
      ),
    operations: {
      'SREM and SADD': (items, at) => ({
        run: (db, n) => (n % 2 ? db.sadd('key', items[at(n >> 1)]) : db.srem('key', items[at(n >> 1)])),
        expected: () => 1,
      }),
      SISMEMBER: (items, at) => ({ run: (db, n) => db.sismember('key', items[at(n)]), expected: () => 1 }),
    },
  },
  'sorted set': {
    fill: (items) =>
      inBatches(
        ['zadd', 'key'],
        items.map((item, i) => [i, item]),
      ),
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
  'hash with deadlines': {
    fill: (items) =>
      items.flatMap((item, i) => [
        ['hset', 'key', item, item],
        ['hpexpireat', 'key', FAR + i, 'FIELDS', 1, item],
      ]),
    operations: {
      HPEXPIREAT: (items, at) => ({
        run: (db, n) => db.hpexpireat('key', FAR + (n % 999_983), 'FIELDS', 1, items[at(n)]),
        expected: () => [1],
      }),
      HGET: (items, at) => ({ run: (db, n) => db.hget('key', items[at(n)]), expected: (n) => items[at(n)] }),
    },
  },
  stream: {
    fill: fillStream,
    operations: {
      'XADD with MAXLEN': ({ length }) => ({
        run: (db, n) => db.xadd('key', 'MAXLEN', length, streamId(length + n), 'field', 'value'),
        expected: (n) => streamId(length + n),
      }),
      'XRANGE of 1': (items, at) => ({
        run: (db, n) => db.xrange('key', streamId(at(n)), '+', 'COUNT', 1),
        expected: (n) => [streamId(at(n)), 'field', items[at(n)]],
      }),
    },
  },
  'pending list': {
    fill: (items) => [
      ...fillStream(items),
      ['xgroup', 'CREATE', 'key', 'group', 0],
      ['xreadgroup', 'GROUP', 'group', 'reader', 'STREAMS', 'key', '>'],
    ],
    operations: {
      'XACK and XCLAIM': (_, at) => ({
        run: (db, n) =>
          n % 2
            ? db.xclaim('key', 'group', 'reader', 0, streamId(at(n >> 1)), 'FORCE', 'JUSTID')
            : db.xack('key', 'group', streamId(at(n >> 1))),
        expected: (n) => (n % 2 ? streamId(at(n >> 1)) : 1),
      }),
      'XREADGROUP of 1': (items, at) => ({
        run: (db, n) =>
          db.xreadgroup('GROUP', 'group', 'reader', 'COUNT', 1, 'STREAMS', 'key', streamId(at(n) - 1)),
        expected: (n) => ['key', streamId(at(n)), 'field', items[at(n)]],
      }),
    },
  },
  bitmap: {
    fill: ({ length }) => [['set', 'key', 'U'.repeat(length)]],
    operations: {
      SETBIT: (_, at) => ({ run: (db, n) => db.setbit('key', at(n) * 8 + 1, 1), expected: () => 1 }),
      BITFIELD: (_, at) => ({
        run: (db, n) => db.bitfield('key', 'GET', 'u8', at(n) * 8),
        expected: () => ['U'.charCodeAt(0)],
      }),
    },
  },
  HyperLogLog: {
    fill: (items) =>
      inBatches(
        ['pfadd', 'key'],
        items.map((item) => [item]),
      ),
    operations: {
      PFADD: (items, at) => ({ run: (db, n) => db.pfadd('key', items[at(n)]), expected: () => 0 }),
      PFCOUNT: ({ length }) => ({
        run: (db) => db.pfcount('key'),
        expected: () => (length === 10 ? 10 : ESTIMATE),
      }),
    },
  },
  'geo index': {
    fill: (items) =>
      inBatches(
        ['geoadd', 'key'],
        items.map((item, i) => [longitude(i), latitude(i), item]),
      ),
    operations: {
      GEOADD: (items, at) => ({
        run: (db, n) => db.geoadd('key', longitude(n % 999_983), latitude(at(n)), items[at(n)]),
        expected: () => 0,
      }),
      'GEOSEARCH of 1': (items, at) => ({
        run: (db, n) => db.geosearch('key', 'FROMMEMBER', items[at(n)], 'BYRADIUS', 1, 'km'),
        expected: (n) => [items[at(n)]],
      }),
    },
  },
  keyspace: {
    fill: (items) =>
      inBatches(
        ['mset'],
        items.map((item) => [item, item]),
      ),
    operations: {
      PEXPIREAT: (items, at) => ({
        run: (db, n) => db.pexpireat(items[at(n)], FAR + (n % 999_983)),
        expected: () => 1,
      }),
      RENAME: (items, at) => ({
        run: (db, n) =>
          n % 2 ? db.rename('aside', items[at(n >> 1)]) : db.rename(items[at(n >> 1)], 'aside'),
        expected: () => 'OK',
      }),
    },
  },
}

/** One of each family, which passes through every interface. */
const REPRESENTATIVES =
  /^(LRANGE|HGET, hash of|SISMEMBER|ZADD|HPEXPIREAT|XADD|SETBIT|PFADD|GEOSEARCH|PEXPIREAT)/

/** The mocks copy the whole value for each command, and would take many minutes to fill the large ones of these. */
const TOO_SLOW_FOR_MOCKS = /deadlines|stream|pending|geo|HyperLogLog/

/** @type {(operation: string, family: string, size: number) => RegExp} */
function contendersOf(operation, family, size) {
  const { source } = REPRESENTATIVES.test(`${operation}, ${family} of`) ? /^./ : IN_NODE
  const hasMocks = size === 10 || !TOO_SLOW_FOR_MOCKS.test(family)
  return new RegExp(hasMocks ? source : `^(?!.*mock$|js-redis-server)${source}`)
}

/** @type {Workload[]} */
export const collections = Object.entries(FAMILIES).flatMap(([family, { fill, operations }]) =>
  Object.entries(operations).flatMap(([operation, describe]) =>
    [10, 100_000].map((size) => ({
      name: `${operation}, ${family} of ${size.toLocaleString('en')}`,
      only: contendersOf(operation, family, size),
      plan() {
        const items = numbered('item:', 16, size)
        return {
          fill: fill(items),
          ...describe(items, (n) => scattered(n, size)),
        }
      },
    })),
  ),
)
