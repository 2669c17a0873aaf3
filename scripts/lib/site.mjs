// A static site on loopback, as a web host would serve it, for tests and benchmarks of what a page fetches.
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { extname, join, relative } from 'node:path'
import { gzipSync } from 'node:zlib'
import { HOST } from './servers.mjs'

const TYPES = new Map([
  ['.html', 'text/html'],
  ['.js', 'text/javascript'],
  ['.mjs', 'text/javascript'],
  ['.wasm', 'application/wasm'],
])

/**
 * @typedef {{status?: number, headers?: Record<string, string>, body?: string | Uint8Array}} Answer
 *
 * @typedef {object} Site
 * @property {string} url
 * @property {Map<string, Buffer>} fetched each file that was sent, by its path
 * @property {(path: string) => Answer | 'drop' | undefined | Promise<undefined>} [intercept] may delay a request, give
 *   another answer or drop the connection
 * @property {() => void} close
 */

/**
 * @param {string} folder
 * @returns {Map<string, Buffer>} by their paths on the site
 */
export function filesOf(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((it) => it.isFile())
  const files = entries.map((entry) => join(entry.parentPath, entry.name))
  return new Map(files.map((file) => [`/${relative(folder, file)}`, readFileSync(file)]))
}

/**
 * With `compresses` it sends files gzipped, and lets the browser keep them. It compresses them all before it listens.
 * @param {string} folder
 * @returns {Promise<Site>}
 */
export async function serveSite(folder, { compresses = false } = {}) {
  const files = filesOf(folder)
  const gzipped = new Map(compresses ? [...files].map(([path, file]) => [path, gzipSync(file)]) : [])

  /** @type {(path: string) => Answer} */
  function answerWithFile(path) {
    const file = files.get(path)
    if (!file) return { status: 404 }
    site.fetched.set(path, file)
    const type = { 'content-type': TYPES.get(extname(path)) ?? 'application/octet-stream' }
    if (!compresses) return { headers: type, body: file }
    const headers = { ...type, 'content-encoding': 'gzip', 'cache-control': 'max-age=3600' }
    return { headers, body: gzipped.get(path) }
  }

  const server = createServer(async (request, response) => {
    const path = new URL(request.url ?? '/', 'http://host').pathname.replace(/\/$/, '/index.html')
    const answer = (await site.intercept?.(path)) ?? answerWithFile(path)
    if (answer === 'drop') response.destroy()
    else
      response
        .writeHead(answer.status ?? 200, { 'cache-control': 'no-store', ...answer.headers })
        .end(answer.body)
  })
  await once(server.listen(0, HOST), 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address())
  /** @type {Site} */
  const site = {
    url: `http://${HOST}:${port}/`,
    fetched: new Map(),
    close: () => server.close().closeAllConnections(),
  }
  return site
}
