import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { connect, open } from 'minium'
import { serve } from 'minium/server'
import { HOST, scratchDir, startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { networkTo } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'

const authenticate = (user) => ({ user, read: ['p:*'], write: ['p:*'] })

async function redisFor(t, { config, ...options } = {}) {
  const redis = await startRedis({ ...options, config: { 'repl-diskless-sync-delay': '0', ...config } })
  t.after(redis.kill)
  const url = `redis://${HOST}:${redis.port}`
  const db = await connect(url, { password: config?.requirepass })
  t.after(() => db.close())
  return { ...redis, url, db }
}

async function gatewayFor(t, upstream, options) {
  const gateway = await serve({ upstream, port: 0, httpPort: 0, authenticate, ...options })
  t.after(() => gateway.close())
  return gateway
}

async function linked(db, url) {
  const link = await db.syncWith(url, { token: 'writer' })
  const rejections = []
  link.onRejected(({ commands, error }) => rejections.push([commands[0][0].toLowerCase(), error.message]))
  return { db, link, rejections }
}

async function deviceFor(t, url) {
  const db = await open()
  t.after(() => db.close())
  const device = await linked(db, url)
  await device.link.confirmed()
  return device
}

describe('a gateway to Redis', { concurrency: true }, () => {
  test('gives a device its keys, and has Redis apply its writes', async (t) => {
    const redis = await redisFor(t, { config: { requirepass: 'a p@ssword' } })
    await redis.db.mset({ 'p:a': '1', secret: 'x' })
    const gateway = await gatewayFor(t, redis.url.replace('//', `//:${encodeURIComponent('a p@ssword')}@`))
    assert.equal(await gateway.db.get('p:a'), '1')
    const { db, link } = await deviceFor(t, gateway.wsUrl)
    assert.deepEqual(await db.keys('*'), ['p:a'])

    await db.incr('p:a')
    await db.set('p:brief', 'x', 'EX', 1000)
    await db.multi().hset('p:h', 'f', 'v').rpush('p:l', 'a', 'b').exec()
    await db.eval("return redis.call('incrby', 'p:' .. ARGV[1], 10)", 0, 'a')
    const deadline = await db.pexpiretime('p:brief')
    await link.confirmed()
    assert.deepEqual(await redis.db.mget('p:a', 'p:brief'), ['12', 'x'])
    assert.equal(await redis.db.pexpiretime('p:brief'), deadline)
    assert.deepEqual(await redis.db.lrange('p:l', 0, -1), ['a', 'b'])

    await redis.db.hset('p:h', 'g', 'w')
    await link.confirmed()
    assert.deepEqual(await db.hgetall('p:h'), { f: 'v', g: 'w' })
    assert.deepEqual((await db.keys('*')).sort(), ['p:a', 'p:brief', 'p:h', 'p:l'])
    assert.equal((await redis.db.info('commandstats')).includes('cmdstat_eval'), false)
  })

  test('rejects what the scope, a watch, a type or Redis itself rules out, and goes on', async (t) => {
    const redis = await redisFor(t)
    await redis.db.mset({ 'p:watched': '1', secret: 'x' })
    const gateway = await gatewayFor(t, redis.url)
    const first = await deviceFor(t, gateway.wsUrl)
    const { db } = first
    await first.link.stop()
    await db.eval("redis.call('set', 'p:copy', redis.call('get', 'secret') or 'none')", 0)
    await db.transaction(async (read, write) => write.set('p:watched', `${await read.get('p:watched')}!`))
    await db.multi().set('p:half', '1').rpush('p:typed', 'a').exec()
    await db.json.set('p:document', '$', { a: 1 })
    await db.set('p:last', '1')
    await redis.db.mset({ 'p:watched': '2', 'p:typed': 'text' })

    const { link, rejections } = await linked(db, gateway.wsUrl)
    await link.confirmed()
    await eventually(() => rejections.length === 4)
    assert.deepEqual(
      rejections.map(([name]) => name),
      ['eval', 'set', 'set', 'json.set'],
    )
    const causes = [/No permissions/, /^CONFLICT/, /^WRONGTYPE/, /unknown command/]
    for (const [index, cause] of causes.entries()) assert.match(rejections[index][1], cause)
    for (const side of [db, redis.db]) {
      assert.deepEqual((await side.keys('p:*')).sort(), ['p:last', 'p:typed', 'p:watched'])
      assert.equal(await side.get('p:watched'), '2')
    }
  })

  test('applies each write once while replies are lost and a device moves between gateways', async (t) => {
    const redis = await redisFor(t)
    const behind = await networkTo(t, redis.url)
    const gateways = [await gatewayFor(t, behind.url), await gatewayFor(t, redis.url)]
    const before = await networkTo(t, gateways[0].wsUrl)
    const { db, link } = await deviceFor(t, before.url)

    behind.losesReplies = true
    await db.incr('p:n')
    await eventually(() => behind.unanswered.size > 0)
    behind.cut()
    await link.confirmed()
    before.losesReplies = true
    for (let i = 0; i < 99; i++) await db.incr('p:n')
    await eventually(async () => (await redis.db.get('p:n')) === '100')
    assert.ok(link.status.pending > 0)
    await link.stop()

    const moved = await linked(db, gateways[1].wsUrl)
    await db.incr('p:n')
    await moved.link.confirmed()
    assert.deepEqual([await db.get('p:n'), await redis.db.get('p:n'), moved.rejections], ['101', '101', []])
  })

  test('gets writes through to a key that others keep writing', async (t) => {
    const redis = await redisFor(t)
    const gateways = [await gatewayFor(t, redis.url), await gatewayFor(t, redis.url)]
    const devices = await Promise.all(gateways.map(({ wsUrl }) => deviceFor(t, wsUrl)))
    let others = 0
    let isDone = false
    const busy = (async () => {
      for (; !isDone; others++) await redis.db.incr('p:n')
    })()
    for (const { db } of devices) for (let i = 0; i < 200; i++) await db.incr('p:n')
    await Promise.all(devices.map(({ link }) => link.confirmed()))
    isDone = true
    await busy

    const doubling = "redis.call('set', KEYS[1], (redis.call('get', KEYS[1]) or 1) * 2)"
    for (let i = 0; i < 10; i++) for (const { db } of devices) await db.eval(doubling, 1, 'p:power')
    await Promise.all(devices.map(({ link }) => link.confirmed()))
    assert.deepEqual(await redis.db.mget('p:n', 'p:power'), [`${others + 400}`, `${2 ** 20}`])
  })

  test('keeps writes while Redis is full or down', async (t) => {
    const dir = scratchDir()
    const redis = await redisFor(t, { dir })
    const { db, link, rejections } = await deviceFor(t, (await gatewayFor(t, redis.url)).wsUrl)
    await redis.db.call('CONFIG', 'SET', 'maxmemory', '1')
    await db.incr('p:n')
    await eventually(() => /OOM/.test(link.status.error?.message))
    await redis.kill()
    await db.incr('p:n')
    const again = await redisFor(t, { dir, config: { port: `${redis.port}` } })
    await link.confirmed()
    assert.deepEqual([await again.db.get('p:n'), rejections, link.status.error], ['2', [], undefined])
  })

  test('stops a device when Redis comes back from a backup', async (t) => {
    const dir = scratchDir()
    const config = { appendonly: 'no' }
    const redis = await redisFor(t, { dir, config })
    const { db, link } = await deviceFor(t, (await gatewayFor(t, redis.url)).wsUrl)
    await db.set('p:old', '1')
    await link.confirmed()
    await redis.db.call('SAVE')
    await db.set('p:new', '2')
    await link.confirmed()
    await redis.kill()

    const restored = await redisFor(t, { dir, config: { ...config, port: `${redis.port}` } })
    await eventually(() => link.status.error?.code === 'RESET')
    assert.deepEqual(await db.mget('p:old', 'p:new'), ['1', '2'])
    await link.recover('upload')
    await link.confirmed()
    assert.deepEqual(await restored.db.mget('p:old', 'p:new'), ['1', '2'])
  })

  test('is also `minium serve --upstream`, and refuses to store anything', async (t) => {
    const redis = await redisFor(t)
    const gateway = await startMinium({ config: { upstream: redis.url } })
    t.after(gateway.kill)
    const db = await open()
    t.after(() => db.close())
    const link = await db.syncWith(`redis://${HOST}:${gateway.port}`)
    await db.set('k', 'v')
    await link.confirmed()
    assert.equal(await redis.db.get('k'), 'v')
    await assert.rejects(serve({ upstream: redis.url, dir: scratchDir(), port: 0 }), /"upstream" or "dir"/)
  })
})
