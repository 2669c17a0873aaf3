// Logging in with a token, and how a login changes and ends.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import Redis from 'ioredis'
import { connect } from 'minium'
import { serve } from 'minium/server'
import { servePackage } from '../../scripts/lib/browsers.mjs'
import { clientFor, redisFor } from '../network/support.mjs'
import { launchBrowser, visit } from '../support/browser.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { ADA, BOB, latch, rest, serverFor } from './support.mjs'

test('a token logs in over TCP, a WebSocket and REST', async (t) => {
  const server = await serverFor(t)
  await server.db.mset({ 'all:motd': 'hello', 'bob:1': 'private' })
  for (const url of [server.url, server.wsUrl]) {
    const db = await clientFor(t, url, { token: 'ada-token' })
    assert.deepEqual(await Promise.all([db.set('ada:1', 'a'), db.get('all:motd')]), ['OK', 'hello'])
    assert.equal(await db.call('ACL', 'WHOAMI'), 'ada')
    await assert.rejects(db.get('bob:1'), /NOPERM/)
    await assert.rejects(db.set('all:motd', 'mine'), /NOPERM/)
    await assert.rejects(connect(url, { token: 'other' }), /WRONGPASS/)
  }
  assert.deepEqual(await rest(server.restUrl, 'ada-token', ['GET', 'ada:1']), [200, { result: 'a' }])
  assert.equal((await rest(server.restUrl, 'bob-token', ['GET', 'ada:1']))[0], 400)
  assert.equal((await rest(server.restUrl, 'other', ['PING']))[0], 401)
  assert.equal((await fetch(`${server.restUrl}/get/ada:1?_token=ada-token`)).status, 401)
  assert.match((await rest(server.restUrl, 'bob-token', ['MINIUM', 'TOKEN', 'x']))[1].error, /cannot be sent/)
})

test('a connection with no secret gets nothing', async (t) => {
  const server = await serverFor(t, { allowOrigin: '*' })
  await server.db.call('ACL', 'SETUSER', 'open', 'on', 'nopass', '~*', '+@all')
  await assert.rejects(connect(server.url), /NOAUTH/)
  const socket = await server.socket()
  for (const login of [
    'AUTH x',
    'AUTH default x',
    'AUTH open x',
    'HELLO 3 AUTH default x',
    'MINIUM TOKEN default:x',
  ]) {
    assert.equal((await socket.call(...login.split(' '))).type, '-', login)
    assert.match((await socket.call('DBSIZE')).text, /^NOAUTH/)
  }
  await socket.call('MINIUM', 'TOKEN', 'ada-token')
  await socket.call('RESET')
  assert.match((await socket.call('GET', 'ada:1')).text, /^NOAUTH/)
})

test('passwords work beside tokens, and the hooks never see them', async (t) => {
  const seen = []
  const hook = (given) => void seen.push(given)
  const server = await serverFor(t, { config: { requirepass: 'secret' }, authenticate: hook, validate: hook })
  await server.db.call('ACL', 'SETUSER', 'job', 'on', '>pw', '~*', '+@all')
  const redis = new Redis(server.url, { password: 'secret' })
  t.after(() => redis.disconnect())
  assert.equal(await redis.set('k', 'v'), 'OK')
  assert.deepEqual(await rest(server.restUrl, 'secret', ['ACL', 'WHOAMI']), [200, { result: 'default' }])
  assert.deepEqual(await rest(server.restUrl, 'job:pw', ['ACL', 'WHOAMI']), [200, { result: 'job' }])
  assert.deepEqual(seen, [])
})

test('without authenticate a token is a password', async (t) => {
  const server = await serverFor(t, { config: { requirepass: 'secret' }, authenticate: undefined })
  assert.equal(await (await clientFor(t, server.url, { token: 'secret' })).flushall(), 'OK')
  await assert.rejects(connect(server.url, { token: 'other' }), /WRONGPASS/)
  await server.reauthenticate()
})

test("an ACL user's rules never reach a token's user of the same name", async (t) => {
  const server = await serverFor(t, { logins: { t: { ...ADA, user: 'default' } } })
  const socket = await server.socket('t')
  await server.db.call('ACL', 'SETUSER', 'default', '~*', '+@all')
  assert.match((await socket.call('GET', 'bob:1')).text, /^NOPERM/)
})

test('a repeated STORE takes no kind of user outside its keys', async (t) => {
  const server = await serverFor(t)
  await server.db.call('ACL', 'SETUSER', 'job', 'on', '>pw', '~ada:*', '+@all')
  await server.db.geoadd('ada:places', 1, 2, 'home')
  for (const token of ['ada-token', 'job:pw']) {
    const words = 'GEORADIUS ada:places 1 2 9 km STORE ada:near STORE bob:near'.split(' ')
    assert.match((await (await server.socket(token)).call(...words)).text, /^NOPERM/)
  }
})

test('a token is in no log and no error', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  const authenticate = (token) => {
    if (token === 'sesame:thrown') throw new Error(`${token} is bad`)
    return token === 'sesame:good' ? ADA : { user: 'ada', read: token }
  }
  const server = await serverFor(t, {
    authenticate,
    config: { 'slowlog-log-slower-than': 0, requirepass: 'pw' },
  })
  const monitor = await server.socket('pw')
  await monitor.transcribe([['MONITOR']])
  const errors = []
  for (const token of ['sesame:thrown', 'sesame:malformed']) {
    await connect(server.url, { token }).catch((error) => errors.push(error.stack))
    errors.push(await rest(server.restUrl, token, ['PING']))
  }
  const { tcp } = await redisFor(t)
  await connect(tcp, { token: 'sesame:good' }).catch((error) => errors.push(error.stack))
  assert.match(errors[4], /takes no tokens/)
  await (await clientFor(t, server.url, { token: 'sesame:good' })).get('ada:seen')
  const logs = [
    await monitor.transcribe([]),
    await server.db.call('SLOWLOG', 'GET', -1),
    await server.db.call('ACL', 'LOG'),
  ]
  const text = JSON.stringify([errors, logs, await server.db.call('CLIENT', 'LIST'), printed.mock.calls])
  assert.match(text, /ada:seen/)
  assert.match(text, /minium\|token/)
  assert.doesNotMatch(text, /sesame/)
})

test('a malformed answer refuses, and the operator is told why', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  const server = await serverFor(t)
  for (const [answer, reason] of [
    [true, /must be an object/],
    [{ read: ['*'] }, /"user"/],
    [{ user: 7 }, /"user"/],
    [{ user: 'a\nb' }, /"user"/],
    [{ user: 'a', read: '*' }, /"read"/],
    [{ user: 'a', functions: null }, /"functions"/],
    [{ user: 'a', function: ['f'] }, /"function"/],
    [{ user: 'a', expiresAt: 1_900_000_000 }, /not seconds/],
    [{ user: 'a', expiresAt: new Date('never') }, /"expiresAt"/],
    [{ user: 'a', limits: { writeBytes: 0 } }, /"writeBytes"/],
  ]) {
    server.logins.t = answer
    await assert.rejects(server.socket('t'), /WRONGPASS/)
    assert.match(printed.mock.calls.at(-1).arguments[0], reason)
  }
  server.logins.t = { ...ADA, expiresAt: new Date(Date.now() - 1) }
  await assert.rejects(server.socket('t'), /has expired/)
})

test('bad options are refused', async (t) => {
  const authenticate = () => ADA
  for (const [options, reason] of [
    [{ authenticate: 'yes' }, /"authenticate" must be a function/],
    [{ validate() {} }, /"validate" concerns the users of "authenticate"/],
    [{ authenticate, hookTimeout: 0 }, /"hookTimeout"/],
    [{ authenticate, limits: { speed: 1 } }, /no option "speed"/],
  ])
    await assert.rejects(serve({ port: 0, ...options }), reason)
  const { url } = await serverFor(t)
  await assert.rejects(connect(url, { token: 7 }), /"token"/)
  await assert.rejects(connect(url, { token: 't', password: 'p' }), /"token"/)
  await assert.rejects(connect(url, { token: () => undefined }), /must be a string/)
  await assert.rejects(connect(url, { token: () => Promise.reject(new Error('logged out')) }), /logged out/)
  await assert.rejects(connect(url, { token: 'x'.repeat(20_000) }), /unauthenticated bulk length/)
  assert.equal(await (await openFor(t)).call('MINIUM', 'TOKEN', 'any'), -1)
})

test('a hook that hangs times out, and holds up nobody else', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  const server = await serverFor(t, { hookTimeout: 100, logins: { hangs: latch() } })
  const hanging = assert.rejects(server.socket('hangs'), /TRYAGAIN/)
  assert.equal((await (await server.socket('ada-token')).call('PING')).text, 'PONG')
  await hanging
  assert.equal((await rest(server.restUrl, 'hangs', ['PING']))[0], 503)
  assert.match(printed.mock.calls[0].arguments[0], /authenticate did not answer within 100 ms/)
})

test('the answer for a caller that has gone logs nobody else in', async (t) => {
  const [asked, answer] = [latch(), latch()]
  const authenticate = () => {
    asked.open()
    return answer
  }
  const server = await serverFor(t, { authenticate })
  const gone = await server.socket()
  gone.call('MINIUM', 'TOKEN', 't').catch(() => {})
  gone.call('SET', 'ada:1', 'x').catch(() => {})
  await asked
  gone.close()
  await eventually(async () => (await server.db.info('clients')).includes('connected_clients:1\r'))
  const next = await server.socket()
  await next.call('PING')
  answer.open(ADA)
  assert.match((await next.call('GET', 'ada:1')).text, /^NOAUTH/)
  assert.equal(await server.db.dbsize(), 0)
})

test('a login ends when its token expires, and connect() renews it before', async (t) => {
  const tokens = []
  const authenticate = (token) =>
    tokens.push(token) && { ...ADA, channels: ['c'], expiresAt: Date.now() + 1000 }
  const server = await serverFor(t, { authenticate })
  const plain = await server.socket('plain')
  const ending = plain.call('BLPOP', 'ada:list', 0)
  let count = 0
  const db = await clientFor(t, server.wsUrl, { token: async () => `t${++count}` })
  const id = await db.call('CLIENT', 'ID')
  await db.call('MULTI')
  await db.call('SET', 'ada:1', 'x')
  assert.equal((await ending).text, 'WRONGPASS the token has expired')
  await assert.rejects(plain.call('PING'))
  await eventually(() => tokens.includes('t3'))
  assert.deepEqual(await db.call('EXEC'), ['OK'])
  assert.equal(await db.call('CLIENT', 'ID'), id)
})

test("a renewal with another user's token ends the connection", async (t) => {
  const socket = await (await serverFor(t)).socket('ada-token')
  assert.match((await socket.call('MINIUM', 'TOKEN', 'bob-token')).text, /^WRONGPASS .*another user/)
  await assert.rejects(socket.call('PING'))
})

test('connect() asks for the token again when it reconnects', async (t) => {
  const server = await serverFor(t)
  let token = 'ada-token'
  const db = await clientFor(t, server.url, { token: () => token })
  server.logins.fresh = ADA
  token = 'fresh'
  delete server.logins['ada-token']
  await server.reauthenticate('ada')
  assert.equal(await eventually(() => db.ping().catch(() => {})), 'PONG')
  assert.deepEqual(await Promise.all([db.blpop('ada:q', 0), db.rpush('ada:q', 'a')]), [['ada:q', 'a'], 1])
})

test('authenticate is asked again by itself', async (t) => {
  const server = await serverFor(t, { reauthenticateEvery: 20 })
  const socket = await server.socket('ada-token')
  server.logins['ada-token'] = { ...ADA, read: ['*'] }
  await eventually(async () => (await socket.call('GET', 'bob:1')).type === '$')
  const ending = socket.call('BLPOP', 'ada:list', 0)
  delete server.logins['ada-token']
  assert.match((await ending).text, /^WRONGPASS/)
})

test('a narrower scope reaches blocked commands, transactions, tracking and subscriptions at once', async (t) => {
  const wide = { ...ADA, read: ['ada:*', 'x:*'], write: ['ada:*', 'x:*'], channels: ['news', 'x'] }
  const server = await serverFor(t, { logins: { 'ada-token': wide } })
  const [blocked, queueing, watching, tracking, staying, leaving] = await Promise.all(
    Array.from({ length: 6 }, () => server.socket('ada-token')),
  )
  const bob = await server.socket('bob-token')
  const popped = blocked.call('BLPOP', 'x:list', 0)
  await Promise.all([queueing.call('MULTI'), queueing.call('GET', 'x:1'), watching.call('WATCH', 'x:1')])
  await tracking.transcribe([
    ['HELLO', 3],
    ['CLIENT', 'TRACKING', 'ON'],
    ['GET', 'x:1'],
  ])
  await Promise.all([staying.call('SUBSCRIBE', 'news'), leaving.call('SUBSCRIBE', 'x')])
  await eventually(async () => (await server.db.info('clients')).includes('blocked_clients:1'))

  server.logins['ada-token'] = { ...ADA, channels: ['news'] }
  server.logins['bob-token'] = { ...BOB, read: [] }
  await server.reauthenticate('ada')
  assert.equal(await server.db.publish('x', 'secret'), 0)
  assert.match((await popped).text, /^NOPERM/)
  await server.db.set('x:1', 'secret')
  assert.match((await queueing.call('EXEC')).items[0].text, /^NOPERM/)
  await watching.call('MULTI')
  assert.equal((await watching.call('EXEC')).raw, '*-1\r\n')
  assert.deepEqual(
    (await tracking.transcribe([])).map(({ raw }) => raw),
    ['>2\r\n$10\r\ninvalidate\r\n_\r\n'],
  )
  const message = staying.nextReply()
  await server.db.publish('news', 'hello')
  assert.equal((await message).items[2].text, 'hello')

  assert.equal((await bob.call('GET', 'bob:1')).type, '$')
  await server.reauthenticate()
  assert.match((await bob.call('GET', 'bob:1')).text, /^NOPERM/)
})

test('a page logs in with a token, and follows a live query', async (t) => {
  const site = await servePackage()
  t.after(site.close)
  const server = await serverFor(t, { allowOrigin: new URL(site.url).origin })
  const page = await visit(await launchBrowser(t), site.url)
  await page.evaluate(async (url) => {
    const db = await minium.connect(url, { token: async () => 'ada-token' })
    db.live(
      (db) => db.keys('*'),
      (keys) => {
        window.keys = keys
      },
    )
  }, server.wsUrl)
  await server.db.mset({ 'bob:1': 1, 'ada:1': 1 })
  assert.deepEqual(await eventually(() => page.evaluate(() => window.keys?.length && keys)), ['ada:1'])
})
