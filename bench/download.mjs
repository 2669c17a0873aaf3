// What a page downloads for each entry: a minified bundle, as a user's bundler would make it.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { brotliCompressSync, gzipSync } from 'node:zlib'
import { build } from 'esbuild'
import { root } from '../scripts/lib/system.mjs'
import { printRow } from './table.mjs'

/** @typedef {{name: string, specifier: string, wasm?: string}} Download with `wasm`, as for edge runtimes */

/** @type {Download[]} */
export const downloadWorkloads = [
  ...['minium', 'minium/lite'].flatMap((specifier) => [
    { name: `Download, ${specifier}`, specifier },
    { name: `Download, ${specifier} with a .wasm file`, specifier, wasm: `${specifier}/minium.wasm` },
  ]),
  { name: 'Download, ioredis-mock', specifier: 'ioredis-mock/browser.js' },
]

/** @param {Download} download */
async function filesOf({ specifier, wasm }) {
  const { outputFiles } = await build({
    stdin: { contents: `import * as all from '${specifier}'; console.log(all)`, resolveDir: root },
    bundle: true,
    minify: true,
    format: 'esm',
    conditions: [wasm ? 'workerd' : 'module'],
    external: ['*.wasm'],
    write: false,
  })
  const script = outputFiles[0].contents
  return wasm ? [script, readFileSync(fileURLToPath(import.meta.resolve(wasm)))] : [script]
}

/** @type {Record<string, (file: Uint8Array) => Uint8Array>} */
const ENCODINGS = {
  Plain: (file) => file,
  gzip: (file) => gzipSync(file, { level: 9 }),
  Brotli: (file) => brotliCompressSync(file),
}

/** @param {Download[]} downloads */
export async function reportDownloads(downloads) {
  console.log()
  printRow(['KB of wasm and JavaScript', ...Object.keys(ENCODINGS)])
  printRow(['---', ...Object.keys(ENCODINGS).map(() => '--:')])
  for (const download of downloads) {
    const files = await filesOf(download)
    const sizes = Object.values(ENCODINGS).map((encode) =>
      files.reduce((sum, file) => sum + encode(file).length, 0),
    )
    printRow([download.name, ...sizes.map((size) => String(Math.round(size / 1000)))])
  }
}
