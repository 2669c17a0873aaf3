// Every kind of query against a plain scan, while keys are written, renamed, expired and reopened. There are enough
// documents and writes for the indexes to be built in slices, renumbered and recoded. SEED chooses other runs.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { open } from 'minium'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { Random } from '../support/random.mjs'
import { bytesOf, distance, FIELDS, FIXED, leafOf, NUMBERS, queryOf, scorerOf, wordOf } from './model.mjs'

const [KEYS, ROUNDS, QUERIES] = [2500, 24, 8]
const TYPES = {
  title: 'TEXT WEIGHT 2',
  body: 'TEXT',
  tags: 'TAG',
  shelf: 'TAG',
  level: 'NUMERIC',
  rising: 'NUMERIC SORTABLE',
  price: 'NUMERIC INDEXMISSING',
  place: 'GEO',
  vector: 'VECTOR FLAT 6 TYPE FLOAT32 DIM 3 DISTANCE_METRIC L2',
}
const schema = (locate) =>
  Object.entries(TYPES).flatMap(([name, type]) => `${locate(name)} ${type}`.split(' '))
const inJson = (name, value) =>
  name === 'place' ? value.join() : name === 'title' || name === 'body' ? value.join(' ') : value
const inHash = (name, value) => (name === 'vector' ? bytesOf(value) : String(inJson(name, value)))

const KINDS = {
  hashes: {
    create: ['FT.CREATE', 'i', 'PREFIX', 1, 'd:', 'SCHEMA', ...schema((name) => name)],
    put: (key, doc) => [
      ['DEL', key],
      ['HSET', key, 'other', 1, ...Object.entries(doc).flatMap(([name, it]) => [name, inHash(name, it)])],
    ],
    set: (key, name, value) => ['HSET', key, name, inHash(name, value)],
    unset: (key, name) => ['HDEL', key, name],
  },
  'a collection': {
    create: [
      'MINIUM.INDEX',
      'i',
      'ON',
      'JSON',
      'PREFIX',
      1,
      'd:',
      'SCHEMA',
      ...schema((name) => `$.${name} AS ${name}`),
    ],
    put: (key, doc) => [
      ['DEL', key],
      [
        'JSON.SET',
        key,
        '$',
        JSON.stringify(Object.fromEntries(Object.entries(doc).map(([name, it]) => [name, inJson(name, it)]))),
      ],
    ],
    set: (key, name, value) => ['JSON.SET', key, `$.${name}`, JSON.stringify(inJson(name, value))],
    unset: (key, name) => ['JSON.DEL', key, `$.${name}`],
  },
}

/** The keys as they should be, and random commands that change them. */
class Store {
  /** Each is `{ doc, deadline, fieldDeadlines }`. */
  keys = new Map()
  now = 1e12
  step = 0

  constructor(random, kind) {
    Object.assign(this, { random, kind })
  }

  write() {
    const { random, kind, keys } = this
    const keyOf = () => `${random.chance(0.97) ? 'd' : 'other'}:${random.int(0, KEYS)}`
    const [key, target, name] = [keyOf(), keyOf(), random.oneOf(...Object.keys(FIELDS))]
    const [entry, step, deadline] = [keys.get(key), this.step++, this.now + random.int(1, 3000)]
    const put = () => {
      const names = Object.keys(FIELDS).filter(() => random.chance(0.85))
      const doc = Object.fromEntries(names.map((name) => [name, FIELDS[name](random, step)]))
      keys.set(key, { doc, fieldDeadlines: {} })
      return kind.put(key, doc)
    }
    if (!entry || key === target) return put()
    const change = (action, command) => () => {
      action()
      return [command]
    }
    const value = FIELDS[name](random, step)
    const setTo = (value) => () => {
      entry.doc[name] = value
      delete entry.fieldDeadlines[name]
    }
    return random.oneOf(
      put,
      change(setTo(value), kind.set(key, name, value)),
      change(setTo(undefined), kind.unset(key, name)),
      change(() => keys.delete(key), random.oneOf(['DEL', key], ['SET', key, 'text'], ['UNLINK', key])),
      change(() => keys.set(target, entry).delete(key), ['RENAME', key, target]),
      change(() => keys.set(target, structuredClone(entry)), ['COPY', key, target, 'REPLACE']),
      change(() => Object.assign(entry, { deadline }), ['PEXPIREAT', key, deadline]),
      kind === KINDS.hashes
        ? change(
            () => Object.assign(entry.fieldDeadlines, { [name]: deadline }),
            ['HPEXPIREAT', key, deadline, 'FIELDS', 1, name],
          )
        : put,
    )
  }

  pass(milliseconds) {
    this.now += milliseconds
    for (const [key, { doc, deadline, fieldDeadlines }] of this.keys) {
      if (deadline < this.now) this.keys.delete(key)
      for (const name in fieldDeadlines) if (fieldDeadlines[name] < this.now) doc[name] = undefined
    }
  }

  /** Each with its key. */
  documents() {
    return [...this.keys].filter(([key]) => key.startsWith('d:')).map(([key, { doc }]) => ({ ...doc, key }))
  }
}

const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0)
const orderBy = (name, direction) => (a, b) =>
  compare(a[name] === undefined, b[name] === undefined) ||
  (direction === 'DESC' ? -1 : 1) * compare(a[name], b[name])

async function checkSearch(db, random, store) {
  const all = store.documents()
  const byKey = new Map(all.map((doc) => [doc.key, doc]))
  const [query, matches] = queryOf(random, store.step)
  const expected = all.filter(matches)
  const vector = FIELDS.vector(random)
  const parameters = ['PARAMS', 4, 'fixed', bytesOf(FIXED), 'vector', bytesOf(vector), 'DIALECT', 2]
  const search = (query, ...options) =>
    db.call('FT.SEARCH', 'i', query, 'NOCONTENT', ...options, ...parameters)

  const [total, ...keys] = await search(query, 'LIMIT', 0, 10_000)
  assert.deepEqual([total, keys.sort()], [expected.length, expected.map(({ key }) => key).sort()], query)

  const [name, direction, offset] = [
    random.oneOf(...NUMBERS, 'shelf'),
    random.oneOf('ASC', 'DESC'),
    random.oneOf(0, 7, 900),
  ]
  const [, ...page] = await search(query, 'SORTBY', name, direction, 'LIMIT', offset, 20)
  assert.deepEqual(
    page.map((key) => matches(byKey.get(key)) && byKey.get(key)[name]),
    expected
      .sort(orderBy(name, direction))
      .slice(offset, offset + 20)
      .map((doc) => doc[name]),
    `${query} by ${name} ${direction}`,
  )

  const [, ...nearest] = await search(`(${query})=>[KNN 5 @vector $vector AS far]`, 'SORTBY', 'far')
  const distances = expected.filter((doc) => doc.vector).map((doc) => distance(doc.vector, vector))
  assert.deepEqual(
    nearest.map((key) => distance(byKey.get(key).vector, vector)),
    distances.sort(compare).slice(0, 5),
  )

  const word = wordOf(random)
  const [[, ...scored], scoreOf] = [await search(word, 'WITHSCORES'), scorerOf(word, all)]
  const best = all
    .map(scoreOf)
    .sort((a, b) => b - a)
    .slice(0, 10)
  assert.equal(scored.length, 2 * best.filter(Boolean).length)
  for (let place = 0; place < scored.length; place += 2) {
    for (const score of [best[place / 2], scoreOf(byKey.get(scored[place]))]) {
      assert(Math.abs(scored[place + 1] - score) < 1e-5, `${word}: ${scored[place + 1]} for ${score}`)
    }
  }
}

/** Goes through all pages. The documents do not have their keys, so the cursors give those. */
async function checkFind(db, random, store) {
  const leaves = random.times(3, () => leafOf(random, store.step)).filter(([, , words]) => words)
  const [name, direction, vector] = [
    random.oneOf(...NUMBERS, 'shelf'),
    random.oneOf('ASC', 'DESC'),
    FIELDS.vector(random),
  ]
  const isRanked = leaves.some(([, , [kind]]) => kind === 'TEXT' || kind === 'PREFIX')
  const [order, comparison, isIn = () => true] = random.oneOf(
    [['SORTBY', name, direction], orderBy(name, direction)],
    [[], isRanked ? undefined : () => 0],
    [
      ['NEAR', 'vector', bytesOf(vector)],
      (a, b) => distance(a.vector, vector) - distance(b.vector, vector),
      (doc) => doc.vector,
    ],
  )
  const expected = store.documents().filter((doc) => isIn(doc) && leaves.every(([, matches]) => matches(doc)))
  const words = [
    ...leaves.flatMap(([, , words]) => words),
    ...order,
    'LIMIT',
    1 + (expected.length >> 2),
    'WITHCURSORS',
  ]
  const cursors = []
  for (let after = []; after; ) {
    const [total, next, text, page] = await db.call('MINIUM.FIND', 'i', ...words, ...after)
    assert.deepEqual([total, JSON.parse(text).length], [expected.length, page.length], String(words))
    cursors.push(...page)
    after = next && ['AFTER', next]
  }
  assert.deepEqual(cursors, [...cursors].sort())
  const keys = cursors.map((cursor) => Buffer.from(cursor.split(/[.g]/)[1], 'hex').toString())
  expected.sort((a, b) => comparison?.(a, b) || compare(a.key, b.key))
  assert.deepEqual(
    comparison ? keys : keys.sort(),
    expected.map(({ key }) => key),
    String(words),
  )
}

for (const [name, kind] of Object.entries(KINDS)) {
  test(`an index of ${name} answers as a scan does`, async (t) => {
    const random = new Random(`${name} ${process.env.SEED ?? 1}`)
    const store = new Store(random, kind)
    const options = { dir: scratchDir(), now: () => store.now }
    let db = await open(options)
    t.after(() => db.close())
    const write = (count) =>
      Promise.all(
        random
          .times(count, () => store.write())
          .flat()
          .map((it) => db.call(...it)),
      )
    await write(2 * KEYS)
    await db.call(...kind.create)
    for (let round = 1; round <= ROUNDS; round++) {
      await write(random.oneOf(1, 30, 1500))
      // During a pause, keys and fields that have expired are only hidden.
      const isPaused = round % 4 === 1
      if (isPaused) await db.call('CLIENT', 'PAUSE', 100_000, 'WRITE')
      if (round % 8 === 0) {
        if (round % 16 === 0) await db.save()
        await db.close()
        db = await open(options)
      }
      for (let query = 0; query < QUERIES; query++) {
        store.pass(random.int(0, 100))
        await checkSearch(db, random, store)
        if (kind !== KINDS.hashes) await checkFind(db, random, store)
      }
      if (isPaused) await db.call('CLIENT', 'UNPAUSE')
    }
  })
}
