import { readFile } from 'node:fs/promises'
import type { IncomingMessage, ServerResponse } from 'node:http'

const TYPES: Record<string, string> = {
  html: 'text/html; charset=utf-8',
  js: 'text/javascript; charset=utf-8',
  wasm: 'application/wasm',
  css: 'text/css; charset=utf-8',
  svg: 'image/svg+xml',
}

/** No other path names a file, so none can lead out of the folder. */
const PATHS = /^\/(|index\.html|service-worker\.js|assets\/[\w-]+\.(?:js|css|svg|wasm))(?:\?.*)?$/

/** Answers a request for one of the playground's files, and tells whether it was one. They hold no data. */
export function servePlayground({ method, url = '' }: IncomingMessage, response: ServerResponse): boolean {
  const path = method === 'GET' || method === 'HEAD' ? PATHS.exec(url)?.[1] : undefined
  if (path === undefined) return false
  const file = path || 'index.html'
  readFile(new URL(`playground/${file}`, import.meta.url)).then(
    (bytes) => {
      // The mark makes the page work on this server's store.
      const body =
        file === 'index.html' ? `${bytes}`.replace('data-store="browser"', 'data-store="server"') : bytes
      response.writeHead(200, {
        'content-type': TYPES[file.slice(file.lastIndexOf('.') + 1)],
        'content-length': Buffer.byteLength(body),
        // An asset has a digest in its name.
        'cache-control': file.startsWith('assets/') ? 'max-age=31536000, immutable' : 'no-cache',
        'content-security-policy': "frame-ancestors 'none'",
        'x-content-type-options': 'nosniff',
      })
      response.end(body)
    },
    () => response.writeHead(404, { 'content-type': 'text/plain' }).end('There is no such file.\n'),
  )
  return true
}
