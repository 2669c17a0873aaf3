import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { open } from 'minium'
import { clientFor, miniumFor, networkTo, redisFor, statistic } from './network/support.mjs'
import { Random } from './support/random.mjs'
import { EVERY_STORE, eventually, openFor } from './support/stores.mjs'

/** A live query, with all that it has given. */
function watch(t, db, query, options) {
  const seen = { results: [], errors: [] }
  const onError = (error) => seen.errors.push(error)
  seen.stop = db.live(query, (result) => seen.results.push(result), { onError, ...options })
  t.after(seen.stop)
  seen.reaches = (want) =>
    eventually(() => seen.results.length > 0 && isDeepStrictEqual(seen.results.at(-1), want))
  return seen
}

/** Makes a write, and resolves once a new query has seen it. Any other query that it affects has run by then. */
async function witnessed(t, db, key, value) {
  const witness = watch(t, db, (db) => db.get(key))
  await witness.reaches(await db.get(key))
  await db.set(key, value)
  await witness.reaches(value)
}

/** A query whose second read depends on its first, one that is atomic, and one that names no key. */
const QUERIES = [
  async (db) => db.get(`n:${await db.get('pointer')}`),
  (db) => db.multi().mget('n:0', 'n:1', 'n:2').zrange('board', 0, 2, 'REV', 'WITHSCORES').exec(),
  async (db) => (await db.keys('n:*')).sort(),
]

function randomWrite(db, random) {
  const n = random.int(0, 2)
  return random.weighted(
    [4, () => db.incr(`n:${n}`)],
    [3, () => db.set('pointer', n)],
    [2, () => db.del(`n:${n}`)],
    [3, () => db.zincrby('board', random.int(1, 9), `player ${n}`)],
    [0.3, () => db.flushdb()],
  )
}

async function settleUnderRandomWrites(t, reader, writer, disturb = () => {}) {
  const random = new Random('live')
  const watched = QUERIES.map((query) => watch(t, reader, query))
  for (let round = 0; round < 40; round++) {
    for (let left = random.int(1, 8); left > 0; left--) {
      await randomWrite(writer, random)
      if (random.chance(0.5)) await turn()
      disturb(random)
    }
    for (const [index, query] of QUERIES.entries()) await watched[index].reaches(await query(writer))
  }
  return watched
}

for (const [kind, storeFor] of EVERY_STORE) {
  describe(`live queries ${kind}`, () => {
    test('settle on the latest value under random writes', async (t) => {
      const db = await storeFor(t)
      const watched = await settleUnderRandomWrites(t, db, db.duplicate())
      assert.deepEqual(
        watched.flatMap(({ errors }) => errors),
        [],
      )
    })

    test('of 1,000, a write reruns only those that read its key', async (t) => {
      const db = await storeFor(t)
      const runs = []
      const watched = Array.from({ length: 1000 }, (_, n) =>
        watch(t, db, (db) => {
          runs.push(n)
          // The field has the name of another query's key.
          return db.hget(`row:${n % 500}`, 'row:7')
        }),
      )
      await eventually(() => watched.every(({ results }) => results.length === 1))
      runs.length = 0
      await db.set('unread', 1)
      for (const row of [7, 8]) {
        await db.hset(`row:${row}`, 'row:7', 'new')
        await watched[row + 500].reaches('new')
      }
      assert.deepEqual(runs, [7, 507, 8, 508])
    })

    test('hear of expiry', async (t) => {
      const db = await storeFor(t)
      await db.set('session', 'ada')
      const seen = watch(t, db, (db) => db.get('session'))
      await seen.reaches('ada')
      await db.pexpire('session', 30)
      await seen.reaches(null)

      await db.hset('cart', { kept: 1, brief: 2 })
      const fields = watch(t, db, (db) => db.hlen('cart'))
      await fields.reaches(2)
      await db.hpexpire('cart', 30, 'FIELDS', 1, 'brief')
      await fields.reaches(1)
    })

    test('miss no write that lands between a read and the end of the run', async (t) => {
      const db = await storeFor(t)
      const seen = watch(t, db, async (reader) => {
        const value = await reader.get('k')
        if (value === null) await db.set('k', 'late')
        await sleep(5)
        return value
      })
      await seen.reaches('late')
    })
  })
}

test('every way of naming keys is followed', async (t) => {
  const db = await openFor(t)
  const binary = Uint8Array.of(0xff, 0, 0x80)
  db.defineCommand('peek', { numberOfKeys: 1, readOnly: true, lua: "return redis.call('get', KEYS[1])" })
  await db.rpush('ids', 1)
  for (const [query, write] of [
    [(db) => db.get(binary), ['SET', binary, 1]],
    [(db) => db.getBuffer('é😀'), ['SET', 'é😀', 1]],
    [(db) => db.call('exists', 'x', 'y'), ['SET', 'y', 1]],
    [(db) => db.lcs('y', 'second'), ['SET', 'second', 1]],
    [(db) => db.zunion(2, 'z1', 'z2'), ['ZADD', 'z2', 1, 'a']],
    [(db) => db.xread('COUNT', 1, 'STREAMS', 's1', 's2', 0, 0), ['XADD', 's2', '1-1', 'f', 'v']],
    [(db) => db.object('ENCODING', 'o'), ['SET', 'o', 1]],
    [(db) => db.peek('scripted'), ['SET', 'scripted', 1]],
    [(db) => db.pipeline().get('p1').hgetall('p2').exec(), ['HSET', 'p2', 'f', 'v']],
    [(db) => db.sort_ro('ids', 'GET', 'name:*'), ['SET', 'name:1', 'ada']],
    [(db) => db.dbsize(), ['SET', 'another', 1]],
  ]) {
    const seen = watch(t, db, query)
    const before = await query(db)
    await seen.reaches(before)
    await db.call(...write)
    assert.notDeepEqual(await query(db), before)
    await seen.reaches(await query(db))
    seen.stop()
  }
})

test('a burst causes one run, and a key that is no longer read causes none', async (t) => {
  const db = await openFor(t)
  const query = t.mock.fn(async (db) => db.get((await db.get('which')) ?? 'a'))
  const seen = watch(t, db, query)
  await seen.reaches(null)
  for (let i = 0; i < 500; i++) await db.incr('a')
  await seen.reaches('500')
  await db.mset({ which: 'b', b: 'first' })
  await seen.reaches('first')
  await witnessed(t, db, 'a', 'unread')
  assert.deepEqual(seen.results, [null, '500', 'first'])
  assert.equal(query.mock.callCount(), 3)
})

test('a throttled query waits between runs', async (t) => {
  const db = await openFor(t)
  const seen = watch(t, db, (db) => db.get('k'), { throttle: 3_600_000 })
  await seen.reaches(null)
  await witnessed(t, db, 'k', '1')
  assert.deepEqual(seen.results, [null])
})

test('an error goes to onError, and the query and its neighbours go on', async (t) => {
  const db = await openFor(t)
  await db.rpush('k', 'a')
  const refused = [
    (db) => db.set('x', 1),
    (db) => db.multi().get('x').incr('x').exec(),
    (db) => db.eval('return 1', 0),
    (db) => db.xread('BLOCK', 0, 'STREAMS', 's', '$'),
    (db) => db.subscribe('news', () => {}),
  ].map((query) => watch(t, db, query))
  const seen = watch(t, db, (db) => db.get('k'))
  await eventually(() => [seen, ...refused].every(({ errors }) => errors.length > 0))
  assert.match(seen.errors[0].message, /^WRONGTYPE/)
  for (const { errors } of refused) assert.match(String(errors), /^TypeError: A live query can/)
  await db.set('k', 'text')
  await seen.reaches('text')
  assert.equal(await db.exists('x'), 0)
  for (const args of [
    [],
    [() => {}],
    [() => {}, () => {}, { delay: 1 }],
    [() => {}, () => {}, { throttle: -1 }],
  ])
    assert.throws(() => db.live(...args), TypeError)
})

test('stopping frees the connection, and closing ends a query quietly', async (t) => {
  const db = await open()
  const stopped = watch(t, db, (db) => db.dbsize())
  await stopped.reaches(0)
  await db.set('k', 1)
  stopped.stop()
  await eventually(async () => (await statistic(db, 'connected_clients')) === 1)

  const closed = watch(t, db, (db) => db.get('k'))
  await closed.reaches('1')
  await db.close()
  await witnessed(t, await openFor(t), 'k', 'in another store')
  assert.deepEqual([stopped.results, closed.results, closed.errors], [[0], ['1'], []])
  assert.throws(() => watch(t, db, (db) => db.get('k')), { name: 'StoreClosedError' })
})

test('closing a client between two reads of a query is no error', async (t) => {
  const db = await open()
  let failure
  const seen = watch(t, db, async (reader) => {
    await reader.get('a')
    await db.close()
    failure = await reader.get('b').catch((error) => error)
    throw failure
  })
  await eventually(() => failure)
  await turn()
  assert.deepEqual([failure.name, seen.results, seen.errors], ['ConnectionError', [], []])
})

test('queries follow SELECT, and outlive CLIENT KILL', async (t) => {
  const db = await openFor(t)
  await db.set('k', 'zero')
  const seen = watch(t, db, (db) => db.get('k'))
  await seen.reaches('zero')
  await db.select(1)
  await seen.reaches(null)
  assert.equal(await db.client('KILL', 'USER', 'default'), 1)
  await db.set('k', 'one')
  await seen.reaches('one')
})

test('on a replica they follow the primary, through a full sync', async (t) => {
  const server = await miniumFor(t)
  const primary = await clientFor(t, server.url)
  await primary.set('k', 'synced')
  const replica = await openFor(t)
  const seen = watch(t, replica, (db) => db.get('k'))
  await seen.reaches(null)
  await replica.replicaof(server.url)
  await seen.reaches('synced')
  await primary.pexpire('k', 20)
  await seen.reaches(null)
  await settleUnderRandomWrites(t, replica, primary)
})

test('they settle while the connection keeps breaking, and after an outage', async (t) => {
  const server = await redisFor(t)
  const network = await networkTo(t, server.tcp)
  const [reader, writer] = [await clientFor(t, network.url, { timeout: 200 }), await clientFor(t, server.tcp)]
  await settleUnderRandomWrites(t, reader, writer, (random) => random.chance(0.04) && network.cut())

  const seen = watch(t, reader, (db) => db.get('k'))
  await seen.reaches(null)
  network.isDown = true
  network.cut()
  await writer.set('k', 'while away')
  await eventually(() => seen.errors.some(({ name }) => name === 'ConnectionError'))
  network.isDown = false
  await seen.reaches('while away')
})
