import assert from 'node:assert/strict'
import { test } from 'node:test'
import { connect } from 'minium'
import { launchChromium, servePackage } from '../../scripts/lib/browsers.mjs'
import { prepareSentinel } from '../../scripts/lib/fleets.mjs'
import { freePort, HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { clientFor, miniumFor, redisFor } from '../network/support.mjs'
import { visit } from '../support/browser.mjs'
import { eventually } from '../support/stores.mjs'

async function sentinelFor(t, kind, primary, ...more) {
  const lines = [`sentinel monitor app ${primary} 1`, 'sentinel down-after-milliseconds app 1500', ...more]
  const { port, start } = await prepareSentinel(kind, lines)
  const started = await start()
  t.after(started.kill)
  return { ...started, tcp: `redis://${HOST}:${port}` }
}

const hasReplica = (db) =>
  eventually(async () =>
    (await db.call('SENTINEL', 'REPLICAS', 'app')).some((fields) => fields.includes('ok')),
  )

test('connect() finds the primary through redis-sentinel, and leaves one that hangs', async (t) => {
  const config = { requirepass: 'data', masterauth: 'data', 'repl-diskless-sync-delay': '0' }
  const [primary, replica] = [await redisFor(t, config), await redisFor(t, config)]
  const copy = await clientFor(t, replica.tcp, { password: 'data' })
  await copy.replicaof(HOST, primary.port)
  await eventually(async () => (await copy.replication()).link === 'connected')
  const sentinel = await sentinelFor(
    t,
    'Redis',
    `${HOST} ${primary.port}`,
    'sentinel auth-pass app data',
    'requirepass watch',
  )
  await hasReplica(await clientFor(t, sentinel.tcp, { password: 'watch' }))

  const group = {
    sentinels: [`redis://${HOST}:${await freePort()}`, sentinel.tcp],
    name: 'app',
    password: 'watch',
  }
  const options = { password: 'data', db: 2, timeout: 60_000 }
  await assert.rejects(connect({ ...group, name: 'other' }, options), /No such master/)
  await assert.rejects(connect({ ...group, password: 'wrong' }, options), /WRONGPASS/)
  await assert.rejects(connect({ ...group, sentinels: [] }), TypeError)

  const db = await clientFor(t, group, options)
  const heard = []
  await db.subscribe('news', (message) => heard.push(message))
  await db.set('k', 'kept')
  await db.wait(1, 0)
  // It closes no connection, so only the sentinel's announcement can end these calls.
  primary.signal('SIGSTOP')
  const write = assert.rejects(db.incr('n'), { name: 'UnknownOutcomeError' })
  assert.equal(await db.get('k'), 'kept')
  await write
  assert.equal(await db.incr('n'), 1)
  await eventually(async () => (await db.publish('news', 'hello')) && heard.length > 0)

  await copy.replicaof(HOST, await freePort())
  await assert.rejects(connect(group, options), /not a primary/)
})

test('a browser follows a failover, by WebSocket URLs', async (t) => {
  const [site, browser] = [await servePackage(), await launchChromium(scratchDir())]
  t.after(() => browser.close().then(() => site.close()))
  const start = async () => {
    const port = await freePort()
    return miniumFor(t, {
      'http-port': `${port}`,
      'allow-origin': site.url,
      'replica-announce-ip': `ws://${HOST}:${port}`,
    })
  }
  const [primary, replica] = [await start(), await start()]
  const copy = await clientFor(t, replica.tcp)
  await copy.replicaof(primary.url)
  await eventually(async () => (await copy.replication()).link === 'connected')
  const port = await freePort()
  const sentinel = await sentinelFor(
    t,
    'Minium',
    `${primary.url} 0`,
    `http-port ${port}`,
    `allow-origin ${site.url}`,
  )
  await hasReplica(await clientFor(t, sentinel.tcp))

  const page = await visit(browser, site.url)
  await page.evaluate(async (url) => {
    window.db = await minium.connect({ sentinels: [url], name: 'app' }, { timeout: 60_000 })
    await db.incr('n')
    await db.wait(1, 0)
  }, `ws://${HOST}:${port}`)
  await primary.kill()
  assert.equal(await page.evaluate(() => db.get('n').then(() => db.incr('n'))), 2)
})
