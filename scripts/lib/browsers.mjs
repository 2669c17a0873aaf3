// Real browsers on a page that loads the built package, for tests and benchmarks.
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { extname, join } from 'node:path'
import { chromium } from 'playwright-core'
import { findChromium, findFirefox } from '../toolchain.mjs'
import { HOST } from './servers.mjs'
import { root } from './system.mjs'

/** @param {string} profile a folder, so that IndexedDB is on disk as it is for a visitor */
export async function launchChromium(profile) {
  const { path, args } = await findChromium()
  const ignoreDefaultArgs = ['--disable-back-forward-cache']
  return chromium.launchPersistentContext(profile, { executablePath: path, args, ignoreDefaultArgs })
}

/**
 * Through Puppeteer, because Playwright drives only its own builds of Firefox.
 * @param {string} profile
 */
export async function launchFirefox(profile) {
  // Off the network, and with a process for each tab.
  const extraPrefsFirefox = {
    'network.dns.disabled': true,
    'dom.ipc.processCount.webIsolated': 32,
    'fission.webContentIsolationStrategy': 1,
  }
  const { default: puppeteer } = await import('puppeteer-core')
  const executablePath = await findFirefox()
  return puppeteer.launch({ browser: 'firefox', executablePath, userDataDir: profile, extraPrefsFirefox })
}

const TYPES = new Map([
  ['.js', 'text/javascript'],
  ['.mjs', 'text/javascript'],
  ['.wasm', 'application/wasm'],
])

const PAGE = `<!doctype html><title>Minium</title><script type="module">
import * as minium from '/pkg/dist/web.js'
window.minium = minium
</script>`

/**
 * Serves a folder's scripts and wasm on loopback, and at any other path a page, by default one with the package as `minium`.
 * @returns {Promise<{url: string, close(): void}>}
 */
export async function servePackage({ folder = root, page = PAGE, headers = {} } = {}) {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url ?? '/', 'http://host')
    const type = TYPES.get(extname(pathname))
    const body = type ? await readFile(join(folder, pathname)).catch(() => undefined) : page
    response.writeHead(body ? 200 : 404, {
      'content-type': type ?? 'text/html',
      'service-worker-allowed': '/',
      ...headers,
    })
    response.end(body)
  })
  await once(server.listen(0, HOST), 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())
  return { url: `http://${HOST}:${port}/`, close: () => server.close().closeAllConnections() }
}
