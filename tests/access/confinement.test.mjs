// The routes to other users' keys that single commands do not show. table.test.mjs has every command.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { defineCollection } from 'minium/collections'
import { clientFor } from '../network/support.mjs'
import { Random } from '../support/random.mjs'
import { eventually } from '../support/stores.mjs'
import { ADA, serverFor } from './support.mjs'

const clientOf = (t, server, name = 'ada') => clientFor(t, server.url, { token: `${name}-token` })
const numbered = (prefix, count) => Array.from({ length: count }, (_, n) => `${prefix}${n}`)
const fill = (db, keys) => db.mset(Object.fromEntries(keys.map((key) => [key, 1])))

async function pagesOf(db) {
  const pages = [await db.scan(0)]
  while (pages.at(-1)[0] !== '0') pages.push(await db.scan(pages.at(-1)[0]))
  return pages
}

test("listings and their cursors are the same among few and many of others' keys", async (t) => {
  const own = [...numbered('ada:', 500), 'all:1'].sort()
  const results = []
  for (const others of [1, 20_000]) {
    const server = await serverFor(t)
    await fill(server.db, [...own, ...numbered('adam', others)])
    const db = await clientOf(t, server)
    const pages = await pagesOf(db)
    assert.deepEqual(pages.flatMap(([, keys]) => keys).sort(), own)
    assert.ok(pages.length > 1)
    assert.ok(own.includes(await db.randomkey()))
    results.push([
      pages,
      await db.keys('*'),
      await db.dbsize(),
      await db.eval('return redis.call("dbsize")', 0),
    ])
  }
  assert.deepEqual(results[0], results[1])
  assert.deepEqual(results[0].slice(1), [own, 501, 501])
})

test('listings follow every kind of change, and come to cost only what the user has', async (t) => {
  const server = await serverFor(t, { logins: { 'ada-token': { ...ADA, limits: { scriptWork: 20_000 } } } })
  const [admin, db, g] = [server.db, await clientOf(t, server), new Random(1)]
  const key = () => `${g.oneOf('ada', 'bob')}:${g.int(1, 20)}`
  for (let round = 0; round < 200; round++) {
    if (round % 50 === 0) await fill(admin, numbered('other:', 5000))
    await g.weighted(
      [8, () => admin.set(key(), 1)],
      [3, () => admin.del(key())],
      [3, () => admin.rename(key(), key()).catch(() => {})],
      [1, () => admin.pexpireat(key(), 1)],
      [0.3, () => admin.swapdb(0, 1)],
      [0.2, () => admin.flushall()],
      [0.2, async () => admin.import(await admin.export(), { replace: true })],
    )
    assert.deepEqual(await db.keys('*'), (await admin.keys('ada:*')).sort(), `round ${round}`)
  }
  // A script's limit of work is too low for a walk over all keys.
  await fill(admin, numbered('other:', 30_000))
  const script = 'redis.call("dbsize") for i = 1, 100 do redis.call("ping") end return 1'
  await eventually(() => db.eval(script, 0).catch(() => {}))
})

test('keys that are reserved, only readable or in other databases are out of reach', async (t) => {
  const server = await serverFor(t, {
    logins: { all: { user: 'a', read: ['*'], write: ['*'] }, blind: { user: 'b', write: ['*'] } },
  })
  await server.db.set('minium:sync:x', 1)
  await server.db.xgroup('CREATE', 'all:s', 'g', 0, 'MKSTREAM')
  for (const [token, commands] of Object.entries({
    all: ['GET minium:sync:x', 'DEL minium:sync:x', 'SELECT 1', 'COPY a b DB 1', 'MOVE a 1', 'FLUSHDB'],
    blind: ['SETNX k v'],
    'ada-token': [
      'XREADGROUP GROUP g c STREAMS all:s >',
      'RENAME all:s ada:s',
      'SORT ada:l STORE all:l',
      'CLIENT TRACKING ON REDIRECT 1',
      'MINIUM.TRACK bob:1 FT.SEARCH i *',
      'EVAL return 1 bob:1',
    ],
  })) {
    const socket = await server.socket(token)
    for (const command of commands)
      assert.match((await socket.call(...command.split(' '))).text, /^NOPERM/, command)
    assert.deepEqual((await socket.call('KEYS', 'minium:*')).items, [])
  }
  const db = await clientOf(t, server)
  for (const option of ['BY', 'GET']) await assert.rejects(db.sort('ada:l', option, 'bob:*'), /denied/)
  for (const call of ['"select", 1', '"get", "bob:1"', '"info"', '"publish", "c", 1'])
    await assert.rejects(db.eval(`return redis.call(${call})`, 0), /ACL failure/)
})

test('tracking tells only of own keys', async (t) => {
  const server = await serverFor(t)
  const socket = await server.socket('ada-token')
  await socket.transcribe([
    ['HELLO', 3],
    ['CLIENT', 'TRACKING', 'ON', 'BCAST'],
  ])
  await server.db.set('bob:1', 1)
  await server.db.mset({ 'bob:2': 1, 'ada:1': 1 })
  assert.deepEqual(
    (await socket.transcribe([])).map(({ raw }) => raw),
    ['>2\r\n$10\r\ninvalidate\r\n*1\r\n$5\r\nada:1\r\n'],
  )
})

test("a user has only the channels that it is given, and of the store's own only those of its keys", async (t) => {
  const logins = { room: { ...ADA, channels: ['room:*'] }, any: { ...ADA, channels: ['*'] } }
  const server = await serverFor(t, { logins, config: { 'notify-keyspace-events': 'KEA' } })
  for (const [token, command, isAllowed] of [
    ['ada-token', 'SUBSCRIBE room:1', false],
    ['ada-token', 'SUBSCRIBE __keyspace@0__:ada:1', false],
    ['room', 'SUBSCRIBE room:1', true],
    ['room', 'PUBLISH room:1 hi', true],
    ['room', 'PSUBSCRIBE room:1*', true],
    ['room', 'PSUBSCRIBE room*', false],
    ['room', 'SPUBLISH hall hi', false],
    ['any', 'PSUBSCRIBE news*', true],
    ['any', 'PSUBSCRIBE *', false],
    ['any', 'PSUBSCRIBE _[_]key*', false],
    ['any', 'PSUBSCRIBE \\_\\_key*', false],
    ['any', 'SUBSCRIBE __keyevent@0__:set', false],
    ['any', 'SUBSCRIBE __redis__:invalidate', false],
    ['any', 'SUBSCRIBE __keyspace@0__:bob:1', false],
    ['any', 'SUBSCRIBE __keyspace@1__:ada:1', false],
    ['any', 'PSUBSCRIBE __keyspace@0__:*', false],
    ['any', 'PUBLISH __keyspace@0__:ada:1 del', false],
    ['any', 'PUBSUB CHANNELS', false],
  ]) {
    const { text } = await (await server.socket(token)).call(...command.split(' '))
    assert.equal(!text.startsWith('NOPERM'), isAllowed, command)
  }
  const listener = await server.socket('any')
  await listener.call('PSUBSCRIBE', '__keyspace@0__:ada:*')
  const message = listener.nextReply()
  await server.db.mset({ 'bob:1': 1, 'ada:1': 1 })
  assert.equal((await message).items[2].text, '__keyspace@0__:ada:1')
})

test("a user's scripts share nothing with those of others", async (t) => {
  const server = await serverFor(t)
  const [admin, ada, bob] = [server.db, await clientOf(t, server), await clientOf(t, server, 'bob')]
  const digests = [await admin.script('LOAD', 'return "pinned"'), await bob.script('LOAD', 'return "bob"')]
  assert.deepEqual(await ada.script('EXISTS', ...digests), [0, 0])
  for (const digest of digests) await assert.rejects(ada.evalsha(digest, 0), /NOSCRIPT/)
  assert.equal(await bob.evalsha(digests[1], 0), 'bob')
  await ada.eval('return "bob"', 0)
  assert.deepEqual(await ada.script('EXISTS', ...digests), [0, 1])

  const [seed, draw] = ['math.randomseed(7)', 'return math.random(1e9)']
  const expected = await admin.eval(`${seed} ${draw}`, 0)
  await admin.eval(seed, 0)
  assert.notEqual(await ada.eval(draw, 0), expected)
  assert.equal(await bob.eval(`${seed} ${draw}`, 0), expected)
  assert.equal(await admin.eval(draw, 0), expected)
  assert.deepEqual(await ada.eval('return {gcinfo(), collectgarbage("count")}', 0), [0, 0])
  await assert.rejects(ada.eval('cjson.encode_number_precision(1)', 0), /cannot change the settings/)
  for (const change of [
    'x = 1',
    'rawset(_G, "x", 1)',
    'string.x = 1',
    'getmetatable("").x = 1',
    'setmetatable(redis, {})',
  ])
    await assert.rejects(ada.eval(change, 0), /readonly/, change)
})

test("searches, their scores and their cursors do not depend on others' documents", async (t) => {
  const words = ['crash', 'crashes', 'crater', 'save', 'slow', 'start', 'stars', 'menu']
  const issues = defineCollection('issue', { indexes: { title: 'text', status: 'tag', votes: 'number' } })
  const documents = (owner, count, vocabulary, g) =>
    g.times(count, () => ({
      id: `${owner}:${g.int(1, 1e6)}`,
      title: g.times(g.int(1, 9), () => g.oneOf(...vocabulary)).join(' '),
      status: g.oneOf('open', owner),
      votes: g.int(0, 9),
    }))
  const results = []
  for (const others of [0, 300]) {
    const server = await serverFor(t, { logins: { 'ada-token': { user: 'ada', read: ['issue:ada:*'] } } })
    const foreign = documents(
      'bob',
      others,
      ['crash', 'crab', 'crane', 'slow', 'stack', 'secret'],
      new Random(2),
    )
    // First, since documents with equal scores come in the order in which they were indexed.
    await issues(server.db).find()
    await issues(server.db).put([...foreign, ...documents('ada', 40, words, new Random(1))])
    const [index] = await server.db.call('FT._LIST')
    const db = await clientOf(t, server)
    const seen = [await db.call('FT.TAGVALS', index, 'status')]
    for (const text of ['crash', 'crash slow save', 'cra', 'secret', 'slow sta']) {
      const first = await issues(db).find({ text, prefix: true, limit: 3 })
      seen.push(
        first,
        first.next && (await issues(db).find({ text, prefix: true, limit: 3, after: first.next })),
      )
    }
    for (const query of [
      '*',
      'crash|slow|menu',
      'cra* sta*',
      '%crast%',
      '@status:{open} crash',
      '-save',
      'secret',
    ])
      for (const scorer of ['BM25STD', 'TFIDF', 'BM25STD.NORM'])
        seen.push(await db.call('FT.SEARCH', index, query, 'WITHSCORES', 'SCORER', scorer, 'DIALECT', 2))
    seen.push(await db.call('FT.AGGREGATE', index, '*', 'GROUPBY', 1, '@status', 'REDUCE', 'COUNT', 0))
    await assert.rejects(db.call('FT.AGGREGATE', index, '*', 'WITHCURSOR'), /NOPERM/)
    results.push(seen)
  }
  assert.deepEqual(results[1], results[0])
  assert.deepEqual(results[0][0], ['ada', 'open'])
  assert.ok(results[0][1].total > 3)
})

test('a collection and its live query work within the scope, once the server has built the index', async (t) => {
  const login = { user: 'ada', read: ['note:ada:*'], write: ['note:ada:*'] }
  const server = await serverFor(t, { logins: { 'ada-token': login }, validate() {} })
  const notes = defineCollection('note', { indexes: { title: 'text', place: { vector: 2 } } })
  const db = await clientOf(t, server)
  await assert.rejects(notes(db).find(), /search the collection once on the server/)
  await notes(server.db).find()
  const totals = []
  db.live(
    async (db) => (await notes(db).find({ text: 'milk' })).total,
    (total) => totals.push(total),
  )
  await eventually(() => totals.length > 0)
  await notes(server.db).put({ id: 'bob:1', title: 'milk', place: [1, 0] })
  await notes(db).put({ id: 'ada:1', title: 'milk', place: [0, 1] })
  await assert.rejects(notes(db).put({ id: 'bob:1', title: 'mine', place: [0, 1] }), /NOPERM/)
  await eventually(() => totals.length > 1)
  await notes(db).update('ada:1', { title: 'tea' })
  await eventually(() => totals.length > 2)
  assert.deepEqual(totals, [0, 1, 0])
  const { items } = await notes(db).find({ near: { place: [1, 0] } })
  assert.deepEqual(
    items.map(({ id }) => id),
    ['ada:1'],
  )
})
