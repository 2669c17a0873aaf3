// minium/ioredis and db.clone(). tests/toolchains has it as a module mock of Jest and of Vitest.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { existsSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { describe, test } from 'node:test'
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq'
import Real from 'ioredis'
import { open } from 'minium'
import Redis, { Cluster, ReplyError, socketFor, storeAt } from 'minium/ioredis'
import { createClient } from 'redis'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { root } from '../scripts/lib/system.mjs'
import { outputIn } from './support/project.mjs'
import { openFor } from './support/stores.mjs'

/** Options for an address that no other test uses. */
const fresh = (t, more) => ({ host: t.name, ...more })

test('it is ioredis, and needs no await', async (t) => {
  const redis = new Redis(fresh(t))
  assert.ok(redis instanceof Real)
  redis.set('k', Buffer.from([0, 255]))
  assert.deepEqual(await redis.getBuffer('k'), Buffer.from([0, 255]))
  assert.deepEqual(await redis.multi().incr('n').get('n').exec(), [
    [null, 1],
    [null, '1'],
  ])
  await assert.rejects(redis.lpush('n', 1), ReplyError)
  const large = 'é'.repeat(3_000_000)
  await redis.set('large', large)
  assert.equal(await redis.get('large'), large)
  assert.equal(await redis.quit(), 'OK')
  await once(redis, 'end')
})

test('every way to name an address shares its data, by import or by require', async () => {
  await new Redis().set('k', 'default')
  await new Redis(7000, 'other', { db: 2 }).set('k', 'other')
  const Required = createRequire(import.meta.url)('minium/ioredis')
  assert.equal(Required.default, Required)
  assert.deepEqual([Redis.default, Redis.Redis, Redis.Cluster], [Redis, Redis, Cluster])
  for (const client of [
    new Redis(6379),
    new Redis('redis://127.0.0.1'),
    new Required(),
    Redis.createClient(),
  ]) {
    assert.equal(await client.get('k'), 'default')
  }
  assert.equal(await new Redis('rediss://user:secret@other:7000/2').get('k'), 'other')
  assert.equal(
    await new Cluster([{ host: 'other', port: 7000 }], { redisOptions: { db: 2 } }).get('k'),
    'other',
  )
  assert.equal(await new Redis(7000).get('k'), null)
  assert.equal(await new Redis({ sentinels: [{ host: 'unused' }], name: 'main' }).get('k'), 'default')
  assert.equal((await storeAt()).sync.get('k'), 'default')
})

test('closing the store at an address leaves it empty, for old clients too', async (t) => {
  const redis = new Redis(fresh(t, { data: { k: 'v' }, retryStrategy: () => 1 }))
  assert.equal(await redis.get('k'), 'v')
  await (await storeAt(fresh(t))).close()
  assert.equal(await redis.get('k'), null)
})

describe('the option data', () => {
  test('takes each type, under the prefix and in the database', async (t) => {
    const data = {
      text: 'a',
      number: 3,
      list: ['a', 'b'],
      set: new Set(['a']),
      hash: { name: 'Ada' },
      sorted: new Map([
        ['a', { score: 2, value: 'a' }],
        ['b', 1],
      ]),
      stream: [['1-1', ['f', 'v']]],
      empty: [],
    }
    const redis = new Redis(fresh(t, { data, keyPrefix: 'app:', db: 1 }))
    assert.deepEqual(await redis.mget('text', 'number'), ['a', '3'])
    assert.deepEqual(await redis.lrange('list', 0, -1), ['a', 'b'])
    assert.deepEqual(await redis.smembers('set'), ['a'])
    assert.deepEqual(await redis.hgetall('hash'), { name: 'Ada' })
    assert.deepEqual(await redis.zrange('sorted', 0, -1), ['b', 'a'])
    assert.deepEqual(await redis.xrange('stream', '-', '+'), data.stream)
    assert.equal(await new Redis(fresh(t, { db: 1 })).get('app:text'), 'a')
    assert.equal(await redis.dbsize(), 7)
  })

  test('replaces only its keys, and not again for a duplicate', async (t) => {
    await new Redis(fresh(t)).mset('kept', 1, 'list', 1)
    const redis = new Redis(fresh(t, { data: { list: ['a'] } }))
    await redis.rpush('list', 'b')
    assert.deepEqual(await redis.duplicate().lrange('list', 0, -1), ['a', 'b'])
    assert.equal(await redis.get('kept'), '1')
  })

  test('for a database that does not exist goes nowhere', async (t) => {
    const other = new Redis(fresh(t))
    await other.set('k', 'kept')
    const redis = new Redis(fresh(t, { data: { k: 'new' }, db: 99, lazyConnect: true }))
    redis.on('error', () => {})
    await assert.rejects(redis.connect(), /DB index is out of range/)
    assert.equal(await other.get('k'), 'kept')
  })

  test('and the other options refuse what cannot work', async (t) => {
    const wrong = [
      { data: { k: undefined } },
      { data: { k: { a: new Set() } } },
      { data: [] },
      { store: {} },
      { now: 5 },
    ]
    for (const options of wrong) assert.throws(() => new Redis(fresh(t, options)), TypeError)
    const redis = new Redis(fresh(t, { data: { k: [['no id', ['f', 'v']]] }, lazyConnect: true }))
    redis.on('error', () => {})
    await assert.rejects(redis.connect(), /Invalid stream ID/)
  })
})

test('messages, blocking calls and MONITOR cross between clients', async (t) => {
  const redis = new Redis(fresh(t, { notifyKeyspaceEvents: 'El' }))
  const [subscriber, waiter, monitor] = [redis.duplicate(), redis.duplicate(), await redis.monitor()]
  await subscriber.subscribe('__keyevent@0__:rpush')
  subscriber.once('message', (_, key) => redis.lpush('answers', key))
  const [answer, line] = [waiter.blpop('answers', 0), once(monitor, 'monitor')]
  await redis.rpush('jobs', 1)
  assert.deepEqual(await answer, ['answers', 'jobs'])
  assert.ok(Array.isArray((await line)[1]))
})

test('a client can disconnect at any point, and connect again', async (t) => {
  for (let turns = 0; turns < 40; turns++) {
    const redis = new Redis(fresh(t, { lazyConnect: true }))
    redis.on('error', () => {})
    await redis.connect()
    redis.disconnect()
    await once(redis, 'end')
    const ended = new Promise((resolve) => redis.once('end', resolve))
    redis.connect().catch(() => {})
    for (let i = 0; i < turns; i++) await null
    redis.disconnect()
    await ended
  }
  assert.doesNotMatch(await new Redis(fresh(t)).client('LIST'), /(addr=127[\s\S]*\n[\s\S]*){2}addr=127/)
})

test('expiry follows the option now', async (t) => {
  let time = 1_000_000
  const redis = new Redis(fresh(t, { now: () => time }))
  await redis.set('k', 'v', 'EX', 10)
  time += 4000
  assert.equal(await redis.ttl('k'), 6)
  time += 6001
  assert.equal(await redis.get('k'), null)
})

test('expiry and timeouts follow fake timers, and real ones afterwards', async (t) => {
  t.mock.timers.enable({ apis: ['Date', 'setTimeout', 'setImmediate'], now: Date.now() })
  const redis = new Redis(fresh(t))
  await redis.set('k', 'v', 'EX', 60)
  const waiter = redis.duplicate()
  await waiter.ping()
  const popped = waiter.blpop('nothing', 100)
  await redis.ping()
  t.mock.timers.tick(101_000)
  assert.equal(await popped, null)
  assert.equal(await redis.get('k'), null)
  t.mock.timers.reset()
  assert.equal(await redis.blpop('nothing', 0.01), null)
})

test('the process ends although clients are connected, and not before a reply', () => {
  const program = `import Redis, { socketFor } from 'minium/ioredis'
    await new Redis().subscribe('news')
    await new Redis().set('k', 'v', 'EX', 1000)
    const { path } = await socketFor()
    console.log(await new Redis().blpop('nothing', 0.05), path)`
  const [reply, path] = outputIn(root, process.execPath, '--input-type=module', '--eval', program).split(' ')
  assert.equal(reply, 'null')
  assert.equal(existsSync(dirname(path)), false)
})

test('BullMQ runs delays, retries and flows', async (t) => {
  const connection = new Redis(fresh(t, { maxRetriesPerRequest: null }))
  const work = async (job) => {
    if (job.name === 'flaky' && job.attemptsMade === 0) throw new Error('once')
    return job.name === 'parent' ? Object.values(await job.getChildrenValues()) : job.name
  }
  const parts = [
    new Queue('mail', { connection }),
    new QueueEvents('mail', { connection, lastEventId: '0' }),
    new FlowProducer({ connection }),
    new Worker('mail', work, { connection }),
  ]
  t.after(() => Promise.all(parts.map((part) => part.close())))
  const [queue, events, flows] = parts
  const children = [{ name: 'child', queueName: 'mail' }]
  const jobs = [
    await queue.add('late', {}, { delay: 30 }),
    await queue.add('flaky', {}, { attempts: 2 }),
    (await flows.add({ name: 'parent', queueName: 'mail', children })).job,
  ]
  const results = await Promise.all(jobs.map((job) => job.waitUntilFinished(events)))
  assert.deepEqual(results, ['late', 'flaky', ['child']])
})

test('node-redis reaches a store through a private socket, until it closes', async () => {
  const db = await open()
  const socket = await socketFor(db)
  assert.equal(statSync(dirname(socket.path)).mode & 0o077, 0)
  const client = await createClient({ socket }).connect()
  await client.hSet('user', { name: 'Ada' })
  assert.deepEqual(await db.hgetall('user'), { name: 'Ada' })
  await client.close()
  await db.close()
  assert.equal(existsSync(socket.path), false)
  await assert.rejects(socketFor(db), { name: 'StoreClosedError' })
})

test('a client ends quietly with the store that it was given', async () => {
  const store = await open()
  const redis = new Redis({ store })
  await redis.ping()
  await Promise.all([once(redis, 'end'), store.close()])
})

test('a store of the test checks passwords', async (t) => {
  const store = await openFor(t, { config: { requirepass: 'secret' } })
  assert.equal(await new Redis({ store, password: 'secret' }).ping(), 'PONG')
  await assert.rejects(new Redis({ store, enableReadyCheck: false }).get('k'), /NOAUTH/)
})

test('a clone has the data, clock, settings and commands, and then goes its own way', async (t) => {
  const seeded = await openFor(t, { dir: scratchDir(), now: () => 5000, config: { 'maxmemory-samples': 7 } })
  seeded.defineCommand('two', { numberOfKeys: 0, lua: 'return 2' })
  await seeded.multi().set('k', 'seed', 'PX', 250).select(3).sadd('set', 'a').select(0).exec()
  const [first, second] = await Promise.all([seeded.clone(), seeded.clone()])
  await new Redis({ store: first }).append('k', '!')
  assert.deepEqual(
    [first.sync.get('k'), second.sync.get('k'), await seeded.get('k')],
    ['seed!', 'seed', 'seed'],
  )
  assert.equal(await second.pttl('k'), 250)
  assert.equal(await second.two(), 2)
  assert.match(String(await second.call('CONFIG', 'GET', 'maxmemory-samples')), /,7$/)
  await second.select(3)
  assert.deepEqual(await second.smembers('set'), ['a'])
  await Promise.all([first.close(), second.close()])
})
