// Compiles pkg/src into the JavaScript and the type declarations in pkg/dist.
import { readFileSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { build } from 'esbuild'
import { root, run } from '../lib/system.mjs'
import { builtModules } from './engine.mjs'
import { distDir, step, workDir, write } from './step.mjs'

const ENTRIES = ['node', 'web', 'testing']

const inputs = ['pkg/src', 'scripts/build/package.mjs', 'package-lock.json'].map((path) => join(root, path))

/** @type {(entry: string, format: 'esm' | 'cjs') => import('esbuild').BuildOptions & { outfile: string }} */
function bundle(entry, format) {
  // CommonJS has no import.meta, by which the Node entry finds the wasm.
  const importMeta = {
    define: { 'import.meta.url': 'importMetaUrl' },
    banner: { js: `'use strict'\nconst importMetaUrl = require('node:url').pathToFileURL(__filename).href` },
  }
  return {
    absWorkingDir: root,
    entryPoints: [`pkg/src/${entry}.ts`],
    outfile: join(distDir, `${entry}.${format === 'esm' ? 'js' : 'cjs'}`),
    bundle: true,
    format,
    platform: entry === 'web' ? 'browser' : 'node',
    target: 'es2022',
    external: ['ws'],
    // Jest has no import() in CommonJS.
    supported: { 'dynamic-import': format === 'esm' },
    alias: builtModules,
    ...(entry !== 'web' && format === 'cjs' ? importMeta : {}),
  }
}

export async function buildBundles() {
  const bundles = [
    ...ENTRIES.flatMap((entry) => [bundle(entry, 'esm'), bundle(entry, 'cjs')]),
    bundle('cli', 'esm'),
  ]
  const outputs = bundles.map(({ outfile }) => outfile)
  await step({ name: 'bundles', inputs: [...inputs, ...Object.values(builtModules)], outputs }, () =>
    Promise.all(bundles.map((options) => build(options))),
  )
}

export async function buildDeclarations() {
  const emitted = join(workDir, 'declarations')
  const published = join(distDir, 'types')

  /**
   * Publishes a declaration file, for both module systems, and those that it imports.
   * @type {(module: string, done: Set<string>) => void}
   */
  function publish(module, done) {
    if (done.has(module)) return
    done.add(module)
    const text = readFileSync(join(emitted, `${module}.d.ts`), 'utf8')
    const relativeImport = /from '(\.[^']+)\.js'/g
    write(join(published, `${module}.d.ts`), text)
    write(join(published, `${module}.d.cts`), text.replace(relativeImport, "from '$1.cjs'"))
    for (const [, path = ''] of text.matchAll(relativeImport)) publish(join(dirname(module), path), done)
  }

  await step({ name: 'declarations', inputs, outputs: [published] }, () => {
    run(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'pkg', '--outDir', emitted])
    rmSync(published, { recursive: true, force: true })
    for (const entry of ENTRIES) publish(entry, new Set())
  })
}
