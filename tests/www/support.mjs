import assert from 'node:assert/strict'
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, afterEach, before, beforeEach } from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { startVite } from '../support/browser.mjs'
import { eventually } from '../support/stores.mjs'

const AXE = readFileSync(join(root, 'node_modules/axe-core/axe.min.js'), 'utf8')

const DESKTOP = { width: 1280, height: 800 }
const PHONE = { width: 360, height: 700 }

/** Each takes a folder, and gives a browser with `newPage` and `close`. */
const BROWSERS = {
  async chromium(profile) {
    const browser = await launchChromium(profile)
    browser.setDefaultTimeout(60_000)
    return browser
  },
  firefox: async (profile) => (await import('./driver/firefox.mjs')).startFirefox(profile),
  webkit: async (home) => (await import('./driver/webkit.mjs')).startWebKit(home),
}

/** Runs in a page of the site's origin. Gives false if a database is still open. */
async function deleteSiteData() {
  localStorage.clear()
  const deleted = ({ name }) =>
    new Promise((resolve, onerror) => {
      const [onsuccess, onblocked] = [() => resolve(true), () => resolve(false)]
      Object.assign(indexedDB.deleteDatabase(name), { onsuccess, onblocked, onerror })
    })
  return (await Promise.all((await indexedDB.databases()).map(deleted))).every(Boolean)
}

/** The package's playground at a sub-path, in one browser. Each test starts with an empty store. */
export function useSite(browserName) {
  const [problems, pages] = [[], []]
  const isChromium = browserName === 'chromium'
  let blank
  // WebKit keeps a database open for good if its window is closed during a write. Only a new browser is clean then.
  let isClean = false
  const site = {
    browserName,
    /** The options of a test that needs more of Playwright than the driver of the other browsers has. */
    onlyChromium: (need) => ({ skip: !isChromium && `only Chromium's driver can ${need}` }),
    async page(hash = '', url = site.url) {
      const page = await site.browser.newPage()
      pages.push(page)
      page.on('pageerror', (error) => problems.push(error.message))
      if (isChromium)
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
    writeFileSync(join(folder, 'dist/blank.html'), '<!doctype html><title>Blank</title>')
    site.server = await startVite(folder, 'preview')
    site.url = `${site.server.url}some/path/`
    site.origin = new URL(site.url).origin
  })
  beforeEach(async () => {
    if (isClean) return
    await site.browser?.close()
    site.browser = await BROWSERS[browserName](scratchDir())
    blank = await site.browser.newPage()
    await blank.goto(`${site.origin}/blank.html`)
    isClean = true
  })
  afterEach(async () => {
    isClean = false
    // In Chromium, a test may have opened pages by itself.
    const opened = new Set([...pages.splice(0), ...(isChromium ? site.browser.pages() : [])])
    for (const page of opened) if (page !== blank) await page.close()
    isClean = await blank.evaluate(deleteSiteData)
    assert.deepEqual(problems.splice(0), [], 'no error is uncaught, and no other site is asked')
  })
  after(() => Promise.all([site.browser?.close(), site.server.kill()]))
  return site
}

export const inputOf = (page) => page.getByRole('textbox', { name: 'Command', exact: true })
export const logOf = (page) => page.getByRole('log', { name: 'Replies' })
export const press = (within, name) => within.getByRole('button', { name, exact: true }).click()
export const fill = (within, label, text) => within.getByLabel(label, { exact: true }).fill(text)
export const see = (within, text) => within.getByText(text).first().waitFor()
export const showPanel = (page, name) => page.getByRole('tab', { name }).click()

/** Waits until the elements have just these texts. */
export async function shows(elements, texts) {
  let shown
  const areShown = async () => {
    shown = await elements.allTextContents()
    return isDeepStrictEqual(shown, texts)
  }
  await eventually(areShown).catch((error) => {
    assert.deepEqual(shown, texts)
    throw error
  })
}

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

/** Only Chromium's driver can change the system's theme. Elsewhere it is set as the page's switch sets it. */
async function setTheme(page, colorScheme) {
  if (page.emulateMedia) await page.emulateMedia({ colorScheme })
  else await page.evaluate((theme) => document.documentElement.setAttribute('data-theme', theme), colorScheme)
  await page.locator(`html[data-theme=${colorScheme}]`).waitFor()
}

/** Axe must find nothing, and nothing may be wider than the screen. */
export async function checkAxe(page, subject) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(AXE)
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
  assert.deepEqual({ [subject]: faults }, { [subject]: [] })
}

/** As `checkAxe`, in each theme and at each width. */
export async function checkAccess(page) {
  for (const [colorScheme, viewport] of [
    ['dark', PHONE],
    ['light', DESKTOP],
  ]) {
    await page.setViewportSize(viewport)
    await page.locator('#tab-console').waitFor({ state: viewport === PHONE ? 'attached' : 'detached' })
    await setTheme(page, colorScheme)
    await checkAxe(page, colorScheme)
  }
}
