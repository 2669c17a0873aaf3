import assert from 'node:assert/strict'
import { on, once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { connect } from 'minium'
import { WebSocket } from 'ws'
import { HOST } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { bridgeFor, clientFor, miniumFor, redisFor } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'
import { DATES, deploy, PASSWORD, workerFor } from './support.mjs'

test('open() works in a plain Worker, across requests', async (t) => {
  const { run } = await workerFor(t)
  assert.equal(await run('clockRuns'), false)
  assert.equal(await run('memory', 'SET', 'k', 'v', 'PX', 100_000), 'OK')
  assert.equal(await run('memory', 'GET', 'k'), 'v')
  // The earlier requests' timers have died with them.
  assert.equal(await run('memory', 'BLPOP', 'nothing', 1.2), null)
  assert.equal(await run('memory', 'EVAL', 'local n = 0 for i = 1, 3e6 do n = n + 1 end return n', 0), 3e6)
  assert.match(await run('named'), /^TypeError: .* Durable Object/)
  assert.equal(await run('remote', (await miniumFor(t)).url), 1)
})

for (const date of DATES)
  test(`a Worker has the whole typed client, and a subclass has the store, at ${date}`, async (t) => {
    const { run } = await workerFor(t, { password: '', date })
    assert.deepEqual(await run('typed'), {
      bytes: [0, 255],
      pipeline: [
        [null, 1],
        [null, { a: '1' }],
      ],
      multi: [
        [null, 1],
        [null, 2],
      ],
      error: 'ReplyError: WRONGTYPE Operation against a key holding the wrong kind of value',
      connections: 2,
      heard: 'hello',
      watched: '10',
      aborted: null,
      popped: ['jobs', 'one'],
      large: 6_000_000,
      imported: 4,
    })
    const { visits, usage } = await run('visit', 'typed', 'n')
    assert.equal(visits, 12)
    assert.ok(usage > 0)
  })

test('replies of any size reach a Worker, in order, and its commands stop when it leaves', async (t) => {
  const { run, statistic } = await workerFor(t)
  await run('setLarge', 'o', 40)
  const values = Array.from({ length: 40 }, (_, i) => [2 ** 20, i, i])
  assert.deepEqual(await run('takeLarge', 'o', 40), { inOneReply: values, left: 0, taken: values })

  await run('setLarge', 'o', 40)
  await run('takeOneLarge', 'o', 40)
  await eventually(async () => (await statistic('o', 'connected_clients')) === 2)
  const left = await run('call', 'o', 'DBSIZE')
  assert.ok(left >= 20, `${left} are left`)
})

test('users, parameters and scripts are stored before the reply, however busy the object is', async (t) => {
  let worker = await workerFor(t, { config: { maxclients: 50, timeout: 0 } })
  const call = (...words) => worker.run('call', 'o', ...words)
  const afterReset = async (...words) => {
    await worker.run('reset', 'o')
    return call(...words)
  }
  // Work is always due soon, so it never gets ready to hibernate.
  for (let i = 1; i <= 30; i++) await call('SET', i, 'v', 'EX', i)
  await call('CONFIG', 'SET', 'appendfsync', 'no')
  await call('ACL', 'SETUSER', 'bob', 'on', '>pw')
  assert.deepEqual(await afterReset('ACL', 'USERS'), ['bob', 'default'])
  await call('ACL', 'DELUSER', 'bob')
  assert.deepEqual(await afterReset('ACL', 'USERS'), ['default'])
  const sha = await call('SCRIPT', 'LOAD', 'return 7')
  assert.equal(await afterReset('EVALSHA', sha, 0), 7)
  await call('SCRIPT', 'FLUSH')
  assert.match(await afterReset('EVALSHA', sha, 0), /NOSCRIPT/)
  await call('CONFIG', 'SET', 'maxclients', 60, 'timeout', 90)
  assert.deepEqual(await afterReset('CONFIG', 'GET', 'maxclients', 'timeout'), [
    'maxclients',
    '60',
    'timeout',
    '90',
  ])

  await worker.kill()
  worker = await workerFor(t, { config: { maxclients: 70, timeout: 0 }, dir: worker.dir })
  assert.deepEqual(await call('CONFIG', 'GET', 'maxclients', 'timeout'), [
    'maxclients',
    '70',
    'timeout',
    '90',
  ])
})

test('outside clients are refused until there is a password, and a new one replaces the old', async (t) => {
  let worker = await workerFor(t, { password: '' })
  const restStatus = async (token) =>
    (await fetch(`${worker.restOf('o')}/ping`, { headers: { authorization: `Bearer ${token}` } })).status
  assert.equal(await restStatus('any'), 403)
  await assert.rejects(connect(worker.socketOf('o')), /403/)

  for (const [password, old] of [
    ['first', 'wrong'],
    ['second', 'first'],
  ]) {
    await worker.kill()
    worker = await workerFor(t, { password, dir: worker.dir })
    assert.deepEqual([await restStatus(password), await restStatus(old)], [200, 401])
    await assert.rejects(connect(worker.socketOf('o')), /NOAUTH/)
    await assert.rejects(connect(worker.socketOf('o'), { password: old }), /WRONGPASS/)
  }
})

test('every acknowledged write survives a killed workerd, through compactions', async (t) => {
  let worker = await workerFor(t)
  let acknowledged = 0
  for (let round = 1; round <= 3; round++) {
    const db = await clientFor(t, worker.socketOf('kept'), { password: PASSWORD, timeout: 100 })
    await db.config('SET', 'auto-aof-rewrite-min-size', '100kb')
    const write = async () => {
      for (;;) {
        const [[, count]] = await db.multi().incr('count').rpush('list', 'x'.repeat(3000)).exec()
        acknowledged = Math.max(acknowledged, count)
      }
    }
    const writers = Promise.allSettled([write(), write(), write()])
    await eventually(() => acknowledged > 300 * round)
    await worker.kill()
    for (const { reason } of await writers) assert.match(reason.name, /^(UnknownOutcome|Connection)Error$/)
    worker = await workerFor(t, { dir: worker.dir })
    const count = Number(await worker.run('call', 'kept', 'GET', 'count'))
    assert.ok(count >= acknowledged && count <= acknowledged + 3, `${count} against ${acknowledged}`)
    assert.equal(await worker.run('call', 'kept', 'LLEN', 'list'), count)
  }
  await worker.run('call', 'kept', 'SHUTDOWN')
  await eventually(async () => (await worker.run('call', 'kept', 'LLEN', 'list')) >= acknowledged)
})

test('a Redis replica behind a bridge gets the pings that it expects', async (t) => {
  const { run, socketOf } = await workerFor(t)
  await run('call', 'primary', 'CONFIG', 'SET', 'repl-ping-replica-period', 1)
  await run('call', 'primary', 'SET', 'k', 'v')
  const bridge = await bridgeFor(t, socketOf('primary'))
  const replica = await clientFor(t, (await redisFor(t, { masterauth: PASSWORD })).tcp)
  await replica.replicaof(HOST, bridge.port)
  await eventually(async () => (await replica.replication()).offset >= 2 * '*1\r\n$4\r\nPING\r\n'.length)
  assert.equal(await replica.get('k'), 'v')
})

test('a full store fits the isolate, compaction included', async (t) => {
  const { refusal, info } = await (await workerFor(t)).run('overfill')
  const field = (name) => Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(info)[1])
  assert.match(refusal, /OOM/)
  assert.ok(field('aof_rewrites') > 3)
  t.diagnostic(`The engine's memory is ${Math.round(field('used_memory_rss') / 2 ** 20)} MB`)
  assert.ok(field('used_memory_rss') < 96 * 2 ** 20)
})

test('objects in one isolate share its memory, and none loses what it has', async (t) => {
  const { run, statistic } = await workerFor(t)
  await run('call', 'cache', 'CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru')
  assert.equal(await run('fill', 'cache', 40), 40)
  const rounds = await Promise.all(['a', 'b'].map((name) => run('fill', name, 200)))
  assert.ok(
    rounds.every((count) => count > 20 && count < 80),
    `${rounds}`,
  )
  // A newcomer has room for a little.
  assert.equal(await run('fill', 'late', 1), 1)

  // The cache evicts in place of growing, and gives nothing back, even when it is loaded again.
  await run('reset', 'cache')
  assert.equal(await run('call', 'cache', 'DBSIZE'), 2000)
  assert.equal(await run('fill', 'cache', 60, 'more'), 60)
  assert.ok((await run('call', 'cache', 'DBSIZE')) >= 1900)
  let total = 0
  for (const name of ['cache', 'a', 'b', 'late']) total += await statistic(name, 'used_memory_rss')
  t.diagnostic(`The engines have ${Math.round(total / 2 ** 20)} MB`)
  assert.ok(total < 112 * 2 ** 20)
})

test('a subscriber with no flow control is dropped once it has been silent for its whole limit', async (t) => {
  const { run, socketOf, statistic } = await workerFor(t)
  const subscribe = async () => {
    const socket = new WebSocket(socketOf('o'))
    t.after(() => socket.terminate())
    await once(socket, 'open')
    socket.send(Buffer.from(`AUTH ${PASSWORD}\r\nSUBSCRIBE news\r\n`))
    return socket
  }
  const [stalled, pinging] = [await subscribe(), await subscribe()]
  await eventually(async () => (await run('call', 'o', 'PUBSUB', 'NUMSUB', 'news'))[1] === 2)
  stalled.pause()
  const receivers = []
  for (let round = 0; round < 12; round++) {
    receivers.push(await run('call', 'o', 'EVAL', "return redis.call('PUBLISH', 'news', ('x'):rep(2^20))", 0))
    pinging.send(Buffer.from('PING\r\n'))
    for await (const [bytes] of on(pinging, 'message')) if (bytes.includes('pong')) break
  }
  assert.deepEqual(receivers, [2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1])
  assert.equal(await statistic('o', 'client_output_buffer_limit_disconnections'), 1)
})

test('four shards grow to five under writes', async (t) => {
  const { run } = await workerFor(t)
  const keys = Array.from({ length: 400 }, (_, i) => `key:${i}`)
  await run(
    'sharded',
    'mset',
    keys.flatMap((key) => [key, 0]),
  )
  const counts = keys.map(() => 0)
  let isGrown = false
  const writers = Array.from({ length: 4 }, async (_, first) => {
    for (let turn = first; !isGrown; turn += 4) {
      const index = (turn * 7) % keys.length
      await run('sharded', 'incr', keys[index])
      counts[index]++
    }
  })
  await run('sharded', 'addShard', 'e').finally(() => {
    isGrown = true
  })
  await Promise.all(writers)
  assert.ok(counts.some(Boolean))
  assert.deepEqual((await run('sharded', 'mget', keys)).map(Number), counts)
  assert.equal(await run('sharded', 'dbsize'), keys.length)
  for (const name of 'abcde') assert.ok(Math.abs((await run('call', `shard-${name}`, 'DBSIZE')) - 80) < 30)
})

test('the example limits each address, by its own wrangler.json', async (t) => {
  const folder = 'examples/rate-limited-worker'
  const config = JSON.parse(readFileSync(join(root, folder, 'wrangler.json'), 'utf8'))
  const objects = Object.fromEntries(config.durable_objects.bindings.map((it) => [it.name, it.class_name]))
  assert.deepEqual(config.migrations[0].new_sqlite_classes, Object.values(objects))
  const worker = await deploy(t, join(folder, config.main), {
    objects,
    vars: config.vars,
    date: config.compatibility_date,
  })
  const visit = (address) => fetch(worker.http, { headers: { 'cf-connecting-ip': address } })
  const responses = await Promise.all(Array.from({ length: 15 }, () => visit('192.0.2.1')))
  const refused = responses.filter(({ status }) => status === 429)
  assert.deepEqual([refused.length, responses.filter(({ ok }) => ok).length], [5, 10])
  assert.match(refused[0].headers.get('retry-after'), /^[1-6]\d?$/)
  assert.equal((await visit('192.0.2.2')).headers.get('ratelimit-remaining'), '9')
})
