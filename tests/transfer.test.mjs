// Import and export beside the store's other work, and within its memory.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { open } from 'minium'
import { HOST, scratchDir } from '../scripts/lib/servers.mjs'
import { clientFor, miniumFor, redisFor, statistic } from './network/support.mjs'
import { eventually, openFor } from './support/stores.mjs'

const lines = (count, lineOf) => Array.from({ length: count }, (_, n) => lineOf(n)).join('\n')

function fillUp(db, write) {
  assert.throws(() => {
    for (let n = 0; ; n++) write(db.sync, n)
  }, /OOM/)
}

const WRITES = {
  'small strings': (db, n) => db.set(`key:${n}`, 'sixteen bytes...'),
  'long strings': (db, n) => db.set(`key:${n}`, 'x'.repeat(1_000_000)),
  'one hash': (db, n) => db.hset('hash', `field:${n}`, n),
  'one list': (db, n) => db.rpush('list', `element number ${n}`.repeat(4)),
  copies: (db, n) => (n < 2000 ? db.sadd('set', `${n}`.repeat(50)) : db.copy('set', `copy:${n}`)),
}

for (const [name, write] of Object.entries(WRITES)) {
  test(`a store that is full of ${name} goes into an empty one with its limit, and over itself`, async (t) => {
    const options = { config: { maxmemory: '8mb' } }
    const [full, empty] = [await openFor(t, options), await openFor(t, options)]
    fillUp(full, write)
    const [keys, file] = [await full.dbsize(), await full.export()]
    assert.deepEqual(await empty.import(file), { keys, commands: 0 })
    assert.deepEqual(await full.import(file, { replace: true }), { keys, commands: 0 })
    await assert.rejects(full.import(file), /beside the present data/)
  })
}

test('an import that fails has evicted nothing, told no subscriber and served no blocked call', async (t) => {
  const config = { maxmemory: '4mb', 'maxmemory-policy': 'allkeys-lru', 'notify-keyspace-events': 'EA' }
  const db = await openFor(t, { config })
  for (let n = 0; n < 3000; n++) db.sync.set(`old:${n}`, 'x'.repeat(1000))
  const library = "#!lua name=lib\\nredis.register_function('f', function() end)"
  const sound = `FUNCTION LOAD "${library}"\nRPUSH jobs one\n${lines(3000, (n) => `SET ${n} ${'y'.repeat(1000)}`)}`
  const [heard, popped] = [[], db.blpop('jobs', 0)]
  await db.psubscribe('__keyevent*:rpush', (key) => heard.push(key))
  await assert.rejects(db.import(`${sound}\nINCR old:1`), /line 3003/)
  assert.deepEqual([await db.dbsize(), await db.function('LIST'), heard], [3000, [], []])
  await db.import(sound)
  assert.deepEqual(await popped, ['jobs', 'one'])
  await eventually(() => heard.length === 1)
  await eventually(async () => (await statistic(db, 'used_memory')) < 4.2 * 2 ** 20)
})

test('db.sync sees all of an import or none, and need not wait', async (t) => {
  const db = await openFor(t)
  const sizes = new Set()
  const file = lines(9000, (n) => `SET ${n} v`)
  await db.import(file, { onProgress: () => sizes.add(db.sync.dbsize()) })
  assert.deepEqual([...sizes], [0, 9000])
})

for (const [size, count] of Object.entries({ small: 100, large: 20_000 })) {
  test(`a ${size} import reaches storage and replicas`, async (t) => {
    const dir = scratchDir()
    const server = await miniumFor(t, {}, dir)
    const [primary, replica] = [await clientFor(t, server.tcp), await clientFor(t, (await redisFor(t)).tcp)]
    await primary.set('old', 1)
    await replica.call('REPLICAOF', HOST, server.port)
    const arrives = (key) =>
      eventually(() => replica.exists(key).catch(({ message }) => assert.match(message, /^LOADING/)))
    await arrives('old')
    await primary.import(lines(count, (n) => `SET ${n} ${'v'.repeat(100)}`))
    await primary.set('later', 1)
    await arrives('later')
    assert.equal(await replica.dbsize(), count + 2)
    await server.kill()
    assert.equal(await (await openFor(t, { dir })).dbsize(), count + 2)
  })
}

test('long text is read in pieces, with no character cut in two', async (t) => {
  const db = await openFor(t)
  const text = 'é😀x'.repeat(100_000)
  await db.import(`SET k ${text}`)
  assert.equal(await db.get('k'), text)
})

test('a streamed export has the data as of its call, while a large value changes', async (t) => {
  const [db, copy] = [await openFor(t), await openFor(t)]
  for (let n = 0; n < 100_000; n++) db.sync.hset('hash', n, 'before')
  const importing = copy.import(db.exportStream())
  for (let n = 0; n < 100_000; n += 7) {
    db.sync.hset('hash', n, 'after')
    if (n % 1000 === 0) await turn()
  }
  await importing
  assert.deepEqual(
    [await copy.hlen('hash'), new Set(await copy.hvals('hash'))],
    [100_000, new Set(['before'])],
  )
})

test('an export that is cancelled, or never read, holds nothing up', async () => {
  const db = await open({ dir: scratchDir() })
  await db.mset(Array.from({ length: 1000 }, (_, n) => [n, 'x'.repeat(1000)]).flat())
  await db.exportStream().cancel()
  await db.save()
  const unread = db.exportStream()
  await db.save()
  await db.close()
  await assert.rejects(new Response(unread).arrayBuffer(), { name: 'StoreClosedError' })
})

const LONG_FILE = lines(20_000, (n) => `SET ${n} ${'v'.repeat(200)}`)

/** Calls `action` once, while the file is being applied. Resolves to its result, and the import's. */
async function duringImport(db, action) {
  let acting
  const onProgress = ({ applied }) => {
    if (applied > 0 && applied < 1) acting ??= action()
  }
  const outcome = await db.import(LONG_FILE, { onProgress }).catch((error) => error)
  return [await acting, outcome]
}

test('a blocking call during an import does not hold up the calls behind it', async (t) => {
  const db = await openFor(t)
  for (const earlier of [() => 'OK', () => db.set('a', 1)]) {
    const [replies] = await duringImport(db, () =>
      Promise.all([earlier(), db.blpop('q', 0), db.rpush('q', 'job')]),
    )
    assert.deepEqual(replies, ['OK', ['q', 'job'], 1])
  }
})

test('db.sync follows the calls that are waiting for an import', async (t) => {
  const db = await openFor(t)
  const [replies] = await duringImport(db, () =>
    Promise.all([db.set('a', 1), db.incr('a'), db.sync.get('a')]),
  )
  assert.deepEqual(replies, ['OK', 2, '2'])
})

test('close() completes the calls that are waiting for an import', async (t) => {
  const dir = scratchDir()
  const db = await open({ dir })
  await duringImport(db, () => Promise.all([db.set('z', 1), db.close()]))
  assert.equal(await (await openFor(t, { dir })).dbsize(), 20_001)
})

test('an export does not come between an import and its snapshot', async (t) => {
  const db = await openFor(t, { dir: scratchDir(), now: () => 1e12 })
  const [file, outcome] = await duringImport(db, () => db.export())
  assert.deepEqual([outcome.commands, (await (await openFor(t)).import(file)).keys], [20_000, 20_000])
})

test('a cache keeps its keys while a snapshot holds the large values that it evicts', async (t) => {
  const db = await openFor(t, { config: { maxmemory: '8mb', 'maxmemory-policy': 'allkeys-lru' } })
  const fill = (prefix) =>
    Array.from({ length: 500 }, (_, n) => db.sync.rpush(`${prefix}${n}`, Array(20).fill('x'.repeat(1000))))
  fill('old')
  // Otherwise the export's own connection may evict a key before the snapshot starts.
  db.sync.del('old498', 'old499')
  const [keys, stream] = [db.sync.dbsize(), db.exportStream()]
  fill('new')
  assert.ok(db.sync.dbsize() > 0.9 * keys)
  db.sync.flushall()
  fill('newer')
  assert.ok(db.sync.dbsize() > 0.9 * keys)
  assert.equal((await (await openFor(t)).import(stream)).keys, keys)
})

test('Redis refuses an export with search indexes, and takes one without', async (t) => {
  const [db, dir] = [await openFor(t), scratchDir()]
  await db.call('FT.CREATE', 'i', 'SCHEMA', 't', 'TEXT')
  await db.hset('k', 't', 'kelp')
  writeFileSync(join(dir, 'dump.rdb'), await db.export())
  await assert.rejects(redisFor(t, { dir }), /MiniumIdx/)
  await db.call('FT.DROPINDEX', 'i')
  writeFileSync(join(dir, 'dump.rdb'), await db.export())
  assert.equal(await (await clientFor(t, (await redisFor(t, { dir })).tcp)).hget('k', 't'), 'kelp')
})
