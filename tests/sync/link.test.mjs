// The object that `syncWith` gives.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { open, ReplyError, StoreClosedError, SyncError, shard } from 'minium'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { clientFor, miniumFor } from '../network/support.mjs'
import { eventually, openFor, STORE_KINDS } from '../support/stores.mjs'
import { catchUp, deviceFor, FORBIDDEN, linked, offlineDeviceFor, serverFor, untilCode } from './support.mjs'

describe('a link', { timeout: 120_000 }, () => {
  for (const [kind, store] of STORE_KINDS) {
    test(`starts with no network, counts each write by its reply, and connects by itself ${kind}`, async (t) => {
      const server = await serverFor(t)
      server.goDown()
      const device = await deviceFor(t, server, { store: store() })
      const { db, link } = device
      for (let count = 1; count <= 3; count++) {
        assert.equal(await db.incr('p:n'), count)
        assert.equal(link.status.pending, count)
      }
      await db.multi().set('p:a', 1).set('p:b', 2).exec()
      await db.get('p:a')
      await untilCode(device, 'NETWORK')
      assert.ok(link.status.error instanceof SyncError)
      assert.deepEqual([link.status.online, link.status.pending], [false, 4])
      assert.deepEqual([await link.isPending('p:a'), await link.isPending('p:none')], [true, false])

      await server.comeUp()
      await link.confirmed()
      assert.deepEqual(link.status, { online: true, pending: 0, error: undefined })
      assert.equal(await link.isPending('p:a'), false)
      assert.deepEqual(await server.db.mget('p:n', 'p:a', 'p:b'), ['3', '1', '2'])
    })
  }

  test('has a new status only when that has changed, and tells listeners until they leave', async (t) => {
    const server = await serverFor(t)
    const { db, link } = await deviceFor(t, server)
    await link.confirmed()
    const [before, heard] = [link.status, []]
    const stop = link.onStatus((status) => heard.push(status))
    await server.db.set('p:theirs', 1)
    await link.confirmed()
    assert.equal(link.status, before)
    await db.set('p:own', 1)
    await link.confirmed()
    assert.deepEqual(
      heard.map(({ pending }) => pending),
      [1, 0],
    )
    assert.equal(heard.at(-1), link.status)
    stop()
    await db.set('p:own', 2)
    await link.confirmed()
    assert.equal(heard.length, 2)
  })

  test('queues the writes that follow syncWith, and confirms those before confirmed, with no await', async (t) => {
    const [server, db] = [await serverFor(t), await openFor(t)]
    await server.db.set('p:n', 10)
    const starting = db.syncWith(server.url, { token: 'writer' })
    db.incr('p:n')
    const link = await starting
    db.incr('p:n')
    await link.confirmed()
    assert.deepEqual([await db.get('p:n'), await server.db.get('p:n')], ['12', '12'])
  })

  test('queues the writes of db.sync and of duplicates', async (t) => {
    const server = await serverFor(t)
    const device = await offlineDeviceFor(t, server)
    assert.equal(device.db.sync.incr('p:n'), 1)
    assert.equal(await device.db.duplicate().incr('p:n'), 2)
    assert.equal(device.link.status.pending, 2)
    await catchUp(server, device)
    assert.equal(await server.db.get('p:n'), '2')
  })

  test('keeps rejections until a listener has had them, and gives each once', async (t) => {
    const [server, db] = [await serverFor(t), await openFor(t)]
    const link = await db.syncWith(server.url, { token: 'writer' })
    const bytes = Uint8Array.of(255, 0)
    for (let n = 0; n < 250; n++) db.hset(`p:${n}`, FORBIDDEN, bytes)
    await link.confirmed()
    // As React's StrictMode does.
    link.onRejected(assert.fail)()
    await link.confirmed()
    const [first, second] = [[], []]
    link.onRejected((rejection) => first.push(rejection))
    link.onRejected((rejection) => second.push(rejection))
    await link.confirmed()
    assert.deepEqual(
      first.map(({ commands: [[name, ...words]] }) => [name.toUpperCase(), ...words]),
      Array.from({ length: 250 }, (_, n) => ['HSET', `p:${n}`, FORBIDDEN, bytes]),
    )
    assert.deepEqual(second, first)
    assert.ok(first[0].error instanceof ReplyError)
    assert.match(first[0].error.message, /that word is not allowed/)
    await link.stop()
    const next = await linked(db, server)
    await next.link.confirmed()
    assert.deepEqual(next.rejections, [])
  })

  test('disconnects when it stops, and the next link sends what was written meanwhile', async (t) => {
    const server = await serverFor(t)
    const device = await offlineDeviceFor(t, server)
    const { db, link } = device
    const waiting = assert.rejects(link.confirmed(), { name: 'SyncError', code: 'STOPPED' })
    await Promise.all([link[Symbol.asyncDispose](), link.stop(), waiting])
    await assert.rejects(link.confirmed(), { code: 'STOPPED' })
    await db.set('p:k', 'v')
    assert.equal(await db.isPending('p:k'), true)

    const clients = async () => (await server.db.client('LIST')).trim().split('\n').length
    await server.comeUp()
    const next = await linked(db, server)
    await next.link.confirmed()
    assert.equal(await server.db.get('p:k'), 'v')
    assert.equal(await clients(), 2)
    await next.link.stop()
    assert.deepEqual(next.link.status, { online: false, pending: 0, error: undefined })
    await eventually(async () => (await clients()) === 1)
  })

  test('ends with its store, or with the duplicate that made it', async (t) => {
    const server = await serverFor(t)
    for (const clientOf of [(db) => db, (db) => db.duplicate()]) {
      await server.comeUp()
      const { db, link } = await linked(clientOf(await openFor(t)), server)
      await link.confirmed()
      server.network.stall()
      await db.set('p:k', 'v')
      const waiting = assert.rejects(link.confirmed(), StoreClosedError)
      await Promise.all([db.close(), waiting])
      assert.deepEqual(link.status, { online: false, pending: 1, error: undefined })
      await link.stop()
    }
  })

  test('shares the connection with a second link, whose token is the one in use', async (t) => {
    const server = await serverFor(t)
    const first = await deviceFor(t, server, { token: 'unknown' })
    await untilCode(first, 'LOGIN')
    const second = await linked(first.db, server)
    await second.link.confirmed()
    assert.equal(first.link.status.online, true)
    await first.link.stop()
    await second.db.set('p:k', 'v')
    await second.link.confirmed()
    assert.equal(await server.db.get('p:k'), 'v')
  })

  test('stops when its client syncs with another address, which never gets its token', async (t) => {
    const tokens = []
    const [one, two] = [
      await serverFor(t),
      await serverFor(t, { authenticate: (token) => void tokens.push(token) }),
    ]
    const first = await offlineDeviceFor(t, one)
    await untilCode(await linked(first.db, two, { token: 'for the second' }), 'LOGIN')
    await assert.rejects(first.link.confirmed(), { code: 'STOPPED' })
    assert.deepEqual([...new Set(tokens)], ['for the second'])
  })

  test('logs out only when nothing is pending or by force, and keeps local keys', async (t) => {
    const server = await serverFor(t)
    await server.db.set('p:theirs', 1)
    const [store, local] = [{ dir: scratchDir() }, ['ui:*']]
    const { db, link } = await offlineDeviceFor(t, server, { store, local })
    const other = await linked(db.duplicate(), server, { local })
    await db.set('ui:theme', 'dark')
    await db.set('p:own', 1)
    await assert.rejects(link.logout(), /pending/i)
    assert.equal(await db.dbsize(), 3)
    await link.logout({ force: true })
    await untilCode(other, 'LEFT')
    assert.deepEqual([link.status.error.code, link.status.pending], ['LEFT', 0])
    await assert.rejects(other.link.confirmed(), { code: 'LEFT' })
    await other.link.logout()
    await db.close()

    await server.comeUp()
    const reopened = await openFor(t, store)
    assert.deepEqual(await reopened.keys('*'), ['ui:theme'])
    const next = await linked(reopened, server, { token: 'other', local })
    await next.link.confirmed()
    assert.deepEqual((await reopened.keys('*')).sort(), ['p:theirs', 'ui:theme'])
    await next.link.logout()
    assert.deepEqual(await server.db.keys('p:*'), ['p:theirs'])
  })

  test('refuses bad arguments, and leaves the store as it was', async (t) => {
    const [server, db] = [await serverFor(t), await openFor(t)]
    const { url } = server
    for (const [args, message] of [
      [[], /must be a URL/],
      [[url.replace('ws', 'http')], /must be a URL/],
      [[url.replace('//', '//user:secret@')], /must not hold a password/],
      [[url, 'token'], /must be an object/],
      [[url, { auth: 'token' }], /no option "auth"/],
      [[url, { token: 5 }], /"token" must be/],
      [[url, { token: '' }], /"token" must be/],
      [[url, { token: 'a', password: 'b' }], /not both/],
      [[url, { local: 'ui:*' }], /"local" must be/],
    ])
      await assert.rejects(db.syncWith(...args), { name: 'TypeError', message })
    await db.set('p:k', 'v')
    assert.equal(await db.isPending('p:k'), false)

    const { link } = await linked(db, server)
    assert.throws(() => link.onStatus(), TypeError)
    assert.throws(() => link.onRejected('listener'), TypeError)
    await assert.rejects(link.recover(), TypeError)
    await assert.rejects(link.logout({ force: 'yes' }), TypeError)
  })

  test('needs a store that was opened here', async (t) => {
    const server = await serverFor(t)
    const sharded = await shard({ a: open() })
    t.after(() => sharded.close())
    for (const db of [await clientFor(t, server.url, { token: 'writer' }), sharded])
      await assert.rejects(db.syncWith(server.url), { name: 'TypeError', message: /from open\(\)/ })
  })
})

describe('logging in', { timeout: 120_000 }, () => {
  test('shows a token function that fails, and calls it again', async (t) => {
    const server = await serverFor(t)
    let give = () => Promise.reject(new Error('no\nsession'))
    const device = await deviceFor(t, server, { token: () => give() })
    await device.db.set('p:k', 'v')
    await assert.rejects(device.link.confirmed(), { code: 'LOGIN', message: /failed: no\ssession/ })
    give = () => undefined
    await eventually(() => /must give a string/.test(device.link.status.error?.message))
    give = async () => 'writer'
    await eventually(() => server.db.get('p:k'))
  })

  test('gives up on a token function that hangs, and calls it again', async (t) => {
    const server = await serverFor(t)
    const realTimeout = setTimeout
    let giveUp
    // The limit's timer is the one that is set just after the function has been called.
    const token = t.mock.fn(() => 'writer')
    token.mock.mockImplementationOnce(() => {
      const timers = t.mock.method(globalThis, 'setTimeout', (callback, ms) => {
        timers.mock.restore()
        giveUp = callback
        return realTimeout(callback, ms)
      })
      return new Promise(() => {})
    })
    const { link } = await deviceFor(t, server, { token })
    const messages = []
    link.onStatus(({ error }) => messages.push(error?.message))
    await eventually(() => giveUp)
    giveUp()
    await eventually(() => link.status.online)
    assert.match(messages.join(), /gave nothing within 10 seconds/)
  })

  test('renews a token that expires, and loses no write', async (t) => {
    const seen = []
    function authenticate(token) {
      seen.push(token)
      return { user: 'writer', read: ['p:*'], write: ['p:*'], expiresAt: Date.now() + 600 }
    }
    const server = await serverFor(t, { authenticate })
    let [issued, written] = [0, 0]
    const { db, link, rejections } = await deviceFor(t, server, { token: async () => `writer.${++issued}` })
    await eventually(async () => {
      written = await db.rpush('p:log', written)
      return seen.length >= 3
    })
    await link.confirmed()
    assert.deepEqual(seen.slice(0, 3), ['writer.1', 'writer.2', 'writer.3'])
    assert.deepEqual(
      await server.db.lrange('p:log', 0, -1),
      Array.from({ length: written }, (_, n) => `${n}`),
    )
    assert.deepEqual(rejections, [])
  })

  test('keeps the queue of a user who is revoked, for when that user is back', async (t) => {
    const server = await serverFor(t)
    const device = await deviceFor(t, server)
    await device.link.confirmed()
    const { writer } = server.rights
    delete server.rights.writer
    await server.reauthenticate('writer')
    await untilCode(device, 'LOGIN')
    await device.db.set('p:k', 'v')
    server.rights.writer = writer
    await server.comeUp(device)
    await eventually(() => server.db.get('p:k'))
  })

  test("`minium serve` gives an ACL user's keys, by a password in the options or in a redis:// URL", async (t) => {
    const server = await miniumFor(t, { requirepass: 'admin secret' })
    const admin = await clientFor(t, server.tcp, { password: 'admin secret' })
    await admin.call(
      'ACL',
      'SETUSER',
      'limited',
      'on',
      '>s@cret',
      '~p:web:*',
      '%R~p:docs:*',
      '+@all',
      '-@admin',
    )
    await admin.mset('p:web:1', 'a', 'p:docs:1', 'b', 'p:infra:1', 'c')
    for (const [url, login] of [
      [server.url, { username: 'limited', password: 's@cret' }],
      [`redis://limited:s%40cret@${HOST}:${server.port}`, {}],
    ]) {
      const { db, link } = await deviceFor(t, { url }, { token: undefined, ...login })
      await db.append('p:web:1', '!')
      await link.confirmed()
      assert.deepEqual((await db.keys('*')).sort(), ['p:docs:1', 'p:web:1'])
      await assert.rejects(db.set('p:docs:1', 'x'), /^ReplyError: NOPERM/)
    }
    assert.equal(await admin.get('p:web:1'), 'a!!')
    for (const login of [{ username: 'limited', password: 'wrong' }, {}]) {
      const { link } = await deviceFor(t, server, { token: undefined, ...login })
      await assert.rejects(link.confirmed(), { code: 'LOGIN' })
    }
  })
})
