// Time series in storage, on replicas and devices, over shards, and at their limits.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { connect, open, shard } from 'minium'
import { serve } from 'minium/server'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { watch } from '../collections/support.mjs'
import { Random } from '../support/random.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { catchUp, deviceFor, offlineDeviceFor, serverFor } from '../sync/support.mjs'

async function run(db, lines) {
  let reply
  for (const line of lines.split(/[;\n]\s*/)) reply = await db.call(...line.split(' '))
  return reply
}

async function dumpsOf(db, pattern = '*') {
  const dump = async (key) => [key, Buffer.from(await db.dumpBuffer(key)).toString('base64')]
  return Object.fromEntries(await Promise.all((await db.keys(pattern)).map(dump)))
}

const all = async (db, key, options = {}) => (await db.ts.range(key, '-', '+', options)).join(' ')

async function servedFor(t, options) {
  const server = await serve({ port: 0, ...options })
  t.after(() => server.close())
  return server
}

/** These depend on the clock, on defaults and on other keys. */
const WRITES = `CONFIG SET ts-duplicate-policy sum ts-chunk-size-bytes 48 ts-retention-policy 9000
  TS.ADD now * 1; TS.INCRBY now 2; TS.CREATE a LABELS k v; TS.CREATE d; TS.CREATE e; TS.CREATE gone
  TS.CREATERULE a d AGGREGATION twa 10; TS.CREATERULE a e AGGREGATION sum 20 3; TS.CREATERULE a gone AGGREGATION max 5
  TS.MADD a 1 1e308 a 2 1e308 a 15 nan a 31 0.1 a 31 0.2 a 77 -0; DEL gone; RENAME a z; RENAME d y
  TS.ADD z 40 5; TS.DEL z 10 35; TS.ALTER e RETENTION 30; TS.DECRBY z 1 TIMESTAMP 99; TS.DELETERULE z e`

test('the log and a replica repeat every write exactly', async (t) => {
  const dir = scratchDir()
  const primary = await serve({ port: 0, dir })
  const replica = await servedFor(t)
  await replica.db.call('REPLICAOF', '127.0.0.1', new URL(primary.url).port)
  await eventually(async () => /master_link_status:up/.test(await replica.db.info('replication')))
  await run(primary.db, `${WRITES}; SET done 1`)
  const dumps = await dumpsOf(primary.db)
  await eventually(() => replica.db.get('done'))
  assert.deepEqual(await dumpsOf(replica.db), dumps)
  await primary.close()
  assert.deepEqual(await dumpsOf((await servedFor(t, { dir })).db), dumps)
})

test('a large series is saved while it changes', async (t) => {
  const dir = scratchDir()
  const db = await open({ dir })
  await run(
    db,
    'TS.CREATE a CHUNK_SIZE 48 DUPLICATE_POLICY SUM; TS.CREATE d; TS.CREATERULE a d AGGREGATION avg 7',
  )
  for (let start = 0; start < 40_000; start += 2000)
    await db.ts.madd(Array.from({ length: 2000 }, (_, at) => ['a', start + at, Math.sin(start + at)]).flat())
  await db.bgsave()
  for (let time = 0; /rdb_bgsave_in_progress:1/.test(await db.info('persistence')) || time === 0; time += 97)
    await Promise.all([db.ts.add('a', time, 1), db.ts.del('a', 39_000 - time, 39_020 - time)])
  const dumps = await dumpsOf(db)
  await db.close()
  assert.deepEqual(await dumpsOf(await openFor(t, { dir })), dumps)
})

test('a series that an earlier version stored still loads', async (t) => {
  const db = await openFor(t)
  const stored = JSON.parse(readFileSync(new URL('stored.json', import.meta.url), 'utf8'))
  for (const [key, dump] of Object.entries(stored.dumps))
    await db.restore(key, 0, Buffer.from(dump, 'base64'))
  for (const [line, reply] of stored.replies) assert.deepEqual(await run(db, line), reply)
})

test('the index of labels follows every way in which a series comes and goes', async (t) => {
  const db = await openFor(t)
  await db.mset(Array.from({ length: 300 }, (_, at) => [`other${at}`, 1]).flat())
  const random = new Random(1)
  const [key, value] = [() => `s${random.int(0, 9)}`, () => `v${random.int(0, 2)}`]
  const changes = [
    () => db.ts.add(key(), 1, 1, 'LABELS', 'k', value(), 'n', random.int(0, 9999)),
    () => db.ts.create(key(), 'LABELS', 'k', value()),
    () => db.ts.alter(key(), 'LABELS', 'k', value()),
    () => db.rename(key(), key()),
    () => db.copy(key(), key(), 'REPLACE'),
    async () => db.restore(key(), 0, (await db.dumpBuffer(key())) ?? '', 'REPLACE'),
    () => db.del(key()),
    () => db.move(key(), 1),
    () => run(db, `SELECT 1; MOVE ${key()} 0; SELECT 0`),
  ]
  for (let step = 0; step < 600; step++) {
    await changes[random.int(0, changes.length - 1)]().catch((error) =>
      assert.equal(error.name, 'ReplyError'),
    )
    const [wanted, expected] = [value(), []]
    for (const name of (await db.keys('s*')).sort())
      if ((await db.ts.info(name)).labels[0][1] === wanted) expected.push(name)
    assert.deepEqual(await db.ts.queryindex(`k=${wanted}`), expected)
  }
})

test('an ACL user finds only the series that it may read', async (t) => {
  const server = await servedFor(t)
  await run(server.db, 'TS.ADD ada:1 1 2 LABELS k v; TS.ADD bob:1 1 40 LABELS k v')
  await run(server.db, 'ACL SETUSER ada on >pw ~ada:* %W~bob:* +@timeseries +@connection')
  const ada = await connect(server.url.replace('//', '//ada:pw@'))
  t.after(() => ada.close())
  assert.deepEqual(await ada.ts.queryindex('k=v'), ['ada:1'])
  assert.deepEqual(await ada.ts.mget('FILTER', 'k=v'), [['ada:1', [], [1, '2']]])
  assert.deepEqual(await run(ada, 'TS.MRANGE - + FILTER k=v GROUPBY k REDUCE sum'), [['k=v', [], [[1, '2']]]])
})

test('notifications come in the order of Redis, and live queries follow a destination', async (t) => {
  const db = await openFor(t, { config: { 'notify-keyspace-events': 'Kd' } })
  const events = []
  await db.psubscribe('__keyspace@0__:*', (event, channel) => events.push(`${channel.at(-1)} ${event}`))
  await run(db, 'TS.CREATE d; TS.INCRBY a 1 TIMESTAMP 0; TS.CREATERULE a d AGGREGATION sum 10; TS.ADD a 1 2')
  const live = watch(t, db, (db) => all(db, 'd', { latest: true }))
  await live.reaches('0,2')
  await db.ts.add('a', 2, 3)
  await live.reaches('0,5')
  await run(db, 'TS.DECRBY a 1 TIMESTAMP 10; TS.DEL a 10 10; TS.DELETERULE a d; TS.ALTER a')
  await eventually(() => events.includes('a ts.alter'))
  assert.equal(
    events.join(', ').replaceAll('ts.', ''),
    'd create, a incrby, a createrule:src, d createrule:dest, a add, a add, d add:dest, a decrby, a del, ' +
      'a deleterule:src, d deleterule:dest, a alter',
  )
})

test('devices follow a source, a destination or both, and undo what a rule wrote', async (t) => {
  const server = await serverFor(t)
  server.rights.source = { read: ['p:raw*'], write: ['p:raw*'] }
  server.rights.chart = { read: ['p:sum*'], write: [] }
  await run(server.db, 'TS.CREATE p:raw; TS.CREATE p:sum; TS.CREATERULE p:raw p:sum AGGREGATION sum 10')
  const [source, chart] = [
    await deviceFor(t, server, { token: 'source' }),
    await deviceFor(t, server, { token: 'chart' }),
  ]
  for (const { link } of [source, chart]) await link.confirmed()
  const both = await offlineDeviceFor(t, server)
  await run(
    both.db,
    'TS.MADD p:raw 1 1 p:raw 11 2; TS.ADD p:raw 25 4; TS.ADD p:raw 35 8; TS.INCRBY p:count 1',
  )
  assert.equal(await all(both.db, 'p:sum'), '0,1 10,2 20,4')
  await run(source.db, 'TS.ADD p:raw 2 16')
  await run(server.db, 'TS.ADD p:raw 35 32; TS.INCRBY p:count 1; TS.ADD p:sum 5 64')
  await catchUp(server, both)
  await catchUp(server, source)
  await catchUp(server, chart)
  assert.equal(both.rejections.length, 1)
  assert.equal(Number((await server.db.ts.get('p:count'))[1]), 2)

  await run(both.db, 'RENAME p:raw p:raw2; TS.ADD p:raw2 41 1; RENAME p:sum p:sum2; TS.DEL p:raw2 11 11')
  for (const [{ db, link }, pattern] of [
    [both, 'p:*'],
    [source, 'p:raw*'],
    [chart, 'p:sum*'],
  ]) {
    await link.confirmed()
    assert.deepEqual(await dumpsOf(db), await dumpsOf(server.db, pattern))
  }
  assert.equal(await all(chart.db, 'p:sum2'), '0,17 5,64 20,4 30,32')
})

test('a query by labels goes to every shard', async (t) => {
  const [one, other] = [await servedFor(t), await servedFor(t)]
  const db = await shard({ one: await connect(one.url), other: await connect(other.url) })
  t.after(() => db.close())
  const keys = [...'abcdefgh']
  for (const key of keys) await db.ts.add(key, 1, 2, 'LABELS', 'k', 'v')
  assert((await one.db.dbsize()) > 0 && (await other.db.dbsize()) > 0)
  assert.deepEqual(await db.ts.queryindex('k=v'), keys)
  assert.deepEqual(
    await db.ts.mrange('-', '+', 'FILTER', 'k=v'),
    keys.map((key) => [key, [], [[1, '2']]]),
  )
  await assert.rejects(run(db, 'TS.MRANGE - + FILTER k=v GROUPBY k REDUCE sum'), TypeError)
})

test('empty buckets reach the bounds, and reverse ranges keep first and last', async (t) => {
  const db = await openFor(t)
  await run(db, 'TS.CREATE a; TS.MADD a 1 1 a 21 2 a 22 3 a 51 4')
  const rows = ['10,NaN,1', '20,2,3', '30,NaN,3']
  assert.deepEqual((await run(db, 'TS.RANGE a 15 35 AGGREGATION first,last 10 EMPTY')).map(String), rows)
  assert.deepEqual(
    (await run(db, 'TS.REVRANGE a 15 35 AGGREGATION first,last 10 EMPTY')).map(String),
    rows.reverse(),
  )
})

test('absurd requests are refused', async (t) => {
  const db = await openFor(t)
  await run(db, 'TS.ADD a 0 1e308 LABELS k v; TS.ADD a 9223372036854775807 1')
  for (const line of ['TS.RANGE a - + $', 'TS.MREVRANGE - + $ FILTER k=v GROUPBY k REDUCE sum'])
    await assert.rejects(run(db, line.replace('$', 'AGGREGATION sum 1 EMPTY')), /OOM the reply/)
  assert.equal(await all(db, 'a', { count: 2, aggregation: ['count', 1], empty: true }), '0,1 1,0')
  await assert.rejects(db.ts.add('a', 0, 1e308, { on_duplicate: 'SUM' }), /NaN or Infinity/)
  await assert.rejects(db.ts.create('b', 'LABELS', Array(2050).fill('x')), /1024 labels/)
  await assert.rejects(db.ts.queryindex(Array(257).fill('k=v')), /256 filters/)
  await assert.rejects(run(db, 'CONFIG SET ts-compaction-policy max:1m:1h'), /ts-compaction-policy/)
  await assert.rejects(run(db, 'MINIUM.SERIES a ts.createrule:src nonsense'), /syntax error/)
})
