// What a write on a device does, before and after the server has decided it.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { describe, test } from 'node:test'
import { defineCollection } from 'minium/collections'
import { createCache, tryLock, withLock } from 'minium/recipes'
import { watch } from '../collections/support.mjs'
import { statistic } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'
import {
  assertSameData,
  catchUp,
  contentsOf,
  deviceFor,
  FORBIDDEN,
  offlineDeviceFor,
  serverFor,
} from './support.mjs'

describe('a pending write', { timeout: 120_000 }, () => {
  test('is seen at once by live queries and searches, and they follow its rejection', async (t) => {
    const server = await serverFor(t)
    await server.db.hset('p:1', { title: 'first words' })
    const device = await offlineDeviceFor(t, server)
    const { db, rejections } = device
    await db.call('FT.CREATE', 'titles', 'PREFIX', 1, 'p:', 'SCHEMA', 'title', 'TEXT')
    const live = watch(t, db, async (db) => [await db.hget('p:1', 'title'), await db.isPending('p:1')])
    await live.reaches(['first words', false])
    await db.hset('p:1', { title: `${FORBIDDEN} words` })
    await live.reaches([`${FORBIDDEN} words`, true])
    assert.equal((await db.ft.search('titles', FORBIDDEN)).total, 1)

    await catchUp(server, device)
    await live.reaches(['first words', false])
    assert.equal((await db.ft.search('titles', FORBIDDEN)).total, 0)
    assert.equal(rejections.length, 1)

    await db.hset('p:1', { title: 'second words' })
    await live.reaches(['second words', false])
  })

  test('of any type is undone whole when it is rejected, and holds up no later one', async (t) => {
    const server = await serverFor(t)
    await server.db
      .pipeline()
      .set('p:s', 'v', 'EX', 1000)
      .hset('p:h', 'a', 1)
      .rpush('p:l', 'a', 'b')
      .sadd('p:set', 'a')
      .zadd('p:z', 1, 'a')
      .xadd('p:x', '1-1', 'a', 1)
      .json.set('p:j', '$', { a: [1] })
      .exec()
    const before = await contentsOf(server.db)
    const device = await offlineDeviceFor(t, server)
    await device.db
      .multi()
      .set('p:s', FORBIDDEN)
      .hdel('p:h', 'a')
      .lpop('p:l')
      .rename('p:set', 'p:moved')
      .zincrby('p:z', 2, 'a')
      .xadd('p:x', '*', 'b', 2)
      .json.arrappend('p:j', '$.a', 2)
      .exec()
    await device.db.eval(
      "redis.call('del', KEYS[1]) return redis.call('set', KEYS[2], ARGV[1])",
      2,
      'p:z',
      'p:new',
      FORBIDDEN,
    )
    await device.db.set('p:later', 1)
    await catchUp(server, device)
    assert.deepEqual(await contentsOf(device.db), { ...before, 'p:later': ['1', -1] })
    await assertSameData(device, server)
    assert.deepEqual(
      device.rejections.map(({ commands }) => commands.length),
      [7, 1],
    )
  })

  test("is replayed on the server's changes, so its reply was provisional", async (t) => {
    const server = await serverFor(t)
    await server.db.sadd('p:set', 'a', 'b', 'c', 'd')
    const device = await offlineDeviceFor(t, server)
    const { db } = device
    assert.equal(await db.incr('p:n'), 1)
    await db.spop('p:set')
    await db.xadd('p:log', '*', 'by', 'device')
    await db.hset('p:issue', 'status', 'closed')
    await server.db
      .pipeline()
      .incrby('p:n', 10)
      .xadd('p:log', '*', 'by', 'server')
      .hset('p:issue', 'title', 'New')
      .exec()
    await catchUp(server, device)
    await assertSameData(device, server)
    assert.deepEqual([await db.get('p:n'), await db.scard('p:set'), await db.xlen('p:log')], ['11', 3, 2])
    assert.deepEqual(await db.hgetall('p:issue'), { title: 'New', status: 'closed' })
    assert.deepEqual(device.rejections, [])
  })

  test('has the deadline of the moment when it was made', async (t) => {
    const server = await serverFor(t)
    // The writes are made ten minutes before they are sent.
    let lag = 600_000
    const now = Date.now() - lag
    const device = await offlineDeviceFor(t, server, { store: { now: () => Date.now() - lag } })
    const { db } = device
    await db
      .pipeline()
      .set('p:a', 1, 'EX', 3600)
      .set('p:b', 1)
      .expire('p:b', 3600)
      .hset('p:h', 'f', 1)
      .hexpire('p:h', 3600, 'FIELDS', 1, 'f')
      .set('p:gone', 1, 'EX', 300)
      .exec()
    const deadlinesIn = async (db) => [
      await db.pexpiretime('p:a'),
      await db.pexpiretime('p:b'),
      ...(await db.hpexpiretime('p:h', 'FIELDS', 1, 'f')),
    ]
    const deadlines = await deadlinesIn(db)
    assert.ok(deadlines.every((it) => it >= now + 3_600_000))
    lag = 0
    await catchUp(server, device)
    assert.deepEqual([await deadlinesIn(server.db), await deadlinesIn(db)], [deadlines, deadlines])
    assert.equal(await server.db.exists('p:gone'), 0)
  })

  for (const [kind, fill, edit, read] of [
    [
      'hash',
      (db, fields) => db.hset('p:big', fields),
      (db, field, text) => db.hset('p:big', field, text),
      (db, field) => db.hget('p:big', field),
    ],
    [
      'document',
      (db, fields) => db.json.set('p:big', '$', fields),
      (db, field, text) => db.json.set('p:big', `$.${field}`, text),
      (db, field) => db.json.get('p:big', `.${field}`),
    ],
  ]) {
    test(`to one field of a large ${kind} costs that field, in memory and on the network`, async (t) => {
      const server = await serverFor(t)
      await fill(
        server.db,
        Object.fromEntries(
          Array.from({ length: 20_000 }, (_, n) => [`f${n}`, randomBytes(50).toString('hex')]),
        ),
      )
      const device = await offlineDeviceFor(t, server)
      const [memory, bytes] = [await statistic(device.db, 'used_memory'), server.network.bytes]
      for (let n = 0; n < 100; n++) await edit(device.db, `f${n}`, 'ours')
      const grown = (await statistic(device.db, 'used_memory')) - memory
      assert.ok(grown < 1_000_000, `100 edits of 2 MB took ${grown} bytes`)
      await edit(server.db, 'f9999', 'theirs')
      await catchUp(server, device)
      assert.deepEqual([await read(device.db, 'f9999'), await read(server.db, 'f99')], ['theirs', 'ours'])
      assert.ok(server.network.bytes - bytes < 200_000, `${server.network.bytes - bytes} bytes passed`)
      await assertSameData(device, server)
    })
  }

  test('of a huge value arrives, or is refused with the reason, and holds up no later one', async (t) => {
    const server = await serverFor(t)
    const huge = randomBytes(24_000_000)
    await server.db.set('p:theirs', huge)
    server.goDown()
    const device = await deviceFor(t, server)
    const { db, rejections } = device
    await db.set('p:own', huge)
    await db.set('p:later', 1)
    await catchUp(server, device)
    // It now knows the server's limit.
    await assert.rejects(db.set('p:own', huge), /^ReplyError: NOPERM The write is larger/)
    assert.ok(huge.equals(await db.getBuffer('p:theirs')))
    assert.deepEqual(
      [await server.db.exists('p:own'), await db.exists('p:own'), await server.db.get('p:later')],
      [0, 0, '1'],
    )
    assert.match(rejections[0].error.message, /bytes at the most/)
    assert.ok(huge.equals(rejections[0].commands[0][2]))
  })
})

describe('a transaction', { timeout: 120_000 }, () => {
  const take = (db, key) =>
    db.transaction(async (read, write) => {
      if (!(await read.get(key))) write.set(key, 'device').incr('p:taken')
    })

  test('is applied only if the server has what it read', async (t) => {
    const server = await serverFor(t)
    const device = await offlineDeviceFor(t, server)
    for (const seat of ['p:seat:1', 'p:seat:2']) await take(device.db, seat)
    await server.db.set('p:seat:1', 'server')
    await catchUp(server, device)
    assert.deepEqual(await device.db.mget('p:seat:1', 'p:seat:2', 'p:taken'), ['server', 'device', '1'])
    assert.deepEqual(
      device.rejections.map(({ commands }) => commands[0][1]),
      ['p:seat:1'],
    )
    await assertSameData(device, server)
  })

  test('keeps its writes of local keys when the rest is rejected', async (t) => {
    const server = await serverFor(t)
    const { db, link, rejections } = await deviceFor(t, server, { local: ['ui:*'] })
    await db.multi().set('ui:draft', 'text').set('p:a', FORBIDDEN).exec()
    await link.confirmed()
    assert.deepEqual([await db.keys('*'), rejections[0].commands.length], [['ui:draft'], 1])
  })

  test("may read the device's own pending writes", async (t) => {
    const server = await serverFor(t)
    const device = await offlineDeviceFor(t, server)
    for (let n = 0; n < 5; n++)
      await device.db.transaction(async (read, write) => write.set('p:n', Number(await read.get('p:n')) + 2))
    await catchUp(server, device)
    assert.deepEqual([await server.db.get('p:n'), device.rejections], ['10', []])
  })
})

describe('a device', { timeout: 120_000 }, () => {
  test('refuses what cannot be right offline, and queues none of it', async (t) => {
    const server = await serverFor(t)
    await server.db.rpush('p:jobs', 'job')
    const { db, link } = await offlineDeviceFor(t, server, { local: ['ui:*'] })
    for (const command of [
      'BLPOP p:jobs 0',
      'FLUSHALL',
      'FLUSHDB',
      'SET p:lock me NX PX 1000',
      'RENAME p:jobs ui:jobs',
      'MSET ui:a 1 p:a 1',
    ])
      await assert.rejects(db.call(...command.split(' ')), /^ReplyError: OFFLINE \w/, command)
    await assert.rejects(db.multi().set('ui:a', 1).set('p:a', 1).flushdb().exec(), /OFFLINE/)
    await assert.rejects(db.import('SET p:a 1'), /OFFLINE/)
    await assert.rejects(db.eval("redis.call('set', KEYS[1], 1) error('late')", 1, 'p:a'), /late/)
    assert.deepEqual([await db.keys('*'), link.status.pending], [['p:jobs'], 0])
  })

  test('keeps local keys to itself, and does anything with them', async (t) => {
    const server = await serverFor(t)
    await server.db.set('p:ui:theme', 'of the server')
    const { db, link, rejections } = await deviceFor(t, server, { local: ['p:ui:*', 'lock:*', 'cache:*'] })
    await db.set('p:ui:theme', 'dark')
    const popped = db.blpop('p:ui:jobs', 0)
    await db.rpush('p:ui:jobs', 'job')
    assert.deepEqual(await popped, ['p:ui:jobs', 'job'])
    assert.equal(await withLock(db, 'name', () => tryLock(db, 'name')), undefined)
    assert.equal(await createCache(db, 'users', { ttl: 60_000, load: () => 7 }).get('key'), 7)
    assert.equal(link.status.pending, 0)
    await server.db.set('p:ui:theme', 'changed')
    await link.confirmed()
    assert.deepEqual(
      [await db.get('p:ui:theme'), await server.db.keys('[plc]*'), rejections],
      ['dark', ['p:ui:theme'], []],
    )
  })

  test('refuses the locks of the recipes on keys that sync', async (t) => {
    const server = await serverFor(t)
    server.rights.writer = { read: ['*'], write: ['*'] }
    const { db, link } = await offlineDeviceFor(t, server)
    await assert.rejects(withLock(db, 'name', assert.fail), /^ReplyError: OFFLINE .*lock/)
    await assert.rejects(tryLock(db, 'name'), /^ReplyError: OFFLINE .*lock/)
    await assert.rejects(createCache(db, 'users', { ttl: 1000, load: assert.fail }).get('key'), /OFFLINE/)
    assert.deepEqual([await db.dbsize(), link.status.pending], [0, 0])
  })

  test('of a user who is limited to functions gets their library, and calls them offline', async (t) => {
    const server = await serverFor(t)
    const vote = "function(keys) return redis.call('incr', keys[1]) end"
    await server.db.call('FUNCTION', 'LOAD', `#!lua name=app\nredis.register_function('vote', ${vote})`)
    server.rights.writer.functions = ['vote']
    const device = await offlineDeviceFor(t, server)
    assert.equal(await device.db.fcall('vote', 1, 'p:votes'), 1)
    await assert.rejects(device.db.incr('p:votes'), /^ReplyError: NOPERM/)
    await server.db.set('p:votes', 10)
    await catchUp(server, device)
    assert.deepEqual([await device.db.get('p:votes'), device.rejections], ['11', []])
  })

  test('learns its scope from the server, and then refuses other writes at once', async (t) => {
    const server = await serverFor(t)
    await server.db.mset('p:web:1', 'a', 'p:docs:1', 'b', 'p:infra:1', 'c')
    server.goDown()
    const device = await deviceFor(t, server, { token: 'limited' })
    await device.db.set('p:infra:2', 'before it knew')
    await catchUp(server, device)
    assert.match(device.rejections[0].error.message, /^NOPERM/)
    server.goDown()
    for (const key of ['p:docs:1', 'p:infra:1'])
      await assert.rejects(device.db.set(key, 'x'), /^ReplyError: NOPERM/)
    assert.deepEqual((await device.db.keys('*')).sort(), ['p:docs:1', 'p:web:1'])
  })

  test('follows a change of its scope, online and after being away', async (t) => {
    const server = await serverFor(t)
    await server.db.mset('p:web:1', 'a', 'p:docs:1', 'b', 'p:infra:1', 'c')
    const device = await deviceFor(t, server, { token: 'limited' })
    const keys = async () => `${(await device.db.keys('*')).sort()}`
    await device.link.confirmed()
    server.rights.limited = { read: ['p:web:*', 'p:infra:*'], write: ['p:infra:*'] }
    await server.reauthenticate('limited')
    await eventually(async () => (await keys()) === 'p:infra:1,p:web:1')

    server.goDown()
    await device.db.set('p:infra:1', 'too late')
    server.rights.limited = { read: ['p:docs:*'], write: [] }
    await catchUp(server, device)
    assert.equal(await keys(), 'p:docs:1')
    assert.deepEqual(
      device.rejections.map(({ commands }) => commands[0].slice(1)),
      [['p:infra:1', 'too late']],
    )
  })
})

for (const storage of ['json', 'hash']) {
  test(`a collection in ${storage} is written and searched offline, and merges by field`, {
    timeout: 120_000,
  }, async (t) => {
    const issues = defineCollection('p', {
      storage,
      indexes: { status: 'tag', votes: 'number', title: 'text' },
    })
    const issue = (id, title, changes) => ({ id, status: 'open', votes: 1, title, ...changes })
    const server = await serverFor(t)
    await issues(server.db).put([
      issue('a', 'Crash on save'),
      issue('b', 'Slow start'),
      issue('c', 'Old crash'),
    ])
    const device = await offlineDeviceFor(t, server)
    const own = issues(device.db)
    const live = watch(
      t,
      device.db,
      async (db) => (await issues(db).find({ text: 'crash', where: { status: 'open' } })).items,
    )
    await own.put(issue('d', 'New crash', { status: 'draft' }))
    assert.equal(await own.update('a', { votes: 2 }), true)
    assert.equal(await own.update('b', { votes: 2 }), true)
    assert.equal(await own.update('none', { votes: 2 }), false)
    assert.equal(await own.delete('c'), 1)
    await live.reaches([issue('a', 'Crash on save', { votes: 2 })])

    await issues(server.db).update('a', { title: 'Crash on load' })
    await issues(server.db).delete('b')
    await catchUp(server, device)
    await live.reaches([issue('a', 'Crash on load', { votes: 2 })])
    assert.deepEqual((await server.db.keys('p:*')).sort(), ['p:a', 'p:d'])
    await assertSameData(device, server)
    assert.deepEqual(await server.db.call('FT._LIST'), [])
  })
}
