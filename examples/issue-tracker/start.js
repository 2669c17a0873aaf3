// Builds and serves the page, and starts the server that it syncs with.
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { build, preview } from 'vite'
import { startServer } from './server/node.js'

const root = fileURLToPath(new URL('.', import.meta.url))
const { values: flags } = parseArgs({
  options: {
    port: { type: 'string', default: '5180' },
    'sync-port': { type: 'string', default: '5181' },
    dir: { type: 'string', default: `${root}data` },
    redis: { type: 'string' },
    worker: { type: 'string' },
  },
})

process.env.VITE_SYNC_URL = flags.worker ?? `ws://127.0.0.1:${flags['sync-port']}`
process.env.VITE_STORAGE = flags.redis ? 'hash' : 'json'
await build({ root, logLevel: 'warn' })
const site = await preview({
  root,
  preview: { host: '127.0.0.1', port: Number(flags.port), strictPort: true },
})
const { origin } = new URL(site.resolvedUrls.local[0])

const start = () =>
  startServer({ origin, port: Number(flags['sync-port']), dir: flags.dir, redis: flags.redis })
let server = flags.worker ? undefined : await start()
console.log(`The tracker is at ${origin}`)

if (server) {
  console.log('Press Enter to stop the server that it syncs with, and Ctrl+C to quit.')
  for await (const _ of createInterface({ input: process.stdin })) {
    server = server ? await server.close() : await start()
    console.log(
      server ? 'The server runs. Press Enter to stop it.' : 'The server is down. Press Enter to start it.',
    )
  }
}
