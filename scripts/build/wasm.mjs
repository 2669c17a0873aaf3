// Cuts the compiled engine into the wasm files of pkg/dist, and writes the modules through which bundles find them.
import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import { mkdirSync, readFileSync, rmSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { gzipSync } from 'node:zlib'
import { root, run } from '../lib/system.mjs'
import { readParts } from '../table/parts.mjs'
import { rustEnv } from '../toolchain.mjs'
import { COMPILED, compiledDir, glueFile } from './engine.mjs'
import { FOLDERS } from './entries.mjs'
import { distDir, step, workDir, write } from './step.mjs'

/** @typedef {import('./entries.mjs').EngineName} EngineName */

const ENGINES = /** @type {EngineName[]} */ (Object.keys(FOLDERS))
const splitter = join(root, 'scripts/split')
const splitDir = join(workDir, 'split')
const modulesDir = join(workDir, 'wasm-modules')
export const partsDir = join(distDir, 'parts')
/** In a bundle this stands for the way to `partsDir`, which depends on the file that the code ends up in. */
export const PARTS_PLACEHOLDER = 'parts-folder:'

/** SIMD, and what rustc uses by default. wasm-opt must accept these, and must not introduce others. */
const WASM_FEATURES = [
  'bulk-memory',
  'multivalue',
  'mutable-globals',
  'nontrapping-float-to-int',
  'reference-types',
  'sign-ext',
  'simd',
]

/**
 * The files behind the modules that pkg/src/built.d.ts declares.
 * @param {EngineName} engine
 */
export const builtModules = (engine) => ({
  'built:glue': glueFile,
  'built:wasm-gzip-base64': join(modulesDir, `${engine}.js`),
  'built:part-files': join(modulesDir, `${engine}-files.js`),
  'built:part-scripts': join(modulesDir, `${engine}-scripts.js`),
})

/** @type {(engine: EngineName) => string[]} */
const partsOf = (engine) => readParts().flatMap(({ name, lite }) => (lite || engine !== 'lite' ? [name] : []))

/** @param {string} profile */
export async function buildWasm(profile) {
  const wholes = ENGINES.map((engine) => [engine, join(distDir, FOLDERS[engine], 'minium.wasm')])
  const pieces = ['core', ...partsOf('minium')].map((name) => [name, join(partsDir, `${name}.wasm`)])
  const inputs = [compiledDir, join(splitter, 'src'), join(root, 'scripts/build/wasm.mjs')]
  const outputs = [partsDir, modulesDir, ...wholes.map(([, file]) => file)]
  await step({ name: 'wasm files', inputs, outputs, setting: profile }, async () => {
    await split(profile)
    rmSync(partsDir, { recursive: true, force: true })
    const queue = [...wholes, ...pieces]
    const work = async () => {
      for (let next = queue.shift(); next; next = queue.shift()) await finish(next[0], next[1], profile)
    }
    await Promise.all(Array.from({ length: availableParallelism() }, work))
    for (const engine of ENGINES) writeLists(engine)
  })
}

/** @param {string} profile */
async function split(profile) {
  const plan = {
    ...COMPILED,
    folder: splitDir,
    build: createHash('sha256').update(readFileSync(COMPILED.bound)).digest('hex').slice(0, 12),
    explainsPanics: profile !== 'release',
    parts: readParts(),
    wholes: Object.fromEntries(ENGINES.map((engine) => [engine, partsOf(engine)])),
  }
  mkdirSync(splitDir, { recursive: true })
  const manifest = ['--manifest-path', join(splitter, 'Cargo.toml')]
  run('cargo', ['run', '--locked', '--quiet', ...manifest, '--', JSON.stringify(plan)], await rustEnv())
}

/** @type {(name: string, file: string, profile: string) => Promise<void>} */
async function finish(name, file, profile) {
  const source = join(splitDir, `${name}.wasm`)
  const bytes = padded(readFileSync(profile === 'release' ? await optimize(source) : source))
  write(file, bytes)
  const gzipped = gzipSync(bytes, { level: profile === 'release' ? 9 : 1 })
  write(join(modulesDir, `${name}.js`), `export default '${gzipped.toString('base64')}'\n`)
}

/**
 * Vite makes a data: URL of a file under 4096 bytes, which a Content Security Policy would refuse to fetch.
 * @param {Buffer} module
 */
function padded(module) {
  const customSectionOf4096Bytes = Buffer.concat([Buffer.of(0, 0x80, 0x20), Buffer.alloc(4096)])
  return module.length < 4096 ? Buffer.concat([module, customSectionOf4096Bytes]) : module
}

/** @param {string} file */
async function optimize(file) {
  const wasmOpt = join(root, 'node_modules/binaryen/bin/wasm-opt')
  const features = WASM_FEATURES.map((feature) => `--enable-${feature}`)
  // Merged with its caller, Lua's interpreter loop gets so poor a share of V8's registers that it is four times slower.
  const passes = ['--no-inline=*run_vm*', '-O3', '--strip-debug', '--strip-producers']
  // The first kilobyte is the far end of the stack, so an address and its offset never wrap round into memory that is used.
  passes.unshift('--low-memory-unused')
  const optimized = file.replace(/\.wasm$/, '.optimized.wasm')
  await promisify(execFile)(process.execPath, [wasmOpt, ...passes, ...features, file, '-o', optimized])
  return optimized
}

/**
 * Bundlers follow only URLs and imports that are written out.
 * @param {EngineName} engine
 */
function writeLists(engine) {
  const modules = builtModules(engine)
  const parts = partsOf(engine)
  const urls = ['core', ...parts].map(
    (name) => `'${name}': () => new URL('${PARTS_PLACEHOLDER}/${name}.wasm', import.meta.url)`,
  )
  write(
    modules['built:part-files'],
    `export const parts = ${JSON.stringify(parts)}\nexport const urlOf = { ${urls.join(', ')} }\n`,
  )
  const imports = parts.map((name) => `'${name}': () => import('./${name}.js')`)
  write(
    modules['built:part-scripts'],
    `import core from './core.js'
export const scriptOf = { core: async () => ({ default: core }), ${imports.join(', ')} }\n`,
  )
}
