// Builds the pages in apps/ with Vite, visits them in Chromium, and tells what they fetched.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { launchChromium } from '../scripts/lib/browsers.mjs'
import { scratchDir, startMinium } from '../scripts/lib/servers.mjs'
import { serveSite } from '../scripts/lib/site.mjs'
import { root } from '../scripts/lib/system.mjs'
import { buildWithVite } from '../scripts/lib/vite-build.mjs'

/** @typedef {import('playwright-core').BrowserContext} Browser */
/** @typedef {import('../scripts/lib/site.mjs').Site} Site */

/** @type {(name: string, packages?: Record<string, string>) => Promise<Site>} */
export const serveApp = (name, packages) =>
  serveSite(buildWithVite(join(root, `bench/apps/${name}.js`), packages), { compresses: true })

/**
 * Resolves to what the page's script gave.
 * @type {(page: import('playwright-core').Page, url: string) => Promise<any>}
 */
export async function outcomeAt(page, url) {
  await page.goto(url, { timeout: 0 })
  return page.evaluate('outcome')
}

/**
 * A visitor who has nothing stored or cached.
 * @template T
 * @param {(browser: Browser) => Promise<T>} visit
 */
export async function withNewBrowser(visit) {
  const browser = await launchChromium(scratchDir())
  return visit(browser).finally(() => browser.close())
}

/** @type {(name: string, visit: (browser: Browser, url: string) => Promise<void>) => Promise<Map<string, Buffer>>} */
async function filesFetchedBy(name, visit) {
  const site = await serveApp(name)
  await withNewBrowser((browser) => visit(browser, site.url)).finally(site.close)
  return site.fetched
}

export const filesOfFirstReply = () =>
  filesFetchedBy('first-minium', async (browser, url) =>
    assert.equal((await outcomeAt(await browser.newPage(), url)).reply, 'v'),
  )

/** Two tabs at once, and then a third that reopens the store. */
export const filesOfTypicalApp = () =>
  filesFetchedBy('typical', async (browser, url) => {
    /** @type {(page: import('playwright-core').Page, visits: number, isLeader: boolean) => Promise<void>} */
    const check = async (page, visits, isLeader) =>
      assert.deepEqual(await outcomeAt(page, url), {
        visits,
        isLeader,
        keys: [1, true, ['user:1']],
        strings: ['token', ['dark', null]],
        hashes: ['Ada', { name: 'Ada' }],
        lists: [['c', 'b'], 'first', ['jobs', 'second']],
        sets: [1, ['1', '2'], ['2']],
        sortedSets: [['grace', '2', 'ada', '2.5'], 1],
        heard: 'hello',
        live: 'text',
        saved: 'OK',
      })
    const [first, second] = [await browser.newPage(), await browser.newPage()]
    await check(first, 1, true)
    await check(second, 2, false)
    for (const page of [second, first]) await page.close()
    await check(await browser.newPage(), 3, true)
  })

/** A first visit, and then one that reopens the store. */
export const filesOfCollections = () =>
  filesFetchedBy('collections', async (browser, url) => {
    const page = await browser.newPage()
    for (let visit = 0; visit < 2; visit++) assert.deepEqual((await outcomeAt(page, url)).reply, ['2', '1'])
  })

export const filesOfClient = () =>
  filesFetchedBy('client', async (browser, url) => {
    const server = await startMinium({ config: { 'http-port': '0', 'allow-origin': url } })
    const outcome = await outcomeAt(await browser.newPage(), `${url}#${server.url}`).finally(server.kill)
    assert.deepEqual(outcome, ['v', 'hello', { a: '1' }])
  })
