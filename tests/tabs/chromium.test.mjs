import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { testFaults } from './faults.mjs'
import { testHandover } from './handover.mjs'
import { testLive } from './live.mjs'
import { testSchemas } from './schemas.mjs'
import { testSharing } from './sharing.mjs'
import { call, until, useBrowser } from './support.mjs'

describe('tabs in Chromium', { timeout: 300_000 }, () => {
  const site = useBrowser(launchChromium)

  // First, because Chromium remembers for a while how much room an origin had.
  test('with a full quota writes are rejected and reads go on, even after a reload', async () => {
    const devtools = await site.browser.newCDPSession(site.blank)
    const origin = new URL(site.server.url).origin
    await devtools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 2_000_000 })
    const tab = await site.tab()
    const { stored, error } = await tab.evaluate(async () => {
      await db.set('brief', 1, 'PX', 200)
      for (let stored = 0; ; stored++) {
        const error = await db
          .rpush('list', crypto.getRandomValues(new Uint8Array(60_000)))
          .then(() => {}, String)
        if (error) return { stored, error }
      }
    })
    assert.match(error, /^StorageError.*Quota/)
    assert.equal(await call(tab, 'LLEN', 'list'), stored)

    await devtools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 1 })
    await tab.close()
    const reloaded = await site.tab()
    while ((await call(reloaded, 'GET', 'brief')) !== null);
    assert.equal((await call(reloaded, 'RPUSH', 'list', 'x'.repeat(1_000_000))).error, 'StorageError')
    assert.equal(await call(reloaded, 'LLEN', 'list'), stored)

    await devtools.send('Storage.overrideQuotaForOrigin', { origin })
    assert.equal(await call(reloaded, 'RPUSH', 'list', 'more'), stored + 1)
  })

  test('a page with the store open enters the back-forward cache, and works when it returns', async () => {
    const [leader, other] = await site.tabs(2)
    await leader.evaluate(() => void setTimeout(() => location.assign('/elsewhere')))
    await until(other, () => db.isLeader)
    await call(other, 'SET', 'k', 'meanwhile')
    await leader.waitForURL('**/elsewhere')
    await leader.evaluate(() => void setTimeout(() => history.back()))
    const devtools = await site.browser.newCDPSession(leader)
    const ask = (expression) =>
      devtools.send('Runtime.evaluate', { expression, awaitPromise: true }).catch(() => {})
    while ((await ask('location.pathname'))?.result.value !== '/');
    assert.equal((await ask("db.get('k')")).result.value, 'meanwhile')
  })

  for (const addTests of [testSharing, testFaults, testHandover, testLive, testSchemas]) addTests(site)

  test('a leader that the browser stops in the middle of a command fails no call', async () => {
    const leader = await site.page()
    await leader.evaluate(async (name) => {
      const now = () => {
        if (window.hangs && /receive_post/.test(new Error().stack)) {
          window.hangs = false
          console.log('hanging')
          for (;;);
        }
        return Date.now()
      }
      Error.stackTraceLimit = 100
      window.db = await minium.open({ name, now })
    }, site.name)
    const [tab, devtools] = [await site.tab(), await site.browser.newCDPSession(leader)]
    await leader.evaluate(() => {
      window.hangs = true
    })
    const hanging = leader.waitForEvent('console')
    const reply = call(tab, 'SET', 'k', 'v', 'NX', 'EX', 100)
    await hanging
    await devtools.send('Runtime.terminateExecution')
    assert.equal(await reply, 'OK')
  })
})
