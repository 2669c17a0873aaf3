import assert from 'node:assert/strict'
import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, afterEach, before } from 'node:test'
import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { startVite } from '../support/browser.mjs'

const AXE = readFileSync(join(root, 'node_modules/axe-core/axe.min.js'), 'utf8')

const DESKTOP = { width: 1280, height: 800 }
const PHONE = { width: 360, height: 700 }

/** The package's playground at a sub-path, in one browser. Each test starts with an empty store. */
export function useSite() {
  const problems = []
  const site = {
    async page(hash = '', url = site.url) {
      const page = await site.browser.newPage()
      page.on('pageerror', (error) => problems.push(error.message))
      page.on('request', (request) => request.url().startsWith(url) || problems.push(request.url()))
      await page.setViewportSize(DESKTOP)
      await page.goto(url + hash)
      await inputOf(page).waitFor()
      return page
    },
  }
  before(async () => {
    const folder = scratchDir()
    cpSync(join(root, 'pkg/dist/playground'), join(folder, 'dist/some/path'), { recursive: true })
    site.server = await startVite(folder, 'preview')
    site.url = `${site.server.url}some/path/`
    site.origin = new URL(site.url).origin
    site.browser = await launchChromium(scratchDir())
    site.browser.setDefaultTimeout(60_000)
  })
  afterEach(async () => {
    const [blank, ...pages] = site.browser.pages()
    for (const page of pages) await page.close()
    const devtools = await site.browser.newCDPSession(blank)
    await devtools.send('Storage.clearDataForOrigin', {
      origin: site.origin,
      storageTypes: 'indexeddb,local_storage',
    })
    assert.deepEqual(problems.splice(0), [], 'no error is uncaught, and no other site is asked')
  })
  after(() => Promise.all([site.browser.close(), site.server.kill()]))
  return site
}

export const inputOf = (page) => page.getByRole('textbox', { name: 'Command', exact: true })
export const logOf = (page) => page.getByRole('log', { name: 'Replies' })
export const press = (within, name) => within.getByRole('button', { name, exact: true }).click()
export const fill = (within, label, text) => within.getByLabel(label, { exact: true }).fill(text)
export const see = (within, text) => within.getByText(text).first().waitFor()
export const showPanel = (page, name) => page.getByRole('tab', { name }).click()

export async function enter(page, text) {
  await inputOf(page).fill(text)
  await inputOf(page).press('Enter')
}

/** Gives the reply to the last line. */
export async function run(page, text, lines = 1) {
  const replies = logOf(page).locator('.reply')
  await inputOf(page).waitFor()
  const count = await replies.count()
  await enter(page, text)
  return replies.nth(count + lines - 1).textContent()
}

/** Axe must find nothing, and nothing may be wider than the screen, in each theme and at each width. */
export async function checkAccess(page) {
  await page.evaluate(AXE)
  for (const [colorScheme, viewport] of [
    ['dark', PHONE],
    ['light', DESKTOP],
  ]) {
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize(viewport)
    await page.getByRole('button', { name: colorScheme === 'dark' ? 'light theme' : 'dark theme' }).waitFor()
    const faults = await page.evaluate(async () => {
      const { violations } = await axe.run({ preload: false, resultTypes: ['violations'] })
      const wide = [...document.querySelectorAll('html, .panel')].filter(
        (it) => it.scrollWidth > it.clientWidth,
      )
      return [
        ...violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        ...wide.map(({ className }) => `too wide: ${className}`),
      ]
    })
    assert.deepEqual(faults, [], colorScheme)
  }
}
