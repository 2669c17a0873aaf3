import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { testSync, testSyncInOneBrowser } from '../sync/tabs.mjs'
import { testCollections } from './collections.mjs'
import { testFaults } from './faults.mjs'
import { testHandover } from './handover.mjs'
import { testInWorker } from './in-worker.mjs'
import { testLive } from './live.mjs'
import { testPlatform } from './platform.mjs'
import { testSchemas } from './schemas.mjs'
import { testSharing } from './sharing.mjs'
import { call, until, useBrowser } from './support.mjs'

describe('tabs in Chromium', { timeout: 300_000 }, () => {
  const site = useBrowser(launchChromium)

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

  for (const addTests of [
    testSharing,
    testFaults,
    testHandover,
    testLive,
    testInWorker,
    testSchemas,
    testCollections,
    testSync,
    testSyncInOneBrowser,
    testPlatform,
  ])
    addTests(site)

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
