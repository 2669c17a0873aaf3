import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { HOST, scratchDir, startProgram } from '../../scripts/lib/servers.mjs'
import { serveSite } from '../../scripts/lib/site.mjs'
import { VITE } from '../../scripts/lib/vite-build.mjs'

export { VITE }

/** The browser closes with the test. */
export async function launchBrowser(t, profile = scratchDir()) {
  const browser = await launchChromium(profile)
  t.after(() => browser.close())
  return browser
}

/** The site closes with the test. */
export async function siteFor(t, folder) {
  const site = await serveSite(folder)
  t.after(site.close)
  return site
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
