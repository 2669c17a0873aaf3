import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { defineConfig } from 'vite'
import { readParts } from '../scripts/table/parts.mjs'

/** Emits the service worker with the list of files. Any change to them changes it, so browsers update. */
const offline = {
  name: 'offline',
  enforce: 'post',
  generateBundle(_, bundle) {
    const files = Object.keys(bundle).sort()
    const version = createHash('sha256')
      .update(files.join())
      .update(bundle['index.html'].source)
      .digest('hex')
    const worker = readFileSync(new URL('service-worker.js', import.meta.url), 'utf8')
    const source = `const BUILD = ${JSON.stringify({ version, files })}\n${worker}`
    this.emitFile({ type: 'asset', fileName: 'service-worker.js', source })
  },
}

const CORE = {
  name: 'core',
  summary: 'Storage, tabs, pub/sub and the common commands for the five basic types',
}

/** The module `virtual:parts`, which lists the engine's parts with their sizes. */
const parts = {
  name: 'parts',
  resolveId: (id) => (id === 'virtual:parts' ? `\0${id}` : undefined),
  load(id) {
    if (id !== '\0virtual:parts') return
    const measure = ({ name, summary }) => {
      const file = readFileSync(new URL(`../pkg/dist/parts/${name}.wasm`, import.meta.url))
      return { name, summary, gzipped: gzipSync(file).length }
    }
    return `export default ${JSON.stringify([CORE, ...readParts()].map(measure))}`
  },
}

export default defineConfig({
  // Relative addresses let the built site work from any sub-path.
  base: './',
  plugins: [parts, offline],
  build: { chunkSizeWarningLimit: 1000, reportCompressedSize: false },
  server: { host: '127.0.0.1' },
  preview: { host: '127.0.0.1' },
})
