// A page as a client of servers, and as a server through a relay.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually } from '../support/stores.mjs'
import { call, until } from '../tabs/support.mjs'
import {
  bridgeFor,
  clientFor,
  exchange,
  miniumFor,
  networkTo,
  redisCli,
  redisFor,
  relayFor,
  shareRunWhileUnread,
  statistic,
  TOKEN,
} from './support.mjs'

export function testNetwork(site) {
  const allowed = () => ({ 'allow-origin': site.server.url })
  const expose = (page, { url }) =>
    page.evaluate(
      async ([url, token]) => {
        window.unexpose = await db.expose(url, { token })
      },
      [url, TOKEN],
    )

  for (const [kind, start] of Object.entries({
    'minium serve': (t) => miniumFor(t, { requirepass: 'secret', ...allowed() }),
    'Redis through the bridge': async (t) =>
      bridgeFor(t, (await redisFor(t, { requirepass: 'secret' })).tcp, allowed()),
  })) {
    test(`a page uses ${kind}, across a lost connection`, async (t) => {
      const server = await start(t)
      const direct = await clientFor(t, server.tcp, { password: 'secret' })
      const network = await networkTo(t, server.url)
      const page = await site.page()
      const results = await page.evaluate(async (url) => {
        window.db = await minium.connect(url, { password: 'secret' })
        window.heard = []
        await db.subscribe('news', (message) => heard.push(message))
        const bytes = Uint8Array.from({ length: 5_000_000 }, (_, i) => i % 251)
        const [popped, , , stored] = await Promise.all([
          db.blpop('q', 0),
          db.rpush('q', 'é'),
          db.set('b', bytes),
          db.getBuffer('b'),
        ])
        return [popped, stored.length, stored.every((byte, i) => byte === bytes[i])]
      }, network.url)
      assert.deepEqual(results, [['q', 'é'], 5_000_000, true])

      network.losesReplies = true
      const outcomes = page.evaluate(() =>
        Promise.all([db.strlen('b'), db.incr('n').catch(({ name }) => name)]),
      )
      await eventually(() => direct.get('n'))
      network.cut()
      assert.deepEqual(await outcomes, [5_000_000, 'UnknownOutcomeError'])
      await eventually(
        async () => (await direct.publish('news', 'back')) && page.evaluate(() => heard[0] === 'back'),
      )
      assert.equal(await call(page, 'GET', 'n'), '1')
    })
  }

  test('a worker connects', async (t) => {
    const { url } = await miniumFor(t, allowed())
    const source = `import { connect } from '${site.server.url}pkg/dist/web.js'
      postMessage(await (await connect('${url}')).ping())`
    const reply = await (await site.page()).evaluate((source) => {
      const worker = new Worker(URL.createObjectURL(new Blob([source], { type: 'text/javascript' })), {
        type: 'module',
      })
      return new Promise((resolve) => worker.addEventListener('message', ({ data }) => resolve(data)))
    }, source)
    assert.equal(reply, 'PONG')
  })

  test('a page that is not allowed gets in by neither port', async (t) => {
    const server = await miniumFor(t)
    const page = await site.page()
    const failure = (url) => page.evaluate((url) => minium.connect(url).catch(String), url)
    assert.match(await failure(server.url), /^ConnectionError.*--allow-origin/)
    assert.match(await failure(server.tcp), /^TypeError.*minium bridge/)
    const posted = await page.evaluate(
      (url) => fetch(url, { method: 'POST', mode: 'no-cors', body: 'SET k 1\r\n' }).catch(({ name }) => name),
      server.tcp.replace('redis', 'http'),
    )
    assert.equal(posted, 'TypeError')
    assert.equal(await redisCli(server.port, 'EXISTS', 'k'), '0')
  })

  for (const [kind, openTab] of Object.entries({
    'in memory': () => site.tab({ name: undefined }),
    'from the tab that leads': () => site.tab(),
    'from a tab that follows': async () => (await site.tabs(2))[1],
  })) {
    test(`a store is exposed ${kind}`, async (t) => {
      const [relay, page] = await Promise.all([relayFor(t, allowed()), openTab()])
      await expose(page, relay)
      assert.equal(await redisCli(relay.port, '-a', TOKEN, 'SET', 'k', 'from the cli'), 'OK')
      assert.equal(await call(page, 'GET', 'k'), 'from the cli')
      const login = `AUTH ${TOKEN}\r\n`
      assert.equal(await exchange(relay.port, `${login}INCR n\r\n`, { half: true }), '+OK\r\n:1\r\n')
      assert.equal(await exchange(relay.port, `${login}QUIT\r\n`), '+OK\r\n+OK\r\n')

      const client = await clientFor(t, relay.url, { password: TOKEN })
      const popped = client.blpop('q', 0)
      await eventually(() => statistic(client, 'blocked_clients'))
      await call(page, 'RPUSH', 'q', 'x')
      assert.deepEqual(await popped, ['q', 'x'])
      assert((await shareRunWhileUnread(client, relay.port, login)) < 0.5)

      await client.config('SET', 'busy-reply-threshold', 10)
      const killer = await clientFor(t, relay.url, { password: TOKEN })
      const script = assert.rejects(client.eval('while true do end', 0), /killed/)
      await eventually(() => killer.script('KILL').catch(({ message }) => assert.match(message, /^NOTBUSY/)))
      await script

      await page.evaluate(() => unexpose())
      await until(page, async () => !(await db.client('LIST')).includes('127.0.0.1'))
    })
  }

  test('a handover closes exposed connections, and their clients come back', async (t) => {
    const [relay, [leader, follower]] = await Promise.all([relayFor(t, allowed()), site.tabs(2)])
    await expose(follower, relay)
    const statuses = []
    const client = await clientFor(t, relay.url, {
      password: TOKEN,
      onStatus: (status) => statuses.push(status),
    })
    await client.set('k', 'kept')
    await leader.close()
    await eventually(() => statuses.length === 2)
    assert.deepEqual(statuses, ['reconnecting', 'connected'])
    assert.equal(await client.get('k'), 'kept')
    await follower.evaluate(() => db.close())
    await eventually(() => /has left/.test(relay.output()))
  })
}
