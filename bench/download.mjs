// What a Vite build makes Chromium fetch for an app, what each part adds, and the size of a bundle for an edge runtime.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { brotliCompressSync, gzipSync } from 'node:zlib'
import { build } from 'esbuild'
import { root } from '../scripts/lib/system.mjs'
import { readParts } from '../scripts/table/parts.mjs'
import { filesOfClient, filesOfCollections, filesOfFirstReply, filesOfTypicalApp } from './apps.mjs'
import { printRow } from './table.mjs'

/** @typedef {{name: string, files(): Promise<Iterable<Uint8Array>>}} Download */

/** @type {(specifier: string, condition: string) => Promise<Uint8Array>} */
async function bundleOf(specifier, condition) {
  const { outputFiles } = await build({
    stdin: { contents: `import * as all from '${specifier}'; console.log(all)`, resolveDir: root },
    bundle: true,
    minify: true,
    format: 'esm',
    conditions: [condition],
    external: ['*.wasm'],
    write: false,
  })
  return outputFiles[0].contents
}

/** @type {(specifier: string) => Promise<Uint8Array[]>} */
const filesAtEdge = async (specifier) => [
  await bundleOf(specifier, 'workerd'),
  readFileSync(fileURLToPath(import.meta.resolve(`${specifier}/minium.wasm`))),
]

/** @type {Download[]} */
export const downloadWorkloads = [
  { name: 'Download, to the first reply', files: async () => (await filesOfFirstReply()).values() },
  { name: 'Download, a typical app', files: async () => (await filesOfTypicalApp()).values() },
  { name: 'Download, an app with collections', files: async () => (await filesOfCollections()).values() },
  { name: 'Download, minium/client', files: async () => (await filesOfClient()).values() },
  ...['core', ...readParts().map(({ name }) => name)].map((part) => ({
    name: `Download, ${part}.wasm`,
    files: async () => [readFileSync(join(root, `pkg/dist/parts/${part}.wasm`))],
  })),
  ...['minium', 'minium/lite'].map((specifier) => ({
    name: `Download, ${specifier} for an edge runtime`,
    files: () => filesAtEdge(specifier),
  })),
  {
    name: 'Download, ioredis-mock',
    files: async () => [await bundleOf('ioredis-mock/browser.js', 'module')],
  },
]

/** @type {Record<string, (file: Uint8Array) => Uint8Array>} */
const ENCODINGS = {
  Plain: (file) => file,
  gzip: (file) => gzipSync(file, { level: 9 }),
  Brotli: (file) => brotliCompressSync(file),
}

/** @type {(files: Iterable<Uint8Array>, encoding: string) => number} */
export const sizeOf = (files, encoding) =>
  [...files].reduce((sum, file) => sum + ENCODINGS[encoding](file).length, 0)

/** @param {Download[]} downloads */
export async function reportDownloads(downloads) {
  const encodings = Object.keys(ENCODINGS)
  console.log()
  printRow(['KB', ...encodings])
  printRow(['---', ...encodings.map(() => '--:')])
  for (const download of downloads) {
    const files = [...(await download.files())]
    printRow([download.name, ...encodings.map((it) => String(Math.round(sizeOf(files, it) / 1000)))])
  }
}
