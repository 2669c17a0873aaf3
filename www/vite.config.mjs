import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { defineConfig } from 'vite'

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

export default defineConfig({
  // Relative addresses let the built site work from any sub-path.
  base: './',
  plugins: [offline],
  build: { chunkSizeWarningLimit: 1000, reportCompressedSize: false },
  server: { host: '127.0.0.1' },
  preview: { host: '127.0.0.1' },
})
