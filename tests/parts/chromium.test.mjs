import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { serve } from 'minium/server'
import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { filesOf } from '../../scripts/lib/site.mjs'
import { PROMPT_SYNC } from '../differential/replicas.mjs'
import { bridgeFor, exchange, redisCli, redisFor, relayFor, TOKEN } from '../network/support.mjs'
import { call, open, until } from '../tabs/support.mjs'
import { testRecovery, testTabs } from './storing.mjs'
import { built, partAt, useSites } from './support.mjs'
import { STORES, testWaiting } from './waiting.mjs'

const files = filesOf(built)

test('a Vite build has each part once, as a .wasm file, and no wasm within a script', () => {
  const parts = [...files.keys()].flatMap((path) => partAt(path) ?? [])
  assert.deepEqual(parts, [...new Set(parts)])
  for (const part of ['core', 'lua', 'streams']) assert(parts.includes(part), part)
  // The start of a gzipped file, and of a wasm module, in base64.
  const inlined = [...files].filter(([path, file]) => !partAt(path) && /H4sIAAAA|AGFzbQ/.test(file))
  assert.deepEqual(
    inlined.map(([path]) => path),
    [],
  )
})

describe('parts in Chromium', { timeout: 300_000 }, () => {
  const newSite = useSites(launchChromium)
  for (const addTests of [testWaiting, testRecovery, testTabs]) addTests(newSite)

  test('shard() moves values to a store that has only the core', async (t) => {
    const page = await (await newSite(t)).page()
    const outcome = await page.evaluate(async () => {
      const [a, b] = [await minium.open(), await minium.open()]
      const db = await minium.shard({ a })
      const keys = Array.from({ length: 20 }, (_, i) => `stream:${i}`)
      for (const key of keys) await db.xadd(key, '1-1', 'f', 'v')
      for (const key of keys) await db.call('FT.SUGADD', `words:${key}`, 'kelp', 1)
      const sha = await db.script('LOAD', "return redis.call('xlen', KEYS[1])")
      await db.addShard('b', b)
      const lengthsOf = async (key) => [
        await db.evalsha(sha, 1, key),
        await db.call('FT.SUGLEN', `words:${key}`),
      ]
      return [(await b.keys('words:*')).length > 0, await Promise.all(keys.map(lengthsOf))]
    })
    assert.deepEqual(outcome, [true, Array(20).fill([1, 1])])
  })

  test('a page and its worker fetch the same files', async (t) => {
    const site = await newSite(t)
    const takeFiles = () => {
      const paths = [...site.fetched.keys()].filter(partAt).sort()
      site.fetched.clear()
      return paths
    }
    const page = await site.tab()
    await call(page, 'PFADD', 'visitors', 'ada')
    const ofPage = takeFiles()
    assert.deepEqual(ofPage.map(partAt), ['core', 'hyperloglog'])
    const inWorker = () =>
      new Promise((resolve) => startWorker().addEventListener('message', ({ data }) => resolve(data)))
    assert.equal(await page.evaluate(inWorker), 1)
    assert.deepEqual(takeFiles(), ofPage)
  })

  test('a store opens offline under a service worker that has precached the build', async (t) => {
    const site = await newSite(t)
    const body = `
      oninstall = (event) => event.waitUntil(caches.open('app').then((it) => it.addAll(${JSON.stringify(['/', ...files.keys()])})))
      onfetch = (event) => event.respondWith(caches.match(event.request).then((it) => it ?? fetch(event.request)))`
    site.intercept = (path) =>
      path === '/sw.js' ? { headers: { 'content-type': 'text/javascript' }, body } : undefined
    const page = await site.tab({ name: 'app' })
    await page.evaluate(async () => {
      await navigator.serviceWorker.register('/sw.js')
      await navigator.serviceWorker.ready
      await db.xadd('s', '1-1', 'f', 'v')
      await db.close()
    })
    site.close()
    const offline = await site.tab({ name: 'app' })
    assert.equal(await call(offline, 'EVAL', "return redis.call('xlen', 's')", 0), 1)
    assert.equal(await offline.evaluate(() => db.import('SET k v\r\n').then(() => db.get('k'))), 'v')
  })

  const FOLLOWERS = {
    'a replica': (url) => db.replicaof(url),
    'a device': (url) => db.syncWith(url).then(() => {}),
  }
  for (const [kind, follow] of Object.entries(FOLLOWERS)) {
    for (const isThereAtFirst of [true, false]) {
      test(`${kind} fetches a part for a value that ${isThereAtFirst ? 'is there' : 'comes later'}`, async (t) => {
        const site = await newSite(t)
        const server = await serve({ port: 0, httpPort: 0, allowOrigin: site.url })
        t.after(() => server.close())
        const write = () => server.db.multi().incr('n').call('FT.SUGADD', 'words', 'kelp', 1).exec()
        await server.db.set('first', 1)
        if (isThereAtFirst) await write()
        const page = await site.tab()
        await page.evaluate(follow, server.wsUrl)
        await until(page, () => db.exists('first'))
        assert.equal([...site.fetched.keys()].map(partAt).includes('suggestions'), isThereAtFirst)
        if (!isThereAtFirst) await write()
        await until(page, () => db.exists('n'))
        assert.deepEqual(
          [await call(page, 'TYPE', 'words'), await call(page, 'GET', 'n')],
          ['trietype0', '1'],
        )
      })
    }
  }

  test('a replica that starts from the core takes every type, and needs no REPLICAOF after a reload', async (t) => {
    const site = await newSite(t)
    const redis = await redisFor(t, PROMPT_SYNC)
    const bridge = await bridgeFor(t, redis.tcp, { 'allow-origin': site.url })
    const cli = (line) => redisCli(redis.port, ...line.split(' '))
    await cli('XADD s 1-1 f v')
    await cli('HSETEX h EX 9999 FIELDS 1 f v')
    const page = await site.tab({ name: 'app' })
    const follow = (url) => outcomeOf(db.replicaof(url).then(() => 'following'))
    site.fail('geo')
    assert.equal(await page.evaluate(follow, bridge.url), 'LoadError')
    assert.equal(await call(page, 'SET', 'k', 'v'), 'OK')
    site.mend()
    assert.equal(await page.evaluate(follow, bridge.url), 'following')
    await until(page, () => db.exists('s'))
    for (const line of ['PFADD p a', 'GEOADD g 1 2 m', 'SETBIT b 1 1']) await cli(line)
    await until(page, async () => (await db.exists('s', 'h', 'p', 'g', 'b')) === 5)

    await page.reload()
    await open(page, { name: 'app' })
    await cli('XADD s 2-1 f v')
    await until(page, async () => (await db.xlen('s')) === 2)
  })

  for (const [kind, openTab] of Object.entries(STORES)) {
    test(`a client of an exposed store waits for parts, even once it has stopped sending, ${kind}`, async (t) => {
      const site = await newSite(t)
      const [relay, page] = [await relayFor(t, { 'allow-origin': site.url }), await openTab(site)]
      await page.evaluate(([url, token]) => db.expose(url, { token }).then(() => {}), [relay.url, TOKEN])
      const commands = `AUTH ${TOKEN}\r\nINCR n\r\nPFADD h a\r\nSETBIT b 1 1\r\nINCR n\r\n`
      assert.equal(await exchange(relay.port, commands, { half: true }), '+OK\r\n:1\r\n:1\r\n:0\r\n:2\r\n')
      site.fail('geo')
      const replies = await exchange(relay.port, `AUTH ${TOKEN}\r\nGEOADD g 1 2 m\r\nINCR n\r\n`, {
        half: true,
      })
      assert.match(replies, /^\+OK\r\n-.*"geo".*\r\n:3\r\n$/)
    })
  }
})
