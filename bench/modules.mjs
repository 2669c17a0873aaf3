// The workloads of the data types that Redis 7.4 lacks, each on a small and on a large value.
import { inBatches, numbered, range, scattered } from './data.mjs'

/** @import { Commands, Plan, Workload } from './workloads.mjs' */

const TAGS = 5
const DIMENSIONS = 16
/** The reference Redis has no modules. */
const WITHOUT_REDIS = /^(?!Redis)/

/** @type {(i: number) => number[]} */
const vectorOf = (i) => range(DIMENSIONS, (at) => Math.sin((i + 1) * (at + 1) * 7919) + 1.5)

/** @type {(i: number) => string} Floats whose bytes are all printable, so that every interface can carry them as text. */
const packedVectorOf = (i) =>
  vectorOf(i)
    .map((it) => `00${String.fromCharCode(32 + Math.floor(it * 36))}?`)
    .join('')

/** @type {(items: string[], ...fields: (string | number)[]) => Plan['fill']} */
const indexed = (items, ...fields) => [
  ['call', 'FT.CREATE', 'index', 'PREFIX', 1, 'item:', 'SCHEMA', ...fields],
  ...items.map(
    (item, i) =>
      /** @type {Plan['fill'][number]} */ ([
        'hset',
        item,
        ...['tag', `tag${i % TAGS}`, 'rank', i, 'vector', packedVectorOf(i)],
      ]),
  ),
]

/** @param {Commands} db */
async function untilIndexed(db) {
  for (;;) {
    const info = await db.call('FT.INFO', 'index')
    if (Number(info[info.indexOf('percent_indexed') + 1]) === 1) return
    await new Promise((resolve) => setTimeout(resolve, 20))
  }
}

/** @type {Record<string, {large: number, only?: RegExp, plan(items: string[], at: (n: number) => number): Plan}>} */
const OPERATIONS = {
  'JSON.GET of a member, object': {
    large: 100_000,
    plan(items, at) {
      const paths = items.map((_, i) => `.m${i}`)
      const object = Object.fromEntries(items.map((item, i) => [`m${i}`, { item }]))
      return {
        fill: [['call', 'JSON.SET', 'key', '$', JSON.stringify(object)]],
        run: (db, n) => db.call('JSON.GET', 'key', paths[at(n)]),
        expected: (n) => `{"item":"${items[at(n)]}"}`,
      }
    },
  },
  'FT.SEARCH for a sorted page, index': {
    large: 10_000,
    plan: (items) => ({
      fill: indexed(items, 'tag', 'TAG', 'rank', 'NUMERIC', 'SORTABLE'),
      run: (db, n) => db.call('FT.SEARCH', 'index', `@tag:{tag${n % TAGS}}`, 'SORTBY', 'rank'),
      view: (reply) => reply.slice(0, 2),
      expected: (n) => [items.length / TAGS, items[n % TAGS]],
    }),
  },
  'FT.AGGREGATE to count by tag, index': {
    large: 10_000,
    plan: (items) => ({
      fill: indexed(items, 'tag', 'TAG', 'SORTABLE'),
      run: (db) => db.call('FT.AGGREGATE', 'index', '*', 'GROUPBY', 1, '@tag', 'REDUCE', 'COUNT', 0),
      view: (reply) => [reply.length, reply[1][3]],
      expected: () => [TAGS + 1, items.length / TAGS],
    }),
  },
  'FT.SEARCH for the nearest 10, index': {
    large: 10_000,
    plan(items, at) {
      const vectors = range(items.length, packedVectorOf)
      const options = ['TYPE', 'FLOAT32', 'DIM', DIMENSIONS, 'DISTANCE_METRIC', 'L2']
      const query = ['index', '*=>[KNN 10 @vector $v]', 'NOCONTENT', 'DIALECT', 2, 'PARAMS', 2, 'v']
      return {
        fill: indexed(items, 'vector', 'VECTOR', 'HNSW', options.length, ...options),
        setUp: untilIndexed,
        run: (db, n) => db.call('FT.SEARCH', ...query, vectors[at(n)]),
        view: (reply) => reply.length,
        expected: () => 11,
      }
    },
  },
  'FT.SUGGET, dictionary': {
    large: 10_000,
    plan: (items, at) => ({
      fill: items.map((item) => ['call', 'FT.SUGADD', 'key', item, 1]),
      run: (db, n) => db.call('FT.SUGGET', 'key', items[at(n)].slice(0, -1)),
      view: (reply) => reply.length,
      expected: () => 5,
    }),
  },
  'VSIM, vector set': {
    large: 10_000,
    only: /./,
    plan: (items, at) => ({
      fill: items.map((item, i) => ['call', 'VADD', 'key', 'VALUES', DIMENSIONS, ...vectorOf(i), item]),
      run: (db, n) => db.call('VSIM', 'key', 'ELE', items[at(n)]),
      view: (reply) => reply.length,
      expected: () => 10,
    }),
  },
  'ARGET, array': {
    large: 100_000,
    only: /./,
    plan: (items, at) => ({
      fill: inBatches(
        ['call', 'ARMSET', 'key'],
        items.map((item, i) => [i, item]),
      ),
      run: (db, n) => db.call('ARGET', 'key', at(n)),
      expected: (n) => items[at(n)],
    }),
  },
  'BF.EXISTS, Bloom filter': {
    large: 100_000,
    plan: (items, at) => ({
      fill: inBatches(
        ['call', 'BF.MADD', 'key'],
        items.map((item) => [item]),
      ),
      run: (db, n) => db.call('BF.EXISTS', 'key', items[at(n)]),
      expected: () => 1,
    }),
  },
  'TS.RANGE of 5, time series': {
    large: 100_000,
    plan: (items, at) => ({
      fill: [
        ['call', 'TS.CREATE', 'key'],
        ...inBatches(
          ['call', 'TS.MADD'],
          items.map((_, i) => ['key', 1000 * i, i % 100]),
        ),
      ],
      run: (db, n) => db.call('TS.RANGE', 'key', 1000 * (at(n) >> 1), '+', 'COUNT', 5),
      expected: (n) => range(5, (i) => [1000 * ((at(n) >> 1) + i), ((at(n) >> 1) + i) % 100]),
    }),
  },
}

/** @type {Workload[]} */
export const moduleWorkloads = Object.entries(OPERATIONS).flatMap(
  ([operation, { large, only = WITHOUT_REDIS, plan }]) =>
    [10, large].map((size) => ({
      name: `${operation} of ${size.toLocaleString('en')}`,
      only,
      plan: () => plan(numbered('item:', 16, size), (n) => scattered(n, size)),
    })),
)
