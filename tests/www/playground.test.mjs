// The playground as the package ships it.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { clientFor, miniumFor } from '../network/support.mjs'
import { testConsole } from './console.mjs'
import { testFaults } from './faults.mjs'
import { testKeys } from './keys.mjs'
import { testPanels } from './panels.mjs'
import { testSearch } from './search.mjs'
import { run, see, showPanel, useSite } from './support.mjs'
import { testSync } from './sync.mjs'
import { testTour } from './tour.mjs'

for (const name of (process.env.PLAYGROUND_BROWSERS ?? 'chromium').split(','))
  describe(`the playground in ${name}`, { timeout: 900_000 }, () => testAll(useSite(name)))

function testAll(site) {
  for (const addTests of [testConsole, testFaults, testKeys, testPanels, testSearch, testSync, testTour])
    addTests(site)

  test('a keyboard reaches the theme and the panels', async () => {
    const page = await site.page()
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
    const light = await background()
    const focus = async (selector) => {
      while ((await page.locator(`${selector}:focus`).count()) === 0) await page.keyboard.press('Shift+Tab')
    }
    await focus('[role=tab]')
    await page.keyboard.press('ArrowLeft')
    await page.getByRole('tabpanel', { name: 'Data' }).waitFor()
    await focus('header button')
    await page.keyboard.press('Enter')
    await page.reload()
    await page.getByRole('tabpanel', { name: 'Data' }).waitFor()
    assert.notEqual(await background(), light)
  })

  test('minium serve serves it, on its own store', async (t) => {
    const server = await miniumFor(t)
    const [, url] = /The playground is at (\S+)/.exec(server.output())
    const page = await site.page('', url)
    await run(page, 'SET from page')
    const db = await clientFor(t, server.tcp)
    assert.equal(await db.get('from'), 'page')
    await db.set('from:client', 1)
    await page.getByRole('option', { name: 'from:client' }).waitFor()
    for (const path of ['assets/missing.js', 'assets/..%2f..%2fcli.js'])
      assert.equal((await fetch(url + path)).ok, false)

    await db.config('SET', 'requirepass', 'secret')
    await page.reload()
    await see(page, 'not the server’s')
  })

  // Last, because it stops the site's server.
  test('it works offline, with the editor that was never opened', async () => {
    const page = await site.page()
    await run(page, 'SET greeting hello')
    await page.waitForFunction(() => navigator.serviceWorker.controller)
    await site.server.kill()
    await page.reload()
    assert.equal(await run(page, 'GET greeting'), '"hello"')
    await showPanel(page, 'Lua')
    await page.getByLabel('Lua script').waitFor()
  })
}
