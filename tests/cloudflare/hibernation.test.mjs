// workerd hibernates an object after 10 idle seconds, so these wait side by side, each with an object of its own.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { WebSocket } from 'ws'
import { launchChromium, servePackage } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { clientFor, networkTo, statistic } from '../network/support.mjs'
import { visit } from '../support/browser.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { PASSWORD, workerFor } from './support.mjs'

const IDLE_MS = 15_000

test('hibernation', { concurrency: true }, async (t) => {
  const { run, socketOf } = await workerFor(t)

  /** Leaves the object alone until a call finds it to have been constructed again. */
  async function hibernate(name) {
    const births = await run('births', name)
    for (let tries = 0; (await run('births', name)) === births; tries++) {
      assert.ok(tries < 3, 'the object stays awake')
      await sleep(IDLE_MS)
      await run('call', name, 'PING')
    }
  }

  /** A plain WebSocket, which nothing would reconnect. */
  async function socketTo(name, login = `AUTH ${PASSWORD}\r\n`) {
    const socket = new WebSocket(socketOf(name))
    t.after(() => socket.terminate())
    let received = ''
    socket.on('message', (bytes) => {
      received += bytes
    })
    await once(socket, 'open')
    const expect = async (text, pattern) => {
      if (text) socket.send(Buffer.from(text))
      await eventually(
        () => pattern.test(received) || assert.equal(socket.readyState, WebSocket.OPEN, received),
      )
      received = ''
    }
    await expect(login, /\r\n$/)
    return expect
  }

  await Promise.all([
    t.test('devices stay in step, and are sent only what has changed', async (t) => {
      const name = 'devices'
      const pairs = Array.from({ length: 2000 }, (_, n) => [`k${n}`, `${n}`.padEnd(200, '.')])
      await run('call', name, 'MSET', ...pairs.flat())
      const network = await networkTo(t, socketOf(name))
      const [connected, away] = [await openFor(t), await openFor(t)]
      const linkOf = (db) => db.syncWith(network.url, { password: PASSWORD })
      const [link, first] = [await linkOf(connected), await linkOf(away)]
      await Promise.all([link.confirmed(), first.confirmed()])
      await first.stop()
      await away.incr('n')
      const whole = network.bytes / 2

      await hibernate(name)
      await run('call', name, 'SET', 'k1', 'changed')
      await eventually(async () => (await connected.get('k1')) === 'changed')
      await connected.incr('n')
      await link.confirmed()
      await (await linkOf(away)).confirmed()
      assert.deepEqual(await away.mget('k1', 'n'), ['changed', '2'])
      assert.ok(network.bytes - 2 * whole < whole / 20, `${network.bytes - 2 * whole} bytes after ${whole}`)
    }),
    t.test('connections keep their state', async () => {
      const name = 'states'
      await run('call', name, 'ACL', 'SETUSER', 'reader', 'on', '>pw', '~*', '+get')
      const sha = await run('call', name, 'SCRIPT', 'LOAD', 'return 7')
      const [stranger, reader] = [
        await socketTo(name, 'PING\r\n'),
        await socketTo(name, 'AUTH reader pw\r\n'),
      ]
      const [settled, listener, second, first, queueing, halfway] = await Promise.all(
        [1, 2, 3, 4, 5, 6].map(() => socketTo(name)),
      )
      await settled('HELLO 3\r\nSELECT 2\r\nCLIENT SETNAME ada\r\nSET k two\r\n', /(\+OK\r\n){3}$/)
      await listener('SUBSCRIBE news\r\nPSUBSCRIBE n*\r\n', /:2\r\n$/)
      await first('PING\r\nBLPOP jobs 0\r\nECHO behind\r\n', /PONG/)
      await second('PING\r\nBLPOP jobs 0\r\n', /PONG/)
      await queueing('MULTI\r\nINCR n\r\n', /QUEUED/)
      await halfway(`PING\r\n*3\r\n$3\r\nSET\r\n$4\r\nhalf\r\n$60000\r\n${'x'.repeat(50_000)}`, /PONG/)

      await hibernate(name)
      await stranger('GET k\r\n', /^-NOAUTH/)
      await reader('GET k\r\nSET k v\r\n', /^\$-1\r\n-NOPERM/)
      await settled('GET k\r\nGET none\r\nCLIENT GETNAME\r\n', /^\$3\r\ntwo\r\n_\r\n\$3\r\nada\r\n$/)
      assert.equal(await run('call', name, 'PUBLISH', 'news', 'hello'), 2)
      await listener('', /message.*hello.*pmessage.*hello/s)
      await run('call', name, 'RPUSH', 'jobs', 'one', 'two')
      await first('', /one.*behind/s)
      await second('', /two/)
      await queueing('INCR n\r\nEXEC\r\n', /\*2\r\n:1\r\n:2\r\n$/)
      await halfway(`${'x'.repeat(10_000)}\r\nSTRLEN half\r\n`, /^\+OK\r\n:60000\r\n$/)
      assert.equal(await run('call', name, 'EVALSHA', sha, 0), 7)
    }),

    ...Object.entries({
      timeout: ['BLPOP none 16\r\n', /^\*-1\r\n$/],
      expiry: ['SET k v EX 16\r\nSUBSCRIBE __keyevent@0__:expired\r\n', /message.*\r\nk\r\n$/s],
    }).map(([name, [commands, pattern]]) =>
      t.test(`the alarm wakes it for the ${name}`, async () => {
        const expect = await socketTo(name)
        await expect(commands, pattern)
        assert.equal(await run('births', name), 2)
      }),
    ),

    t.test('a busy object that is evicted with its timers comes back for its work', async (t) => {
      const { run, socketOf } = await workerFor(t)
      const db = await clientFor(t, socketOf('busy'), { password: PASSWORD })
      const expired = []
      await db.subscribe('__keyevent@0__:expired', (key) => expired.push(key))
      for (let i = 1; i <= 12; i++) await db.set(i, 'v', 'EX', i)
      await eventually(() => run('method', 'busy', 'alarmTime'), 10_000)
      await run('dropTimers')
      await eventually(() => expired.length === 12, 60_000)
      assert.equal(await run('births', 'busy'), 2)
    }),

    t.test("an object's client lets the store sleep after a WATCH, and keeps its database", async () => {
      const call = (...words) => run('caller', 'holder', 'call', 'held', ...words)
      await call('SELECT', 3)
      await call('WATCH', 'k')
      await call('SET', 'k', 'three')
      // These calls keep the caller in memory, and do not reach the store.
      const keeper = setInterval(() => run('caller', 'holder', 'messages'), 3000)
      await sleep(3 * IDLE_MS).finally(() => clearInterval(keeper))
      await run('call', 'held', 'PING')
      assert.equal(await run('births', 'held'), 2)
      assert.equal(await call('GET', 'k'), 'three')
    }),

    t.test('the memory of an object that hibernates goes to its neighbours', async (t) => {
      const { run } = await workerFor(t)
      await run('fill', 'first', 100)
      assert.ok((await run('fill', 'second', 100)) < 100)
      await sleep(IDLE_MS + 1000)
      assert.equal(await run('fill', 'second', 100), 100)
    }),

    t.test('connect() keeps its flow control, and its connections', async (t) => {
      const statuses = []
      const db = await clientFor(t, socketOf('credit'), {
        password: PASSWORD,
        onStatus: (it) => statuses.push(it),
      })
      const churn = async (size) => {
        await db.set('k', 'x'.repeat(size))
        assert.equal((await db.get('k')).length, size)
      }
      await churn(200_000)
      await hibernate('credit')
      await churn(3_000_000)
      assert.deepEqual(statuses, [])
    }),

    t.test('replicas in a browser and in Node let it sleep, and keep their links', async (t) => {
      const name = 'primary'
      const [site, browser] = [await servePackage(), await launchChromium(scratchDir())]
      t.after(() => browser.close().then(() => site.close()))
      await run('call', name, 'SET', 'n', 0)
      await run('call', name, 'ACL', 'SETUSER', 'page', 'on', '>pw', '+psync', '+replconf', '+ping')
      const page = await visit(browser, site.url)
      await page.evaluate(
        async ([url, password]) => {
          window.db = await minium.open({ name: 'copy' })
          await db.replicaof(url, { username: 'page', password })
        },
        [socketOf(name), 'pw'],
      )
      const replica = await openFor(t, { config: { 'repl-timeout': 5 } })
      await replica.replicaof(socketOf(name), { password: PASSWORD })
      const copies = () => Promise.all([replica.get('n'), page.evaluate(() => db.get('n'))])
      for (const n of ['1', '2']) {
        await eventually(async () => (await copies()).every((copy) => copy !== null))
        await hibernate(name)
        await run('call', name, 'INCR', 'n')
        await eventually(async () => (await copies()).every((copy) => copy === n))
        assert.equal(await run('call', name, 'WAIT', 2, 0), 2)
        const info = { info: () => run('call', name, 'INFO', 'stats') }
        assert.deepEqual(
          [await statistic(info, 'sync_full'), await statistic(info, 'sync_partial_ok')],
          [0, 0],
        )
      }
    }),
  ])
})
