// minium/ioredis and minium/node-redis, from the packed tarball.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { Queue, QueueEvents, Worker } from 'bullmq'
import * as real from 'redis'
import { installedWith, outputIn } from '../support/project.mjs'
import { startTripwire } from '../support/tripwire.mjs'

const { folder, load } = await installedWith('ioredis', 'redis')
const { open } = await load('minium')
const { Redis, Cluster } = await load('minium/ioredis')
const nodeRedis = await load('minium/node-redis')
const { createClient, createClientPool, createCluster, createSentinel, storeAt } = nodeRedis

/** The address of a store that no other test uses. Nothing may dial it. */
async function addressFor(t) {
  const { host, port, url, close } = await startTripwire()
  t.after(async () => assert.equal(await close(), 0))
  return { host, port, url }
}

describe("ioredis's Cluster", () => {
  const nodeFor = async (t) => {
    const { host, port } = await addressFor(t)
    return { host, port }
  }

  test('runs pipelines and transactions', async (t) => {
    const cluster = new Cluster([await nodeFor(t)])
    assert.equal(cluster.isCluster, true)
    const results = [
      [null, 1],
      [null, null],
    ]
    assert.deepEqual(await cluster.pipeline().incr('a').get('none').exec(), results)
    assert.deepEqual(await cluster.multi().incr('b').get('none').exec(), results)
    assert.deepEqual(
      await cluster
        .multi([
          ['incr', 'c'],
          ['get', 'none'],
        ])
        .exec(),
      results,
    )
    assert.equal(await cluster.multi({ pipeline: false }), 'OK')
    assert.equal(await cluster.discard(), 'OK')
  })

  test('pipelines by itself, in order', async (t) => {
    const cluster = new Cluster([await nodeFor(t)], { enableAutoPipelining: true, scaleReads: 'slave' })
    const replies = [cluster.get('k'), cluster.set('k', 'v'), cluster.get('k')]
    assert.equal(cluster.autoPipelineQueueSize, 3)
    assert.deepEqual(await Promise.all(replies), [null, 'OK', 'v'])
  })

  test('has duplicates that are clusters, and a node that is not', async (t) => {
    const [node, other] = [await nodeFor(t), await nodeFor(t)]
    const cluster = new Cluster([node], { data: { n: 1 }, redisOptions: { keyPrefix: 'a:' } })
    await cluster.incr('n')
    const copy = cluster.duplicate()
    assert.ok(copy instanceof Cluster && copy.isCluster)
    assert.equal(await copy.get('n'), '2')
    assert.equal(await cluster.duplicate([other]).get('n'), null)
    assert.equal(await cluster.duplicate([], { keyPrefix: 'a' }).get(':n'), '2')
    const [primary] = cluster.nodes('master')
    assert.deepEqual(
      [primary.isCluster, await primary.keys('*'), cluster.nodes('slave')],
      [false, ['a:n'], []],
    )
    await Promise.all([cluster.quit(), once(primary, 'end')])
  })

  test('takes commands while it is subscribed', async (t) => {
    const cluster = new Cluster([await nodeFor(t)])
    assert.equal(await cluster.subscribe('news'), 1)
    const message = once(cluster, 'message')
    assert.equal(await cluster.publish('news', 'hello'), 1)
    assert.deepEqual(await message, ['news', 'hello'])
    await cluster.unsubscribe('news')
    assert.equal(await cluster.publish('news', 'again'), 0)
  })

  test('serves BullMQ', async (t) => {
    const connection = new Cluster([await nodeFor(t)], { redisOptions: { maxRetriesPerRequest: null } })
    const queue = new Queue('{mail}', { connection })
    const events = new QueueEvents('{mail}', { connection, lastEventId: '0' })
    const worker = new Worker('{mail}', async ({ data }) => data * 2, { connection })
    assert.equal(await (await queue.add('double', 21)).waitUntilFinished(events), 42)
    await Promise.all([queue, events, worker].map((part) => part.close()))
  })
})

describe('the option data', () => {
  test("takes ioredis-mock's booleans, nulls and nested objects", async (t) => {
    const { url } = await addressFor(t)
    await new Redis(url).set('none', 'old')
    const user = { admin: false, boss: null, address: { city: 'Oslo' }, tags: ['a', 'b'] }
    const redis = new Redis(url, {
      data: { on: true, none: null, user, jobs: [{ id: 1 }, [2, 3], true, null] },
    })
    assert.deepEqual(await redis.mget('on', 'none'), ['true', null])
    assert.deepEqual(await redis.hgetall('user'), {
      admin: 'false',
      address: '{"city":"Oslo"}',
      tags: '["a","b"]',
    })
    assert.deepEqual(await redis.lrange('jobs', 0, -1), ['{"id":1}', '[2,3]', 'true', ''])
  })

  test('names the key of what it cannot take', async (t) => {
    const { url } = await addressFor(t)
    const loop = {}
    loop.self = loop
    for (const bad of [undefined, () => {}, Number.NaN, new Date(), { a: { b: new Map() } }, loop]) {
      const error = { name: 'TypeError', message: /^The key "bad" of "data": / }
      assert.throws(() => new Redis(url, { data: { good: 1, bad } }), error)
    }
    const redis = new Redis(url, { data: { ranks: new Map([['a', 'high']]) }, lazyConnect: true })
    redis.on('error', () => {})
    await assert.rejects(redis.connect(), /The key "ranks" of "data": ERR value is not a valid float/)
  })
})

describe('minium/node-redis', () => {
  test('exports all that redis does, by import and by require', async () => {
    const require = createRequire(join(folder, 'x.js'))
    const required = require('minium/node-redis')
    for (const [name, value] of Object.entries(real.default)) {
      for (const ours of [required, nodeRedis.default, ...(name in real ? [nodeRedis] : [])]) {
        if (name.startsWith('create'))
          assert.ok(typeof ours[name] === 'function' && ours[name] !== value, name)
        else assert.equal(ours[name], value, name)
      }
    }
    const client = await required.createClient().connect()
    await client.set('k', 'shared')
    assert.equal(await new Redis().get('k'), 'shared')
    for (const name of ['json', 'ft', 'ts', 'bf']) assert.deepEqual(typeof client[name], 'object')
    assert.throws(() => nodeRedis.createMultiDbClient({}), /no stand-in for createMultiDbClient/)
  })

  for (const RESP of [2, 3]) {
    test(`takes an application's URL, in RESP${RESP}`, async (t) => {
      const { host, port } = await addressFor(t)
      const client = createClient({ url: `rediss://app:secret@${host}:${port}/2`, RESP, data: { n: 1 } })
      await client.connect()
      assert.deepEqual(await client.multi().incr('n').hSet('h', { a: 1 }).exec(), [2, 1])
      assert.equal(await new Redis({ port, db: 2 }).get('n'), '2')
      await assert.rejects(client.lPush('n', 'x'), real.ErrorReply)
      const large = 'é'.repeat(3_000_000)
      await client.set('large', large)
      assert.equal(await client.get('large'), large)

      const subscriber = await client.duplicate().connect()
      assert.equal(await subscriber.get('n'), '2')
      const heard = new EventTarget()
      await subscriber.subscribe('news', (message) => heard.dispatchEvent(new Event(message)))
      await Promise.all([once(heard, 'hello'), client.publish('news', 'hello')])
      await Promise.all([client.close(), subscriber.close()])
    })
  }

  test('a duplicate with another address gets another store', async (t) => {
    const [first, second] = [await addressFor(t), await addressFor(t)]
    const client = await createClient({ socket: first, data: { k: 'first' } }).connect()
    await new Redis(second.url).set('k', 'second')
    for (const view of [client, client.withTypeMapping({})]) {
      for (const other of [{ url: second.url }, { socket: second }])
        assert.equal(await (await view.duplicate(other).connect()).get('k'), 'second')
    }
  })

  test('pools, clusters and sentinel groups reach the store too', async (t) => {
    const { url, host, port } = await addressFor(t)
    const pool = await createClientPool({ url }).connect()
    const popped = pool.blPop('jobs', 0)
    const cluster = await createCluster({ rootNodes: [{ url }], defaults: { password: 'secret' } }).connect()
    assert.deepEqual(await cluster.multi().rPush('jobs', 'one').exec(), [1])
    assert.deepEqual(await popped, { key: 'jobs', element: 'one' })
    assert.equal(cluster.masters.length, 1)
    const copy = await cluster.duplicate().connect()
    assert.equal(await copy.ping(), 'PONG')

    const group = await createSentinel({ name: 'main', sentinelRootNodes: [{ host, port }] }).connect()
    await group.set('k', 'through a sentinel')
    assert.equal(await (await storeAt()).get('k'), 'through a sentinel')
    await Promise.all([pool, cluster, copy, group].map((client) => client.close()))
  })

  test('a given store checks passwords, and ends its clients quietly', async () => {
    const store = await open({ config: { requirepass: 'secret' } })
    const refused = createClient({ store, password: 'wrong', socket: { reconnectStrategy: false } })
    await assert.rejects(refused.on('error', () => {}).connect(), /WRONGPASS/)
    const client = await createClient({ store, password: 'secret' }).connect()
    await Promise.all([once(client, 'end'), store.close()])
    assert.equal(client.isOpen, false)
    await assert.rejects(
      createClient({ store })
        .on('error', () => {})
        .connect(),
      /The store is closed/,
    )
  })

  test('data that cannot be written fails the connection', async (t) => {
    const client = createClient({ url: (await addressFor(t)).url, data: { ranks: new Map([['a', 'high']]) } })
    await assert.rejects(client.on('error', () => {}).connect(), /The key "ranks"/)
  })

  test('leaves the real redis on the network', async (t) => {
    await createClient().connect()
    const server = await (await load('minium/server')).serve({ port: 0 })
    t.after(() => server.close())
    const client = await real.createClient({ url: server.url }).connect()
    await client.set('k', 'over TCP')
    await client.close()
    assert.equal(await server.db.get('k'), 'over TCP')
  })

  test('a process ends although a client is connected, and not before a reply', () => {
    const program = `import { createClient } from 'minium/node-redis'
      const client = await createClient().connect()
      console.log(await client.blPop('nothing', 0.05))`
    assert.equal(outputIn(folder, process.execPath, '--input-type=module', '--eval', program), 'null')
  })
})
