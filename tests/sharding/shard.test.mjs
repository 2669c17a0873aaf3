import assert from 'node:assert/strict'
import { copyFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { open, shard } from 'minium'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { clientFor, miniumFor, networkTo, redisFor, statistic } from '../network/support.mjs'
import { Random } from '../support/random.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { appendAlong, scanAll } from './support.mjs'

const KEYS = Array.from({ length: 300 }, (_, i) => `key:${i}`)
const WRONG_MAP = { name: 'ShardMapError' }

async function storesFor(t, names, options) {
  return Object.fromEntries(
    await Promise.all([...names].map(async (name) => [name, await openFor(t, options)])),
  )
}

/** Another client of the same stores. */
async function clientOver(t, stores, names, options) {
  const db = await shard([...names], { open: (name) => stores[name].duplicate(), ...options })
  t.after(() => db.close())
  return db
}

const keyOn = (db, name) => KEYS.find((key) => db.shardOf(key) === name)

test('commands go to their keys, and those on many keys fan out', async (t) => {
  const stores = await storesFor(t, 'abc')
  const db = await shard(stores)
  const [a, b] = [keyOn(db, 'a'), keyOn(db, 'b')]
  assert.equal(await db.mset(KEYS.flatMap((key) => [key, `${key}!`])), 'OK')
  for (const key of KEYS) assert.equal(stores[db.shardOf(key)].sync.get(key), `${key}!`)
  assert.deepEqual(await db.mget(b, 'none', a, b), [`${b}!`, null, `${a}!`, `${b}!`])
  assert.deepEqual([await db.dbsize(), await db.exists(KEYS)], [300, 300])
  assert.deepEqual((await db.keys('*')).sort(), KEYS.toSorted())
  assert.deepEqual((await scanAll(db)).sort(), KEYS.toSorted())
  assert.ok(KEYS.includes(await db.randomkey()))
  assert.equal(await db.del(a, b, 'none'), 2)
  const results = await db.pipeline().set(a, 1).flushall().incr(a).incrby(b, 5).lpush(b, 'x').exec()
  assert.deepEqual(
    results.map(([error, result]) => error?.name ?? result),
    ['OK', 'OK', 1, 5, 'ReplyError'],
  )
  await assert.rejects(db.mset(a, 1, b), /CROSSSLOT|wrong number/)

  const sha = await db.script('LOAD', 'return redis.call("GET", KEYS[1])')
  assert.deepEqual([await db.evalsha(sha, 1, a), await db.evalsha(sha, 1, b)], ['1', '5'])
  const other = db.duplicate()
  await other.select(3)
  await other.mset(a, 'three', b, 'three')
  assert.deepEqual([await other.dbsize(), await db.mget(a, b)], [2, ['1', '5']])
  await assert.rejects(db.export(), /on each shard/)
})

test('what must be atomic stays on one shard', async (t) => {
  const stores = await storesFor(t, 'ab')
  const db = await shard(stores)
  const [a, b] = [keyOn(db, 'a'), keyOn(db, 'b')]
  for (const attempt of [
    db.multi().set(a, 1).set(b, 1).exec(),
    db.multi().flushall().exec(),
    db.eval('return 1', 2, a, b),
    db.rename(a, b),
    db.msetnx(a, 1, b, 1),
    db.sort(a, 'BY', 'store', 'STORE', b),
    db.xread('STREAMS', a, b, 0, 0),
  ])
    await assert.rejects(attempt, /CROSSSLOT/)
  await assert.rejects(db.eval('redis.call("SET", ARGV[1], 1)', 1, a, b), /another shard/)
  await assert.rejects(stores.a.set(b, 1), /WRONGSHARD/)
  assert.equal(await db.dbsize(), 0)

  assert.deepEqual(await db.multi().incr(`{${b}}1`).incr(`{${b}}2`).exec(), [
    [null, 1],
    [null, 1],
  ])
  await assert.rejects(db.multi().call('SET', a).exec(), ({ previousErrors }) =>
    /wrong number/.test(previousErrors[0]),
  )
  for (const [meddle, expected] of [
    [() => stores.b.incr(b), null],
    [() => {}, [[null, 2]]],
  ]) {
    await db.watch(b)
    await meddle()
    assert.deepEqual(await db.multi().incr(b).exec(), expected)
  }
})

test('ranges and prefixes', async (t) => {
  const ranged = await shard(await storesFor(t, 'abc'), { ranges: { '': 'a', m: 'b', mm: 'c' } })
  assert.deepEqual(['', 'lzz', 'm', 'ml', 'mm', 'é'].map((key) => ranged.shardOf(key)).join(''), 'aabbcc')
  await assert.rejects(ranged.addShard('d'), /Only slots/)

  const stores = await storesFor(t, 'ab')
  const prefixes = { 'user:': 'a', 'user:admin:': 'b', 'cart:': 'a' }
  const db = await shard(stores, { prefixes })
  await db.mset('user:1', 1, 'user:admin:1', 2)
  assert.deepEqual([await stores.a.keys('*'), await stores.b.keys('*')], [['user:1'], ['user:admin:1']])
  assert.equal((await db.multi().incr('user:1').incr('cart:1').exec()).length, 2)
  for (const sharded of [ranged, db]) {
    const script = "return redis.call('SET', ARGV[1], 1)"
    assert.equal(await sharded.eval(script, 1, 'cart:1', 'cart:2'), 'OK')
    await assert.rejects(sharded.eval(script, 1, 'cart:1', 'user:admin:2'), /another shard|non local/)
  }
  await assert.rejects(db.get('other'), /none of the map's prefixes/)
  await assert.rejects(shard(stores, { prefixes: { ...prefixes, 'cart:': 'b' } }), WRONG_MAP)
  await assert.rejects(shard(stores), WRONG_MAP)
})

test('the map is stored, and other stores or another map are an error', async (t) => {
  const dirs = { a: scratchDir(), b: scratchDir(), c: scratchDir() }
  const first = await shard(['c', 'b', 'a'], { open: (name) => open({ dir: dirs[name] }) })
  await first.mset(KEYS.flatMap((key) => [key, 1]))
  await first.close()
  const [a, b, c] = await Promise.all(Object.values(dirs).map((dir) => openFor(t, { dir })))
  const { d: empty } = await storesFor(t, 'd')
  for (const stores of [
    { a, b },
    { b, c },
    { a, b, c, d: empty },
    { a: b, b: a, c },
    { a, b, c: empty },
    { a: empty, b, c },
  ])
    await assert.rejects(shard(stores), WRONG_MAP, Object.keys(stores).join())
  await assert.rejects(a.get(keyOn(first, 'b')), /WRONGSHARD/)
  assert.equal(await (await shard({ a, b, c })).exists(KEYS), KEYS.length)

  const used = await storesFor(t, 'xy')
  await used.y.set('k', 1)
  await assert.rejects(shard(used), /"y" must be empty/)
  await assert.rejects(shard({ r: await clientFor(t, (await redisFor(t)).tcp) }), /not a Minium store/)
})

test('one store grows, with every type, deadline, database and function', async (t) => {
  const { a, b } = await storesFor(t, 'ab')
  await a.function(
    'LOAD',
    '#!lua name=lib\nredis.register_function("len", function(k) return redis.call("HLEN", k[1]) end)',
  )
  const second = a.duplicate()
  await second.select(7)
  for (const key of KEYS) {
    await a
      .pipeline()
      .hset(key, { f: key, g: 1 })
      .hpexpireat(key, 5e12, 'FIELDS', 1, 'f')
      .pexpireat(key, 6e12)
      .exec()
    await second.xadd(key, '1-1', 'f', 'v'.repeat(5000))
  }
  const db = await shard({ a })
  await db.addShard('b', b)
  assert.deepEqual(await db.slots(), { a: [[0, 8191]], b: [[8192, 16383]] })
  assert.equal((await a.dbsize()) + (await b.dbsize()), KEYS.length)
  const key = keyOn(db, 'b')
  assert.deepEqual([await db.pexpiretime(key), await db.hpexpiretime(key, 'FIELDS', 1, 'f')], [6e12, [5e12]])
  assert.equal(await db.fcall('len', 1, key), 2)
  await db.select(7)
  for (const key of KEYS) assert.equal(await db.xlen(key), 1)
  await assert.rejects(shard({ a }), /"b" is missing/)
})

test('a move that makes no sense changes nothing', async (t) => {
  const stores = await storesFor(t, 'abc')
  const db = await clientOver(t, stores, 'ab', { timeout: Number.POSITIVE_INFINITY })
  const before = await db.slots()
  for (const slots of [
    [-1, 0],
    [1, 0],
    [0.5, 1],
    [0, 16384],
    ['0', 1],
  ])
    await assert.rejects(db.moveSlots(...slots, 'b'), /^TypeError: moveSlots takes/)
  for (const to of ['c', undefined])
    await assert.rejects(db.moveSlots(0, 1, to), /^ShardMapError: There is no/)
  for (const name of ['', 5, '\ud800']) await assert.rejects(db.addShard(name), TypeError)
  await stores.c.set('k', 1)
  await assert.rejects(db.addShard('c'), /"c" must be empty/)
  await assert.rejects(db.addShard('r', await clientFor(t, (await redisFor(t)).tcp)), /not a Minium store/)
  assert.deepEqual(await db.slots(), before)
})

test("slots move in a program that gives its stores an engine, and lacks the package's own", async () => {
  const bundle = join(scratchDir(), 'minium.mjs')
  copyFileSync(join(root, 'pkg/dist/node.js'), bundle)
  const { open, shard } = await import(pathToFileURL(bundle))
  await assert.rejects(open(), { name: 'LoadError' })
  const wasm = readFileSync(join(root, 'pkg/dist/minium.wasm'))
  const db = await shard({ a: await open({ wasm }) })
  await db.set('x', 'moves')
  await db.addShard('b', await open({ wasm }))
  assert.deepEqual([db.shardOf('x'), await db.get('x')], ['b', 'moves'])
  await db.close()
})

test('slots move under several writers and movers, with no write lost, repeated or reordered', async (t) => {
  const servers = Object.fromEntries(
    await Promise.all([...'ae'].map(async (name) => [name, await miniumFor(t)])),
  )
  const stores = { ...(await storesFor(t, 'bcf')), d: await openFor(t, { dir: scratchDir() }) }
  for (const name of 'ae') stores[name] = await clientFor(t, servers[name].url)
  const clients = await Promise.all(
    [1, 2, 3, 4].map(() => clientOver(t, stores, 'abcd', { timeout: 60_000 })),
  )
  await clients[0].mset(KEYS.flatMap((key) => [`still:${key}`, 1]))
  const stops = clients.map((db, writer) =>
    appendAlong(
      db,
      KEYS.map((key) => `${writer}:${key}`),
    ),
  )
  const scanned = scanAll(clients[3], 'still:*')
  await Promise.all([clients[0].addShard('e'), clients[1].addShard('e'), clients[2].addShard('f')])
  await clients[1].moveSlots(100, 700, 'e')
  for (const stop of stops) await stop()
  assert.equal(new Set(await scanned).size, KEYS.length)
  assert.equal(await clients[3].dbsize(), (await clients[3].keys('*')).length)
  assert.equal(new Set(await clients[3].keys('*')).size, await clients[3].dbsize())
  assert.deepEqual((await clients[3].slots()).e[0], [100, 700])
})

test('no call overtakes one that is refused because another of its keys has moved', async (t) => {
  const stores = await storesFor(t, 'ab')
  const mover = await clientOver(t, stores, 'ab')
  const db = await clientOver(t, stores, 'ab')
  // The key `k` has this slot.
  const slot = 7629
  const stays = KEYS.find((key) => db.shardOf(key) === db.shardOf('k'))
  await mover.moveSlots(slot, slot, 'b')
  assert.deepEqual([db.shardOf('k'), mover.shardOf('k'), mover.shardOf(stays)], ['a', 'b', 'a'])
  const calls = [
    db.mset('k', 1, stays, 1),
    db.append(stays, 2),
    db.mset(stays, 3, 'k', 3),
    db.append('k', 4),
    db.get(stays),
  ]
  assert.deepEqual(await Promise.all(calls), ['OK', 2, 'OK', 2, '3'])
  assert.deepEqual(await db.mget('k', stays), ['34', '3'])
})

test('pipelined calls on overlapping keys give what one store does, while slots move', async (t) => {
  const stores = await storesFor(t, 'ab')
  const [mover, db] = [
    await clientOver(t, stores, 'ab'),
    await clientOver(t, stores, 'ab', { timeout: 60_000 }),
  ]
  const model = await openFor(t)
  const random = new Random('overlapping keys')
  const key = () => KEYS[random.int(0, 5)]
  let isMoving = true
  const moving = (async () => {
    for (const to of 'abab') await mover.moveSlots(0, 16383, to)
    isMoving = false
  })()
  while (isMoving) {
    const commands = Array.from({ length: 100 }, (_, n) =>
      random.oneOf(
        () => ['MSET', key(), n, key(), n],
        () => ['MGET', key(), key(), key()],
        () => ['APPEND', key(), n],
        () => ['DEL', key(), key()],
      ),
    )
    const replies = (client) => Promise.all(commands.map((words) => client.call(...words)))
    assert.deepEqual(await replies(db), await replies(model))
    await turn()
  }
  await moving
})

test('blocked calls, watches, subscriptions and live queries follow a move', async (t) => {
  const stores = await storesFor(t, 'abc')
  const [db, mover] = [await clientOver(t, stores, 'ab'), await clientOver(t, stores, 'ab')]
  const [heard, seen] = [[], []]
  await db.subscribe('news', (message) => heard.push(message))
  const stop = db.live(
    (db) => db.get('{k}live'),
    (value) => seen.push(value),
  )
  await eventually(() => seen.length > 0)
  const popped = db.blpop('{k}jobs', 0)
  const watcher = db.duplicate()
  await watcher.watch('{k}n')
  await mover.addShard('c')
  await mover.moveSlots(7629, 7629, 'c')
  assert.equal(mover.shardOf('k'), 'c')
  await mover.pipeline().rpush('{k}jobs', 'one').set('{k}live', 'moved').exec()
  assert.deepEqual(await popped, ['{k}jobs', 'one'])
  assert.equal(await watcher.multi().incr('{k}n').exec(), null)
  await mover.publish('news', 'by a client')
  await mover.eval('redis.call("PUBLISH", "news", "by a script")', 1, 'k')
  await eventually(() => heard.length === 2 && seen.at(-1) === 'moved')
  await stop()
})

test('a live query hears of no error when one change of the map or the database follows another', async (t) => {
  for (const change of [(db, slot) => db.moveSlots(slot, slot, 'b'), (db) => db.select(0)]) {
    const db = await clientOver(t, await storesFor(t, 'ab'), 'ab')
    await db.set('k', 'v')
    const seen = []
    let runs = 0
    const query = async (reader) => {
      if (++runs <= 3) await change(db, runs).then(() => turn())
      return reader.get('k')
    }
    const note = (news) => seen.push(news)
    t.after(db.live(query, note, { onError: note }))
    await eventually(() => seen.includes('v'))
    assert.deepEqual([seen, runs], [['v'], 4])
  }
})

test('a move whose client has gone is finished by one that waits for it', async (t) => {
  const stores = await storesFor(t, 'a')
  const server = await miniumFor(t)
  stores.b = await clientFor(t, server.tcp)
  const db = await clientOver(t, stores, 'ab')
  await db.set('k', 'v')
  const network = await networkTo(t, server.url)
  const toHome = stores.a.duplicate()
  const mover = await shard({ a: toHome, b: await clientFor(t, network.url, { timeout: 100 }) })
  // The move is then noted at `a`, which stops serving the slot, and gets no further.
  await stores.b.client('PAUSE', 60_000, 'WRITE')
  const moving = mover.moveSlots(7629, 7629, 'b')
  await eventually(async () => (await stores.b.info('clients')).includes('blocked_clients:1'))
  await toHome.close()
  network.isDown = true
  network.cut()
  await assert.rejects(moving, { name: 'StoreClosedError' })
  await stores.b.client('UNPAUSE')
  assert.equal(await db.append('k', '!'), 2)
  assert.deepEqual([db.shardOf('k'), await db.dbsize(), await stores.b.get('k')], ['b', 1, 'v!'])
})

test('a move whose target goes down gives the slots back', async (t) => {
  const { a } = await storesFor(t, 'a')
  const server = await miniumFor(t)
  const [b, network] = [await clientFor(t, server.tcp), await networkTo(t, server.url)]
  const db = await shard({ a, b: await clientFor(t, network.url, { timeout: 100 }) })
  t.after(() => db.close())
  await db.set('k', 'v')
  await b.client('PAUSE', 60_000, 'WRITE')
  const moving = db.moveSlots(7629, 7629, 'b')
  await eventually(async () => (await b.info('clients')).includes('blocked_clients:1'))
  network.isDown = true
  network.cut()
  await assert.rejects(moving, { name: 'UnknownOutcomeError' })
  assert.deepEqual([await db.append('k', '!'), db.shardOf('k')], [2, 'a'])
  await b.client('UNPAUSE')
  network.isDown = false
  await eventually(() =>
    db.moveSlots(7629, 7629, 'b').then(
      () => true,
      () => false,
    ),
  )
  assert.equal(await b.get('k'), 'v!')
})

test('large values move in parts, under two movers, past the limit on one request', async (t) => {
  const { a, twin } = await storesFor(t, ['a', 'twin'], { now: () => 1e12 })
  const dir = scratchDir()
  const server = await miniumFor(t, { 'proto-max-bulk-len': '1mb', 'client-query-buffer-limit': '1mb' }, dir)
  const movers = []
  for (const _ of 'xy') movers.push(await shard({ a: a.duplicate(), b: await clientFor(t, server.tcp) }))
  const text = (n) => `${n}`.padEnd(100, '.')
  for (const { sync } of [a, twin]) {
    for (let n = 1; n <= 15_000; n++) {
      sync.rpush('{k}list', n % 2 ? text(n) : n)
      sync.sadd('{k}set', text(n))
      sync.zadd('{k}zset', n % 3 ? n / 7 : '-inf', text(n))
      sync.hsetex('{k}hash', n % 2 ? ['PXAT', 5e12 + n] : [], 'FIELDS', 1, n, text(n))
      sync.xadd('{k}stream', `${n}-1`, 'field', text(n))
      if (n <= 5000) sync.append('{k}string', text(n))
      if (n <= 12) sync.hset('{k}wide', n, text(n).repeat(4000))
    }
    sync.xgroup('CREATE', '{k}stream', 'group', 0)
    sync.xreadgroup('GROUP', 'group', 'worker', 'COUNT', 50, 'STREAMS', '{k}stream', '>')
    sync.xdel('{k}stream', '7-1', '15000-1')
    sync.pexpireat('{k}set', 6e12)
  }
  await Promise.all(movers.map((db) => db.moveSlots(7629, 7629, 'b')))
  await server.kill()
  const contentsOf = async (db) => [
    await db.lrange('{k}list', 0, -1),
    new Set(await db.smembers('{k}set')),
    await db.pexpiretime('{k}set'),
    await db.zrange('{k}zset', 0, -1, 'WITHSCORES'),
    await db.hgetall('{k}hash'),
    await db.hpexpiretime('{k}hash', 'FIELDS', 3, 1, 2, 14_999),
    await db.hgetall('{k}wide'),
    await db.get('{k}string'),
    await db.xrange('{k}stream', '-', '+'),
    await db.xinfo('GROUPS', '{k}stream'),
    await db.xpending('{k}stream', 'group'),
    await db.xadd('{k}stream', '15000-*', 'field', 'next'),
  ]
  assert.deepEqual(await contentsOf(await openFor(t, { dir })), await contentsOf(twin))
  assert.equal(await a.dbsize(), 0)
})

test('a move to a store that is too small is called off', async (t) => {
  const stores = await storesFor(t, 'ab')
  const db = await shard(stores)
  const keys = KEYS.map((key) => `{k}${key}`)
  await db.mset(keys.flatMap((key) => [key, 'x'.repeat(20_000)]))
  const used = await statistic(stores.b, 'used_memory')
  await stores.b.config('SET', 'maxmemory', used + 2_000_000)
  await assert.rejects(db.moveSlots(7629, 7629, 'b'), /OOM/)
  assert.deepEqual([await db.exists(keys), await stores.b.dbsize()], [keys.length, 0])
})

test('a change to all shards reaches one that another client has added', async (t) => {
  const stores = await storesFor(t, 'abc')
  const [db, behind] = [await clientOver(t, stores, 'ab'), await clientOver(t, stores, 'ab')]
  await db.addShard('c')
  await behind.function('LOAD', "#!lua name=late\nredis.register_function('one', function() return 1 end)")
  assert.equal(await db.fcall('one', 1, keyOn(db, 'c')), 1)
})

test('a client that only listens hears a new shard from its first key on', async (t) => {
  const servers = await Promise.all([miniumFor(t), miniumFor(t)])
  const stores = { ...(await storesFor(t, 'bd')), a: await clientFor(t, servers[0].url) }
  stores.c = await clientFor(t, servers[1].tcp)
  const [db, subscriber, watcher, late] = await Promise.all(
    [1, 2, 3, 4].map(() => clientOver(t, stores, 'ab')),
  )
  await db.config('SET', 'notify-keyspace-events', 'Eg$')
  await db.mset(KEYS.flatMap((key) => [key, 1]))
  const [heard, lines, heardLate] = [[], [], []]
  const stop = await subscriber.psubscribe('*', (key, channel) => heard.push(`${channel} ${key}`))
  await watcher.monitor((line) => lines.push(line))
  for (const name of 'cd') {
    await db.addShard(name)
    for (const key of await stores[name].keys('*'))
      await eventually(() => heard.includes(`__keyevent@0__:restore ${key}`))
    await db.set(keyOn(db, name), `on ${name}`)
    await eventually(() => lines.some((line) => line.includes(`on ${name}`)))
  }
  assert.ok(heard.every((message) => message.startsWith('__keyevent')))

  await stop()
  await eventually(async () => (await stores.a.pubsub('SHARDNUMSUB', 'minium:shards:4'))[1] === 1)
  await late.subscribe('news', (message) => heardLate.push(message))
  assert.equal(await db.eval('return redis.call("PUBLISH", "news", "hello")', 1, keyOn(db, 'd')), 1)
  await eventually(() => heardLate[0] === 'hello')
})

test('a subscriber that was cut off, or may not hear the home, finds a new shard too', async (t) => {
  const server = await miniumFor(t)
  const network = await networkTo(t, server.tcp)
  const stores = { a: await clientFor(t, server.tcp), ...(await storesFor(t, 'b')) }
  await stores.a.acl('SETUSER', 'narrow', 'on', '>secret', '+@all', '&news')
  const db = await clientOver(t, stores, 'a', { timeout: 1000 })
  const homes = [
    await clientFor(t, network.url),
    await clientFor(t, server.tcp, { username: 'narrow', password: 'secret' }),
  ]
  for (const a of homes) await (await clientOver(t, { ...stores, a }, 'a')).subscribe('news', () => {})
  const unable = await shard({ a: stores.a.duplicate() })
  network.isDown = true
  network.cut()
  await db.addShard('b')
  network.isDown = false
  await eventually(async () => (await stores.b.publish('news', '')) === 2)
  await assert.rejects(
    unable.subscribe('news', () => {}),
    /"b" is missing/,
  )
})

test('a new shard gets the scripts, users and changed settings that the others have', async (t) => {
  const stores = await storesFor(t, 'ab', { config: { 'slowlog-max-len': 1 } })
  stores.c = await openFor(t, { config: { 'slowlog-max-len': 2 } })
  const [db, reader] = [await clientOver(t, stores, 'ab'), await clientOver(t, stores, 'ab')]
  const sha = await db.script('LOAD', 'return 7')
  await db.config('SET', 'maxmemory-policy', 'allkeys-lru', 'masterauth', 'private')
  await db.acl('SETUSER', 'reader', 'on', '>secret', '+get', '~*', '(+set ~é*)')
  await stores.a.config('SET', 'maxclients', 5)
  await stores.a.acl('SETUSER', 'local', 'on', 'nopass')
  await reader.auth('reader', 'secret')
  await db.addShard('c')

  const key = keyOn(db, 'c')
  assert.equal(await db.evalsha(sha, 1, key), 7)
  const names = ['maxmemory-policy', 'slowlog-max-len', 'maxclients', 'masterauth']
  const values = await Promise.all(names.map(async (name) => (await stores.c.config('GET', name))[1]))
  assert.deepEqual(values, ['allkeys-lru', '2', '10000', ''])
  assert.deepEqual(await stores.c.acl('LIST'), await stores.b.acl('LIST'))
  assert.equal(await reader.get(key), null)
  await assert.rejects(reader.set(key, 1), /NOPERM/)
})

test('a store that is more open than the shards is refused', async (t) => {
  const stores = await storesFor(t, 'abc')
  const db = await clientOver(t, stores, 'ab')
  await db.config('SET', 'requirepass', 'secret')
  await db.acl('SETUSER', 'default', '-flushall')
  for (const [user, ...rules] of [
    ['default', '-flushall'],
    ['default', '>another', '+@all'],
    ['guest', 'on', '>guess'],
  ]) {
    await stores.c.acl('SETUSER', user, ...rules)
    await assert.rejects(db.addShard('c'), { ...WRONG_MAP, message: new RegExp(`"${user}"`) })
    await stores.c.acl('SETUSER', 'default', '-flushall')
  }
  assert.deepEqual(Object.keys(await db.slots()), ['a', 'b'])
  await stores.c.acl('SETUSER', 'guest', 'off')
  await db.addShard('c')
  assert.deepEqual(Object.keys(await db.slots()), ['a', 'b', 'c'])
})

test('a shard that refuses the login or the database takes no call', async (t) => {
  const stores = { a: await openFor(t), b: await openFor(t, { config: { databases: 2 } }) }
  const db = await shard(stores)
  const [a, b] = [keyOn(db, 'a'), keyOn(db, 'b')]
  await stores.a.acl('SETUSER', 'reader', 'on', '>secret', '+get', '+subscribe', '~*', '&*')
  for (const isInUse of [false, true]) {
    const [reader, selector] = [db.duplicate(), db.duplicate()]
    if (isInUse) await Promise.all([reader.get(b), selector.get(b)])
    await Promise.all([reader.auth('reader', 'secret'), selector.select(5)])
    await assert.rejects(reader.set(b, 1), /WRONGPASS/)
    await assert.rejects(
      reader.subscribe('news', () => {}),
      /WRONGPASS/,
    )
    await assert.rejects(selector.set(b, 1), /out of range/)
    await selector.select(1)
    assert.equal(await selector.get(b), null)
  }
  const login = db.call('HELLO', 2, 'AUTH', 'reader', 'secret')
  await assert.rejects(db.duplicate().set(a, 1), /NOPERM/)
  await login
  assert.equal(await stores.b.dbsize(), 0)
})

test('SORT takes only the patterns whose keys are with its own', async (t) => {
  for (const [options, start] of [
    [{}, '{u}'],
    [{ prefixes: { 'u:': 'a', '': 'b' } }, 'u:'],
    [{ ranges: { '': 'b', 'u:': 'a' } }, 'u:'],
  ]) {
    const db = await shard(await storesFor(t, 'ab'), options)
    const list = `${start}list`
    await db.rpush(list, 1, 2)
    await db.mset(`${start}1`, 9, `${start}2`, 8)
    assert.deepEqual(await db.sort(list, 'BY', `${start}*`, 'GET', '#', 'GET', `${start}*`), [
      '2',
      '8',
      '1',
      '9',
    ])
    assert.deepEqual(await db.sort(list, 'BY', 'nosort'), ['1', '2'])
    for (const pattern of ['*', 'u*', 'a*', 'a{*}', 'a{b}*']) {
      await assert.rejects(db.sort(list, 'BY', pattern), /CROSSSLOT/)
      await assert.rejects(db.multi().del(list).sort_ro(list, 'GET', pattern).exec(), /CROSSSLOT/)
    }
    assert.equal(await db.llen(list), 2)
  }
})
