import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { extname, join } from 'node:path'
import { HOST } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'

const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
}

/** Serves the playground. `before(path, response)` comes first, and may take its time or answer by itself. */
export async function hostFor(t) {
  const host = { before() {} }
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, host.url)
    const path = pathname === '/' ? '/index.html' : pathname
    await host.before(path, response)
    if (response.headersSent) return
    readFile(join(root, 'pkg/dist/playground', path)).then(
      (bytes) =>
        response
          .writeHead(200, { 'content-type': TYPES[extname(path)], 'cache-control': 'no-store' })
          .end(bytes),
      () => response.writeHead(404).end(),
    )
  })
  await once(server.listen(0, HOST), 'listening')
  t.after(() => {
    server.close()
    server.closeAllConnections()
  })
  host.url = `http://${HOST}:${server.address().port}/`
  return host
}
