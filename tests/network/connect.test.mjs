import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { createServer } from 'node:net'
import { describe, test } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { connect } from 'minium'
import { freePort, HOST } from '../../scripts/lib/servers.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { bridgeFor, clientFor, miniumFor, networkTo, redisFor, statistic } from './support.mjs'

const SERVERS = {
  'Minium over WebSocket': async (t) => (await miniumFor(t)).url,
  'Minium over TCP': async (t) => (await miniumFor(t)).tcp,
  Redis: async (t) => (await redisFor(t)).tcp,
  'Redis through the bridge': async (t) => (await bridgeFor(t, (await redisFor(t)).tcp)).url,
}

const outcome = (promise) => promise.catch((error) => error.name)
const whenBlocked = (db, count) => eventually(async () => (await statistic(db, 'blocked_clients')) === count)

/** Each gets `db` through `network`, and `direct` past it. */
const CASES = {
  async 'results are those of open()'({ t, db }) {
    const bytes = Uint8Array.from({ length: 3_000_000 }, (_, i) => i % 251)
    const play = (db) => {
      db.defineCommand('twice', { lua: 'return {KEYS[1], ARGV[1] * 2}', numberOfKeys: 1 })
      return Promise.all([
        db.set('text', 'é😀\r\n'.repeat(40), { ex: 600 }),
        db.mget('text', 'missing'),
        db.set('bytes', bytes),
        db.getBuffer('bytes'),
        db.hset('hash', { ü: 1, '': '' }),
        db.hgetall('hash'),
        db.incrby('big', 2n ** 60n),
        db.zadd('scores', 1.5, 'a', Infinity, 'b'),
        db.zrange('scores', 0, -1, 'WITHSCORES'),
        db.lpush('text', 'x').catch(({ name, message }) => [name, message]),
        db.call('OBJECT', 'ENCODING', 'hash'),
        db.twice('k', 21),
        db.pipeline().incr('n').hget('n', 'f').getBuffer('n').exec(),
        db.multi().incr('n').blpop('none', 0).hgetall('hash').exec(),
        db.hello(3).then(() => Promise.all([db.hgetall('hash'), db.zscore('scores', 'a'), db.get('none')])),
      ])
    }
    assert.deepEqual(await play(db), await play(await openFor(t)))
    assert.throws(() => db.sync.get('k'), /needs a store in memory/)
    assert.equal(db.isLeader, false)
    await assert.rejects(db.client('REPLY', 'OFF'), /CLIENT REPLY cannot be sent/)
    await assert.rejects(db.expose('ws://127.0.0.1:1', { token: 'x' }), /needs one from open/)
  },

  async 'calls that are made together keep their order'({ db }) {
    const counts = await Promise.all(Array.from({ length: 20_000 }, () => db.incr('n')))
    assert(counts.every((count, index) => count === index + 1))
  },

  async 'a blocked call follows earlier calls, and holds up no later one'({ db, direct }) {
    db.select(2)
    db.rpush('ready', 'a')
    assert.deepEqual(await db.blpop('ready', 0), ['ready', 'a'])
    const waits = [db.blpop('q', 0), db.xread('BLOCK', 0, 'STREAMS', 's', '0')]
    await whenBlocked(direct, 2)
    await Promise.all([db.rpush('q', 'b'), db.xadd('s', '1-1', 'f', 'v')])
    assert.deepEqual(await Promise.all(waits), [['q', 'b'], [['s', [['1-1', ['f', 'v']]]]]])
    const before = await statistic(direct, 'total_connections_received')
    assert.equal(await db.blpop('q', 0.01), null)
    assert.equal(await statistic(direct, 'total_connections_received'), before)
  },

  async 'a duplicate starts in the same database, and closes with its client'({ db, direct }) {
    db.select(3)
    const copy = db.duplicate().duplicate()
    db.select(4)
    await copy.set('where', 3)
    await direct.select(3)
    assert.equal(await direct.get('where'), '3')
    const blocked = outcome(copy.blpop('q', 0))
    await whenBlocked(direct, 1)
    const last = db.incr('last')
    await db.close()
    assert.deepEqual(
      [await last, await blocked, await outcome(copy.ping()), await outcome(db.ping())],
      [1, 'StoreClosedError', 'StoreClosedError', 'StoreClosedError'],
    )
    await eventually(async () => (await statistic(direct, 'connected_clients')) === 1)
  },

  async 'at a loss, reads are repeated and writes are not'({ db, direct, network }) {
    await db.multi().select(5).set('k', 'v').client('SETNAME', 'mine').exec()
    await direct.select(5)
    network.losesReplies = true
    const key = new TextEncoder().encode('k')
    const calls = [db.get(key), db.incr('n'), db.multi().incr('m').exec(), db.client('GETNAME')].map(outcome)
    key.fill(0)
    await eventually(() => direct.get('m'))
    network.cut()
    assert.deepEqual(await Promise.all(calls), ['v', 'UnknownOutcomeError', 'UnknownOutcomeError', 'mine'])
    assert.deepEqual(await db.mget('n', 'm'), ['1', '1'])
  },

  async 'a blocked pop is not repeated'({ db, direct, network }) {
    const pop = outcome(db.blpop('q', 0))
    await whenBlocked(direct, 1)
    network.cut()
    assert.equal(await pop, 'UnknownOutcomeError')
  },

  async 'subscriptions and MONITOR come back, and calls wait for the link'({ db, network, statuses }) {
    const heard = []
    const lines = []
    await db.subscribe('news', (message) => heard.push(message))
    await db.psubscribe('n*', (message, _, pattern) => heard.push(`${pattern} ${message}`))
    const stop = await db.subscribe('old', () => {})
    await db.monitor((line) => lines.push(line))
    network.isDown = true
    const { attempts } = network
    network.cut()
    await eventually(() => network.attempts > attempts + 6)
    await stop()
    const write = db.incr('n')
    network.isDown = false
    assert.equal(await write, 1)
    await eventually(() => statuses.length === 2)
    assert.deepEqual(statuses, ['reconnecting', 'connected'])
    assert.deepEqual([await db.publish('old', 'x'), await db.publish('news', 'back')], [0, 2])
    await eventually(() => heard.length === 2 && lines.some((line) => line.endsWith('"back"')))
    assert.deepEqual(heard, ['back', 'n* back'])
  },

  async 'a subscription that is stopped during a failed attempt does not come back'({
    db,
    network,
    statuses,
  }) {
    await db.subscribe('news', () => {})
    const stop = await db.subscribe('old', () => {})
    network.cut()
    network.losesReplies = true
    await eventually(() => network.unanswered.size >= 2)
    const stopped = stop()
    network.isDown = true
    network.cut()
    await stopped
    network.isDown = false
    await eventually(() => statuses.length === 2)
    assert.deepEqual([await db.publish('old', 'x'), await db.publish('news', 'x')], [0, 1])
  },

  async 'WATCH and MULTI do not outlast their connection'({ db, network, statuses }) {
    const reconnect = async () => {
      statuses.length = 0
      network.cut()
      await eventually(() => statuses.includes('connected'))
    }
    await db.watch('k')
    await reconnect()
    assert.equal(await db.multi().set('k', 1).exec(), null)
    await db.call('MULTI')
    await reconnect()
    assert.equal(await outcome(db.set('k', 2)), 'ConnectionError')
    assert.equal(await outcome(db.call('EXEC')), 'ConnectionError')
    await db.watch('k')
    assert.deepEqual(await db.multi().get('k').exec(), [[null, null]])
  },

  async 'QUIT ends the connection for good'({ db }) {
    assert.equal(await db.quit(), 'OK')
    assert.equal(await outcome(db.ping()), 'StoreClosedError')
  },
}

for (const [kind, start] of Object.entries(SERVERS)) {
  test(kind, async (t) => {
    const url = await start(t)
    for (const [name, play] of Object.entries(CASES)) {
      await t.test(name, async (t) => {
        const direct = await clientFor(t, url)
        await direct.flushall()
        const statuses = []
        const clients = []
        t.after(() => clients[0].close())
        const network = await networkTo(t, url)
        clients.push(await connect(network.url, { onStatus: (status) => statuses.push(status) }))
        await play({ t, db: clients[0], direct, network, statuses })
      })
    }
  })
}

test('a call that finds no connection in time has not run, and the pauses grow', async (t) => {
  const network = await networkTo(t, (await miniumFor(t)).url)
  const db = await clientFor(t, network.url, { timeout: 500 })
  network.isDown = true
  network.cut()
  await eventually(() => network.attempts > 1)
  const started = performance.now()
  const calls = [db.incr('n'), db.multi().incr('n').exec(), db.subscribe('c', () => {})]
  assert.deepEqual(await Promise.all(calls.map(outcome)), Array(3).fill('ConnectionError'))
  // Two links, whose pauses are at least 25 ms and double.
  assert(
    network.attempts <= 6 + 2 * Math.log2((performance.now() - started) / 25),
    `${network.attempts} attempts`,
  )
  network.isDown = false
  await eventually(async () => (await outcome(db.ping())) === 'PONG')
  assert.equal(await db.incr('n'), 1)
  const heard = []
  await db.subscribe('c', (message) => heard.push(message))
  await db.publish('c', 'hello')
  await eventually(() => heard[0] === 'hello')
})

test('close() does not wait for a server that has gone, in CommonJS too', async (t) => {
  const server = await miniumFor(t)
  const db = await createRequire(import.meta.url)('minium').connect(server.url, { timeout: Infinity })
  await db.subscribe('news', () => {})
  server.signal('SIGSTOP')
  const calls = [db.set('k', 1), db.close()].map(outcome)
  await server.kill()
  assert.deepEqual(await Promise.all(calls), ['UnknownOutcomeError', undefined])
})

test('a link that has gone silent is replaced', async (t) => {
  const network = await networkTo(t, (await miniumFor(t)).tcp)
  t.mock.timers.enable({ apis: ['setInterval'] })
  const causes = []
  const db = await clientFor(t, network.url, { onStatus: (_, cause) => causes.push(cause?.message) })
  t.mock.timers.tick(45_000)
  await eventually(() => causes.length === 2)
  assert.match(causes[0], /stopped answering/)
  assert.equal(await db.ping(), 'PONG')
})

test('logins: by option, in a redis:// URL, and again after a loss', async (t) => {
  const server = await miniumFor(t, { requirepass: 'p@ss' })
  await assert.rejects(connect(server.url), /NOAUTH/)
  await assert.rejects(connect(server.url, { password: 'wrong' }), /WRONGPASS/)
  const admin = await clientFor(t, `redis://:p%40ss@${HOST}:${server.port}/7`)
  assert.match(await admin.client('INFO'), / db=7 /)
  await admin.acl('SETUSER', 'ada', 'on', '>secret', '+@all', '~*')
  const db = await clientFor(t, server.url, { password: 'p@ss' })
  await db.hello(3, 'AUTH', 'ada', 'secret')
  await admin.client('KILL', 'USER', 'ada')
  assert.deepEqual(await Promise.all([db.acl('WHOAMI'), db.duplicate().acl('WHOAMI')]), ['ada', 'ada'])
  await admin.acl('DELUSER', 'ada')
  await assert.rejects(db.get('k'), /WRONGPASS/)
})

test('import and export need a Minium, and a transfer never spans connections', async (t) => {
  const local = await openFor(t)
  await local.mset({ a: 'x'.repeat(300_000), b: 2 })
  const dump = await local.export()
  const network = await networkTo(t, (await miniumFor(t)).url)
  const db = await clientFor(t, network.url)
  assert.deepEqual(await db.import(dump), { keys: 2, commands: 0 })
  assert.deepEqual(await local.import(await db.export(), { replace: true }), { keys: 2, commands: 0 })
  async function* interrupted() {
    yield 'SET c 1\n'
    network.cut()
    await db.ping()
    yield 'SET d 1\n'
  }
  await assert.rejects(db.import(interrupted()), /connection was lost/)
  assert.equal(await db.exists('c', 'd'), 0)
  const redis = await clientFor(t, (await redisFor(t)).tcp)
  await assert.rejects(redis.export(), /only a Minium server/)
})

test('bad addresses and options are refused, and no error repeats a secret', async () => {
  const nowhere = `${HOST}:${await freePort()}`
  for (const [url, options, message] of [
    [`http://:secret@${nowhere}`, {}, /must be a URL that starts with/],
    ['secret', {}, /must be a URL/],
    [`ws://:secret@${nowhere}`, {}, /must not hold a password/],
    [`redis://${nowhere}/?password=secret`, {}, /database's number/],
    [`redis://:secret@${nowhere}`, {}, /Cannot connect to redis:\/\/127.*ECONNREFUSED/],
    [`ws://${nowhere}/secret`, {}, /Cannot connect to ws:/],
    [`ws://${nowhere}`, { pasword: 'secret' }, /no option "pasword"/],
    [`ws://${nowhere}`, { username: 'ada' }, /with a "password"/],
    [`ws://${nowhere}`, { db: -1 }, /whole number/],
    [`ws://${nowhere}`, { tls: {} }, /needs rediss/],
  ]) {
    await assert.rejects(
      connect(url, options),
      (error) => message.test(error.message) && !/secret/.test(error.stack),
    )
  }
})

describe('a server of the test', () => {
  /** It answers the first command with PONG, and gives each later one to `answer`. */
  async function serve(t, answer) {
    const server = createServer({ noDelay: true }, (socket) =>
      socket
        .on('error', () => {})
        .once('data', () => socket.on('data', () => answer(socket)).write('+PONG\r\n')),
    )
    await once(server.listen(0, HOST), 'listening')
    t.after(() => server.close())
    return clientFor(t, `redis://${HOST}:${server.address().port}`, { cluster: false })
  }

  test('may cut its replies anywhere', async (t) => {
    const db = await serve(t, async (socket) => {
      for (const byte of Buffer.from('*4\r\n$4\r\n\r\né\r\n*0\r\n%1\r\n:-7\r\n_\r\n$-1\r\n$0\r\n\r\n')) {
        socket.write(Buffer.of(byte))
        await turn()
        await turn()
      }
    })
    assert.deepEqual(await Promise.all([db.call('A'), db.call('B')]), [['\r\né', [], [-7, null], null], ''])
  })

  test('that does not speak RESP fails the call, after a few tries', async (t) => {
    const db = await serve(t, (socket) => socket.write('HTTP/1.1 400 Bad Request\r\n'))
    await assert.rejects(db.get('k'), /does not speak RESP/)
  })

  test('that sends a malformed reply gives no call a part of it', async (t) => {
    const lines = [
      ':1*1',
      ':',
      '(x',
      '+a\r+b',
      '+a\n+b',
      '_+a',
      '$',
      '$-2',
      '$1\r\nabc',
      '*2\r\n=0\r\n\r\n+next',
    ]
    const refuses = async (line) => {
      const db = await serve(t, (socket) => socket.write(`${line}\r\n`))
      await assert.rejects(db.get('k'), /does not speak RESP/, line)
    }
    await Promise.all(lines.map(refuses))
  })

  test('may send a very long line', { timeout: 60_000 }, async (t) => {
    const db = await serve(t, (socket) => socket.write(`+${'x'.repeat(2 ** 26)}\r\n`))
    assert.equal((await db.call('A')).length, 2 ** 26)
  })
})
