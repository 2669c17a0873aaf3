// Restarts, crashes, backups and full storage: a device loses nothing, and says so when it must choose.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { open, StorageError } from 'minium'
import { scratchDir, startProgram } from '../../scripts/lib/servers.mjs'
import { clientFor, miniumFor, networkTo } from '../network/support.mjs'
import { eventually, mountDisk, openFor } from '../support/stores.mjs'
import {
  assertSameData,
  catchUp,
  deviceFor,
  FORBIDDEN,
  linked,
  offlineDeviceFor,
  serverFor,
  untilCode,
} from './support.mjs'

const startDevice = (dir, url, mode, ready) =>
  startProgram(process.execPath, ['tests/sync/device-process.mjs', dir, url, mode], ready)

const wordsOf = (rejections) => rejections.flatMap(({ commands }) => commands.flat())

describe('a stored device', { timeout: 180_000 }, () => {
  test('keeps its queue, its scope and its rejections when it is opened again, but not its token', async (t) => {
    const [server, store] = [await serverFor(t), { dir: scratchDir() }]
    let db = await open(store)
    const link = await db.syncWith(server.url, { token: 'limited.a-secret' })
    await db.set('p:web:1', FORBIDDEN)
    await link.confirmed()
    server.goDown()
    await db.incr('p:web:n')
    await db.save()
    await db.incr('p:web:n')
    await db.close()
    for (const name of readdirSync(store.dir))
      assert.ok(!readFileSync(join(store.dir, name)).includes('a-secret'))

    db = await openFor(t, store)
    assert.equal(await db.incr('p:web:n'), 3)
    await assert.rejects(db.set('p:infra:1', 'x'), /NOPERM/)
    const device = await linked(db, server, { token: 'limited' })
    assert.equal(device.link.status.pending, 3)
    await eventually(() => wordsOf(device.rejections).includes(FORBIDDEN))
    await catchUp(server, device)
    assert.equal(await server.db.get('p:web:n'), '3')
  })

  test('applies each write once, however its process is killed', async (t) => {
    const [server, dir] = [await serverFor(t), scratchDir()]
    const resolved = {}
    for (const mode of ['online', 'unanswered', 'offline']) {
      if (mode === 'offline') server.goDown()
      const child = await startDevice(dir, server.url, mode, /^20$/m)
      const hasArrived = async () => (await server.db.lindex('p:log', -1))?.startsWith(mode)
      if (mode !== 'offline') await eventually(hasArrived)
      if (mode === 'unanswered') {
        server.network.losesReplies = true
        await eventually(() => server.network.unanswered.size > 0)
      }
      await child.kill()
      server.network.cut()
      resolved[mode] = Number(child.output().trim().split('\n').at(-1)) + 1
    }
    const device = await deviceFor(t, server, { store: { dir } })
    await catchUp(server, device)
    const log = await server.db.lrange('p:log', 0, -1)
    for (const [mode, count] of Object.entries(resolved)) {
      const own = log.filter((it) => it.startsWith(mode))
      assert.deepEqual(
        own,
        own.map((_, n) => `${mode}:${n}`),
      )
      assert.ok(own.length >= count, `${own.length} of ${count} arrived`)
    }
    await assertSameData(device, server)
  })

  test('keeps Node running while it waits for the server, and not once it has stopped', async (t) => {
    const server = await serverFor(t)
    server.goDown()
    const child = await startDevice(scratchDir(), server.url, 'once', /written/)
    await eventually(() => server.network.attempts >= 3)
    await server.comeUp()
    assert.deepEqual(await child.closed, [0, null])
    assert.match(child.output(), /stopped/)
  })

  test('gets only what has changed, after a restart of the server and megabytes of other writes', async (t) => {
    const [server, store] = [await serverFor(t, { dir: scratchDir() }), { dir: scratchDir() }]
    const fill = (prefix, count) =>
      server.db.mset(
        Array.from({ length: count }, (_, n) => [`${prefix}:${n}`, randomBytes(100).toString('hex')]).flat(),
      )
    await fill('p:web', 5000)
    const away = await offlineDeviceFor(t, server, { store, token: 'limited' })
    await away.db.close()
    const whole = server.network.bytes
    await fill('p:infra', 10_000)
    await server.db
      .multi()
      .set('p:web:1', 'changed')
      .del('p:web:2')
      .set('p:web:new', 1)
      .expire('p:web:3', 3600)
      .exec()
    await server.restart()
    await fill('p:infra', 10_000)

    const device = await deviceFor(t, server, { store, token: 'limited' })
    await catchUp(server, device)
    const again = server.network.bytes - whole
    t.diagnostic(`the first sync took ${whole} bytes, and the return ${again}`)
    assert.ok(again < whole / 20)
    await assertSameData(device, server, 'p:web:*')
    assert.equal(await device.db.dbsize(), 5000)
  })

  test('applies each write once when the server is killed under it', async (t) => {
    const dir = scratchDir()
    let server = await miniumFor(t, {}, dir)
    const network = await networkTo(t, server.url)
    const { db, link } = await deviceFor(t, network, { token: undefined })
    await link.confirmed()
    network.losesReplies = true
    for (let n = 0; n < 50; n++) await db.incr('p:n')
    await eventually(() => network.unanswered.size > 0)
    await server.kill()
    server = await miniumFor(t, {}, dir)
    network.target = Number(new URL(server.url).port)
    network.cut()
    await link.confirmed()
    assert.deepEqual([await (await clientFor(t, server.url)).get('p:n'), await db.get('p:n')], ['50', '50'])
  })

  test('refuses a write that it has no room for, and goes on once it has', async (t) => {
    const dir = mountDisk(t, 6_000_000)
    if (!dir) return
    const server = await serverFor(t)
    const device = await offlineDeviceFor(t, server, { store: { dir } })
    const { db, link } = device
    await db.set('p:before', 1)
    const ballast = join(dir, 'ballast')
    assert.throws(() => writeFileSync(ballast, Buffer.alloc(6_000_000)), { code: 'ENOSPC' })
    await assert.rejects(db.set('p:refused', randomBytes(500_000)), StorageError)
    assert.deepEqual([await db.exists('p:refused'), await db.isPending('p:refused')], [0, false])

    const theirs = randomBytes(1_000_000)
    await server.db.set('p:theirs', theirs)
    await server.comeUp(device)
    await untilCode(device, 'STORAGE')
    assert.equal(await db.get('p:before'), '1')
    rmSync(ballast)
    await catchUp(server, device)
    assert.ok(theirs.equals(await db.getBuffer('p:theirs')))
    assert.deepEqual(
      [(await server.db.keys('p:*')).sort(), link.status.pending],
      [['p:before', 'p:theirs'], 0],
    )
  })

  test('sends the writes from before an upgrade, and then those of the upgrade', async (t) => {
    const [server, dir] = [await serverFor(t), scratchDir()]
    const old = await offlineDeviceFor(t, server, { store: { dir, version: 1 }, local: ['ui:*'] })
    await old.db.set('p:name', 'pending')
    await old.db.close()
    const upgrade = async (db) => {
      await db.hset('p:profile', 'name', await db.getdel('p:name'))
      await db.set('ui:upgraded', 1)
    }
    const failing = (db) => upgrade(db).then(() => Promise.reject(new Error('halfway')))
    await assert.rejects(open({ dir, version: 2, upgrade: failing }), /halfway/)

    const device = await deviceFor(t, server, { store: { dir, version: 2, upgrade }, local: ['ui:*'] })
    assert.equal(device.link.status.pending, 3)
    await catchUp(server, device)
    assert.deepEqual(
      [await server.db.keys('[pu]*'), await server.db.hgetall('p:profile')],
      [['p:profile'], { name: 'pending' }],
    )
    assert.deepEqual(device.rejections, [])
  })
})

describe('no data is dropped in silence', { timeout: 120_000 }, () => {
  test('at the first sync of a store that has keys', async (t) => {
    const [server, db] = [await serverFor(t), await openFor(t)]
    await server.db.mset('p:web:same', 'v', 'p:web:both', 'theirs', 'p:docs:read-only', 'v')
    await db.mset('p:web:same', 'v', 'p:web:both', 'ours', 'p:infra:1', 'out of scope', 'ui:theme', 'dark')
    await db.set('p:docs:read-only', 'v')
    await db.hset('p:web:only', 'f', 'v')
    const device = await linked(db, server, { token: 'limited', local: ['ui:*'] })
    await device.link.confirmed()
    assert.deepEqual(await server.db.hgetall('p:web:only'), { f: 'v' })
    assert.deepEqual(await db.mget('p:web:both', 'ui:theme'), ['theirs', 'dark'])
    assert.equal(device.rejections.length, 2)
    for (const value of ['ours', 'out of scope']) assert.ok(wordsOf(device.rejections).includes(value))
    await assertSameData(device, server)
  })

  test("on another user's token", async (t) => {
    const server = await serverFor(t)
    let token = 'writer'
    const device = await offlineDeviceFor(t, server, { token: () => token })
    await device.db.set('p:draft', 'of the first user')
    token = 'other'
    await server.db.set('p:theirs', 1)
    await assert.rejects(catchUp(server, device), { code: 'OTHER_USER' })
    assert.deepEqual([await device.db.keys('*'), await server.db.exists('p:draft')], [['p:draft'], 0])
    token = 'writer'
    await eventually(() => server.db.get('p:draft'))
  })

  test('when a server that has been replaced may have had a write', async (t) => {
    const server = await serverFor(t)
    const device = await deviceFor(t, server)
    await device.link.confirmed()
    server.network.losesReplies = true
    await device.db.incr('p:n')
    await eventually(() => server.db.get('p:n'))
    await server.restart({}, () => server.goDown())
    await assert.rejects(catchUp(server, device), { code: 'RESET' })
    await device.link.recover('discard')
    await device.link.confirmed()
    const [{ commands, error }] = device.rejections
    assert.deepEqual(
      [commands[0][1], error.name, await server.db.get('p:n')],
      ['p:n', 'UnknownOutcomeError', null],
    )
  })

  const SETBACKS = {
    empty: (dir) => rmSync(dir, { recursive: true }),
    'from a backup': (dir, backup) => {
      rmSync(dir, { recursive: true })
      cpSync(backup, dir, { recursive: true })
    },
  }
  for (const [setback, restore] of Object.entries(SETBACKS)) {
    for (const choice of ['upload', 'discard']) {
      test(`when the server comes back ${setback}, until the app chooses to ${choice}`, async (t) => {
        const [dir, backup] = [scratchDir(), scratchDir()]
        const server = await serverFor(t, { dir })
        const device = await deviceFor(t, server)
        const { db, link } = device
        await db.set('p:old', 1)
        await link.confirmed()
        await server.restart({}, () => cpSync(dir, backup, { recursive: true }))
        await server.db.set('p:lost', 1)
        await catchUp(server, device)
        server.goDown()
        await untilCode(device, 'NETWORK')
        await db.set('p:pending', 1)
        await server.restart({}, () => restore(dir, backup))
        await server.db.set('p:new', 1)

        await assert.rejects(catchUp(server, device), { code: 'RESET' })
        assert.deepEqual((await db.keys('*')).sort(), ['p:lost', 'p:old', 'p:pending'])
        assert.equal(await server.db.exists('p:pending'), 0)
        await link.recover(choice)
        await link.confirmed()
        const kept = choice === 'upload' ? ['p:lost', 'p:old'] : setback === 'empty' ? [] : ['p:old']
        assert.deepEqual((await db.keys('*')).sort(), [...kept, 'p:new', 'p:pending'].sort())
        await assertSameData(device, server)
      })
    }
  }
})
