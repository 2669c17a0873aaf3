// Compiles pkg/src into the JavaScript and the type declarations in pkg/dist, and lists them in package.json.
import { chmodSync, readFileSync, rmSync } from 'node:fs'
import { basename, dirname, join, relative, sep } from 'node:path'
import { build, buildSync } from 'esbuild'
import { root, run } from '../lib/system.mjs'
import {
  bundlesOf,
  CLI,
  chunksOf,
  ENTRIES,
  IO_THREAD,
  isCommonJs,
  renderManifestFields,
  typesOf,
} from './entries.mjs'
import { distDir, step, workDir, write } from './step.mjs'
import { builtModules, PARTS_PLACEHOLDER, partsDir } from './wasm.mjs'

/** @typedef {import('./entries.mjs').Bundle} Bundle */

const inputs = ['pkg/src', 'scripts/build', 'package-lock.json'].map((path) => join(root, path))
const manifestFile = join(root, 'package.json')
const manifest = JSON.parse(readFileSync(manifestFile, 'utf8'))

/** Modules whose exports stand in for the globals of the same names. */
const GLOBALS = { node: ['pkg/src/node/globals.ts'], edge: ['pkg/src/edge-globals.ts'], web: [] }

/**
 * In a bundle that is one file, this makes each `onDemand` a plain import. Left to itself, esbuild would wrap all that
 * such a module shares with the rest in functions, which a user's bundler cannot shake and V8 cannot fold.
 * @type {import('esbuild').Plugin}
 */
const importAtOnce = {
  name: 'import-at-once',
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      let imports = ''
      const source = readFileSync(path, 'utf8').replace(
        /onDemand\(\(\) => import\(('.+')\)\)/g,
        (_, file, at) => {
          imports += `\nimport * as loaded${at} from ${file}`
          return `async () => loaded${at}`
        },
      )
      return { contents: source + imports, loader: 'ts' }
    }),
}

/**
 * Makes the text of the worker for `worker: true`. Edge runtimes have no tabs, and so get none.
 * @type {(bundle: Bundle) => import('esbuild').Plugin}
 */
const leaderScript = ({ host, engine }) => ({
  name: 'leader-script',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^built:leader-script$/ }, ({ path }) => ({ path, namespace: 'leader' }))
    onLoad({ filter: /./, namespace: 'leader' }, async () => {
      if (host !== 'web') return { contents: '', loader: 'text' }
      const options = optionsOf({ file: 'leader.js', source: 'leader-thread', host, engine, wasm: 'page' })
      const define = { 'import.meta.url': 'undefined' }
      const { outputFiles = [] } = await build({ ...options, format: 'iife', minify: true, define })
      return { contents: outputFiles[0]?.text, loader: 'text' }
    })
  },
})

/** @type {(bundle: Bundle) => import('esbuild').BuildOptions} */
function optionsOf(bundle) {
  const { file, source, host, engine = 'minium', wasm = 'inline', isSplit, isClass, isNamespace } = bundle
  const [loader, query] = wasm.split(/(?=\?)/)
  const wasmImport = `./minium.wasm${query ?? ''}`
  // CommonJS has no import.meta, by which the wasm file is found.
  const importMeta = {
    define: { 'import.meta.url': 'importMetaUrl' },
    banner: { js: `'use strict'\nconst importMetaUrl = require('node:url').pathToFileURL(__filename).href` },
  }
  const classWithExports =
    'Object.defineProperties(module.exports.default, Object.getOwnPropertyDescriptors(module.exports))'
  const asClass = { footer: { js: `module.exports = ${classWithExports}` } }
  // In place, since Jest may already hold this object as the mock of a package that the bundle requires.
  const asNamespace = {
    footer: {
      js: `for (const [name, value] of Object.entries(module.exports.default))
  if (!Object.hasOwn(module.exports, name)) module.exports[name] = value`,
    },
  }
  const split = {
    splitting: true,
    outdir: join(distDir, dirname(file)),
    entryNames: basename(file, '.js'),
    chunkNames: `${basename(chunksOf(bundle))}/[name]-[hash]`,
  }
  return {
    absWorkingDir: root,
    entryPoints: [`pkg/src/${source}.ts`],
    ...(isSplit ? split : { outfile: join(distDir, file) }),
    bundle: true,
    write: false,
    format: isCommonJs(bundle) ? 'cjs' : 'esm',
    platform: host === 'node' ? 'node' : 'browser',
    target: 'es2022',
    external: [
      'minium',
      'cloudflare:*',
      ...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
    ],
    // Jest has no import() in CommonJS.
    supported: { 'dynamic-import': !isCommonJs(bundle) },
    inject: GLOBALS[host],
    alias: { ...builtModules(engine), 'built:loader': `./pkg/src/loaders/${loader}.ts` },
    plugins: [
      {
        name: 'wasm-import',
        setup: ({ onResolve }) =>
          onResolve({ filter: /^built:wasm-module$/ }, () => ({ path: wasmImport, external: true })),
      },
      leaderScript(bundle),
      ...(isSplit ? [] : [importAtOnce]),
    ],
    ...(isCommonJs(bundle) && wasm === 'file' ? importMeta : {}),
    ...(isCommonJs(bundle) && isClass ? asClass : {}),
    ...(isCommonJs(bundle) && isNamespace ? asNamespace : {}),
  }
}

/** @param {Bundle} bundle */
async function buildBundle(bundle) {
  const { outputFiles = [] } = await build(optionsOf(bundle))
  for (const { path, text } of outputFiles) {
    const way = relative(dirname(path), partsDir).replaceAll(sep, '/')
    write(path, text.replaceAll(PARTS_PLACEHOLDER, way.startsWith('.') ? way : `./${way}`))
    if (text.startsWith('#!')) chmodSync(path, 0o755)
  }
}

export async function buildBundles() {
  const bundles = [...bundlesOf(ENTRIES), CLI, IO_THREAD]
  const chunks = bundles.filter(({ isSplit }) => isSplit).map((bundle) => join(distDir, chunksOf(bundle)))
  const outputs = [...bundles.map(({ file }) => join(distDir, file)), ...chunks]
  const built = [builtModules('minium'), builtModules('lite')].flatMap(Object.values)
  await step({ name: 'bundles', inputs: [...inputs, ...built], outputs }, () => {
    for (const folder of chunks) rmSync(folder, { recursive: true, force: true })
    return Promise.all(bundles.map(buildBundle))
  })
}

/**
 * What `require` gives for a bundle that `isClass`.
 * @param {Bundle} bundle
 */
function declareClass({ source }) {
  const entryPoints = [join(root, `pkg/src/${source}.ts`)]
  const { metafile } = buildSync({ entryPoints, format: 'esm', metafile: true, write: false })
  const names = Object.values(metafile.outputs)[0].exports.filter((name) => name !== 'default')
  return `import Default, { ${names.join(', ')} } from './${source}.cjs'
declare class Main extends Default {}
declare namespace Main {
  export { Default as default, ${names.join(', ')} }
}
export = Main
`
}

export async function buildDeclarations() {
  const emitted = join(workDir, 'declarations')
  const published = join(distDir, 'types')
  const done = new Set()

  /**
   * Publishes a declaration file, for both module systems, and those that it imports.
   * @param {string} module
   */
  function publish(module) {
    if (done.has(module)) return
    done.add(module)
    const text = readFileSync(join(emitted, `${module}.d.ts`), 'utf8')
    const relativeImport = /from '(\.[^']+)\.js'/g
    write(join(published, `${module}.d.ts`), text)
    write(join(published, `${module}.d.cts`), text.replace(relativeImport, "from '$1.cjs'"))
    for (const [, path = ''] of text.matchAll(relativeImport)) publish(join(dirname(module), path))
  }

  await step({ name: 'declarations', inputs, outputs: [published] }, () => {
    run(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'pkg', '--outDir', emitted])
    rmSync(published, { recursive: true, force: true })
    for (const bundle of bundlesOf(ENTRIES)) {
      publish(bundle.source)
      if (bundle.isClass && isCommonJs(bundle)) write(join(distDir, typesOf(bundle)), declareClass(bundle))
    }
  })
}

export function updateManifest() {
  write(manifestFile, `${JSON.stringify({ ...manifest, ...renderManifestFields() }, null, 2)}\n`)
}
