// Compiles the crate into minium.wasm and the JavaScript glue for it.
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { outputOf, root, run, ScriptError } from '../lib/system.mjs'
import { WASM_TARGET } from '../lib/target-dir.mjs'
import { rustEnv } from '../toolchain.mjs'
import { FOLDERS } from './entries.mjs'
import { distDir, step, workDir, write } from './step.mjs'

/** @typedef {import('./entries.mjs').EngineName} EngineName */

const thisScript = join(root, 'scripts/build/engine.mjs')

const CARGO_FEATURES = { minium: [], lite: [] }

/**
 * The files behind the modules that pkg/src/built.d.ts declares.
 * @param {EngineName} engine
 */
export const builtModules = (engine) => ({
  'built:glue': join(workDir, engine, 'glue.js'),
  'built:wasm-gzip-base64': join(workDir, engine, 'wasm-gzip-base64.js'),
})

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
 * It reaches only piccolo (see Cargo.toml), whose interpreter would otherwise make two calls for each sum. Far
 * above this, the interpreter grows past the size for which V8 allocates registers with care.
 */
const INLINE_LUA_ARITHMETIC = '-Cllvm-args=-inlinedefault-threshold=600'

/** When LLVM optimizes for size it moves even small structs with `memory.copy`, which is a call out of wasm. */
const SHORT_COPIES_IN_LINE = ['memcpy', 'memmove', 'memset'].map((name) => `-Cllvm-args=-max-store-${name}=8`)

/**
 * @param {EngineName} engine
 * @param {string} profile
 */
export async function buildEngine(engine, profile) {
  if (profile !== 'release' && profile !== 'quick') {
    throw new ScriptError(`MINIUM_PROFILE must be release or quick, not ${profile}`)
  }
  const bindgenDir = join(workDir, engine, 'bindgen')
  const crate = ['src', 'build.rs', 'Cargo.toml', 'Cargo.lock'].map((path) => join(root, path))
  await step(
    { name: `${engine} engine`, inputs: [...crate, thisScript], outputs: [bindgenDir], setting: profile },
    () => compile(CARGO_FEATURES[engine], profile, bindgenDir),
  )

  const wasmFile = join(distDir, FOLDERS[engine], 'minium.wasm')
  const modules = builtModules(engine)
  const outputs = [wasmFile, ...Object.values(modules)]
  await step({ name: `${engine} wasm`, inputs: [bindgenDir, thisScript], outputs, setting: profile }, () => {
    write(wasmFile, readFileSync(join(bindgenDir, 'minium_bg.wasm')))
    if (profile === 'release') optimize(wasmFile)
    write(modules['built:glue'], wrapInFactory(readFileSync(join(bindgenDir, 'minium_bg.js'), 'utf8')))
    const gzipped = gzipSync(readFileSync(wasmFile), { level: profile === 'release' ? 9 : 1 })
    write(modules['built:wasm-gzip-base64'], `export default '${gzipped.toString('base64')}'\n`)
  })
}

/**
 * @param {string[]} features Cargo's arguments
 * @param {string} profile
 * @param {string} bindgenDir
 */
async function compile(features, profile, bindgenDir) {
  const env = await rustEnv()
  // Panic messages name their source files, which must not reveal the machine that built them.
  const remaps = [
    `${root}=minium`,
    `${env.CARGO_TARGET_DIR}=target`,
    `${outputOf('rustc', ['--print', 'sysroot'], env)}=rust`,
    ...registrySources(env).map((path) => `${path}=crates`),
  ]
  const flags = ['-Ctarget-feature=+simd128', ...remaps.map((remap) => `--remap-path-prefix=${remap}`)]
  if (profile === 'release') flags.push(INLINE_LUA_ARITHMETIC, ...SHORT_COPIES_IN_LINE)
  // Cargo leaves out link-time optimization if it also has to make the rlib.
  const cdylib = ['rustc', '--lib', '--crate-type', 'cdylib', '--locked']
  run('cargo', [...cdylib, ...features, '--target', WASM_TARGET, '--profile', profile], {
    ...env,
    CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f'),
  })

  const compiled = join(env.CARGO_TARGET_DIR, WASM_TARGET, profile, 'minium.wasm')
  run('wasm-bindgen', [compiled, '--target', 'bundler', '--no-typescript', '--out-dir', bindgenDir], env)
}

/**
 * The folders that hold the sources of dependencies.
 * @param {NodeJS.ProcessEnv} env
 * @returns {string[]}
 */
function registrySources(env) {
  run('cargo', ['fetch', '--locked', '--quiet', '--target', WASM_TARGET], env)
  const sources = join(env.CARGO_HOME || join(homedir(), '.cargo'), 'registry/src')
  return existsSync(sources) ? readdirSync(sources).map((registry) => join(sources, registry)) : []
}

/** @param {string} file */
function optimize(file) {
  const wasmOpt = join(root, 'node_modules/binaryen/bin/wasm-opt')
  const features = WASM_FEATURES.map((feature) => `--enable-${feature}`)
  // Merged with its caller, Lua's interpreter loop gets so poor a share of V8's registers that it is four times slower.
  const passes = ['--no-inline=*run_vm*', '-O3']
  // In order of name, like functions lie within gzip's window of each other.
  passes.push('--reorder-functions-by-name', '--strip-debug', '--strip-producers')
  run(process.execPath, [wasmOpt, ...passes, ...features, file, '-o', file])
}

/**
 * wasm-bindgen's glue keeps its instance in module variables. Inside a function, each store has its own.
 * @param {string} glue
 * @returns {string}
 */
function wrapInFactory(glue) {
  const exported = /^export (?=(?:function|class|const) (\w+))/gm
  const names = [...glue.matchAll(exported)].map(([, name]) => name)
  return `export function createGlue() {
// In Node the global is a getter, which costs as much as reading the clock.
const { performance } = globalThis
${glue.replace(exported, '')}
const glue = { ${names.join(', ')} }
return {
  imports: { './minium_bg.js': glue },
  attach(exports) {
    __wbg_set_wasm(exports)
    exports.__wbindgen_start()
    return glue
  },
}
}
`
}
