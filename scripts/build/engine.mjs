// Compiles the crate into one wasm module and the JavaScript glue for it.
import { copyFileSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { outputOf, root, run, ScriptError } from '../lib/system.mjs'
import { WASM_TARGET } from '../lib/target-dir.mjs'
import { rustEnv } from '../toolchain.mjs'
import { step, workDir, write } from './step.mjs'

const thisScript = join(root, 'scripts/build/engine.mjs')

export const compiledDir = join(workDir, 'compiled')
/** The linker's module, and what wasm-bindgen has made of it. */
export const COMPILED = {
  linked: join(compiledDir, 'linked.wasm'),
  bound: join(compiledDir, 'minium_bg.wasm'),
}
export const glueFile = join(compiledDir, 'glue.js')

/**
 * It reaches only piccolo (see Cargo.toml), whose interpreter would otherwise make two calls for each sum. Far
 * above this, the interpreter grows past the size for which V8 allocates registers with care.
 */
const INLINE_LUA_ARITHMETIC = '-Cllvm-args=-inlinedefault-threshold=600'

/** When LLVM optimizes for size it moves even small structs with `memory.copy`, which is a call out of wasm. */
const SHORT_COPIES_IN_LINE = ['memcpy', 'memmove', 'memset'].map((name) => `-Cllvm-args=-max-store-${name}=8`)

/** @param {string} profile */
export async function buildEngine(profile) {
  if (profile !== 'release' && profile !== 'quick') {
    throw new ScriptError(`MINIUM_PROFILE must be release or quick, not ${profile}`)
  }
  const crate = ['src', 'build.rs', 'Cargo.toml', 'Cargo.lock'].map((path) => join(root, path))
  await step(
    { name: 'engine', inputs: [...crate, thisScript], outputs: [compiledDir], setting: profile },
    () => compile(profile),
  )
}

/** @param {string} profile */
async function compile(profile) {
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
  // scripts/split needs the relocations, and the same names before and after wasm-bindgen.
  run('cargo', [...cdylib, '--target', WASM_TARGET, '--profile', profile, '--', '-Clink-arg=--emit-relocs'], {
    ...env,
    CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f'),
  })

  const linked = join(env.CARGO_TARGET_DIR, WASM_TARGET, profile, 'minium.wasm')
  const options = ['--target', 'bundler', '--no-typescript', '--no-demangle', '--out-dir', compiledDir]
  run('wasm-bindgen', [linked, ...options], env)
  copyFileSync(linked, COMPILED.linked)
  write(glueFile, wrapInFactory(readFileSync(join(compiledDir, 'minium_bg.js'), 'utf8')))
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

/**
 * wasm-bindgen's glue keeps its instance in module variables. Inside a function, each store has its own.
 * @param {string} glue
 * @returns {string}
 */
function wrapInFactory(glue) {
  const exported = /^export (?=(?:function|class|const) (\w+))/gm
  const names = [...glue.matchAll(exported)]
    .map(([, name]) => name)
    .filter((name) => !name.startsWith('part_'))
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
