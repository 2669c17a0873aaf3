import { join } from 'node:path'
import { chromium } from 'playwright-core'
import { HOST, scratchDir, startProgram } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { findChromium } from '../../scripts/toolchain.mjs'

export const VITE = join(root, 'node_modules/vite/bin/vite.js')

/** Chromium on a profile folder, so that IndexedDB is on disk as it is for a visitor. It closes with the test. */
export async function launchBrowser(t, profile = scratchDir()) {
  const { path, args } = await findChromium()
  const browser = await chromium.launchPersistentContext(profile, { executablePath: path, args })
  t.after(() => browser.close())
  return browser
}

export async function visit(browser, url) {
  const page = await browser.newPage()
  await page.goto(url)
  return page
}

/** Runs Vite's `dev` or `preview` server in a folder, on a free port. */
export async function startVite(folder, ...args) {
  const command = [VITE, ...args, '--host', HOST, '--port', '0']
  const { match, kill } = await startProgram(process.execPath, command, /Local:\s+(http\S+)\s/, folder)
  return { url: match[1], kill }
}
