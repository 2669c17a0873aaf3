// Finds the tools that the build and the tests need, and installs those that are missing.
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { cachedBin, installFromApt, installFromCondaForge, installInCache } from './lib/install.mjs'
import { cacheDir, isRoot, outputOf, root, run, ScriptError, which, withPath } from './lib/system.mjs'
import { claimTargetDir, WASM_TARGET } from './lib/target-dir.mjs'

/** Installed where the machine's own Rust will not do. conda-forge has its wasm32 library. */
const RUST_VERSION = '1.96.0'
const VALKEY_VERSION = '9.1.0'
const REDIS_SERIES = '8.8'
const REDIS_VERSION = `${REDIS_SERIES}.0`

/**
 * @param {string} file
 * @param {RegExp} pattern
 */
function versionIn(file, pattern) {
  const version = pattern.exec(readFileSync(join(root, file), 'utf8'))?.[1]
  if (!version) throw new ScriptError(`${file} has no line like ${pattern}`)
  return version
}

/** @param {string} oldest */
function hasRust(oldest) {
  const version = outputOf('rustc', ['--version'])?.split(' ')[1]
  return version !== undefined && version.localeCompare(oldest, 'en', { numeric: true }) >= 0
}

function hasWasmTarget() {
  return existsSync(outputOf('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET]) ?? '')
}

/** @returns {NodeJS.ProcessEnv} */
function withCargo() {
  const oldest = versionIn('Cargo.toml', /^rust-version = "(.+)"/m)
  const name = `rust-${RUST_VERSION}`
  if (hasRust(oldest)) {
    if (!hasWasmTarget() && !cachedBin(name)) outputOf('rustup', ['target', 'add', WASM_TARGET])
    if (hasWasmTarget()) return process.env
  }
  const bin =
    cachedBin(name) ??
    installFromCondaForge(
      name,
      [`rust=${RUST_VERSION}`, `rust-std-${WASM_TARGET}=${RUST_VERSION}`],
      `Install Rust ${oldest} or newer with rustup, then run: rustup target add ${WASM_TARGET}`,
    )
  return withPath(bin, process.env)
}

/**
 * Build scripts and native tests are linked by the machine's C compiler, whatever conda-forge's Rust
 * would choose.
 * @param {NodeJS.ProcessEnv} env
 * @returns {NodeJS.ProcessEnv}
 */
function withLinker(env) {
  const findLinker = () => ['gcc', 'cc'].find((program) => which(program))
  if (!findLinker()) installFromApt(['gcc', 'libc6-dev'], 'Install a C compiler: Rust links with it.')
  const host = outputOf('rustc', ['--print', 'host-tuple'], env) ?? ''
  return { [`CARGO_TARGET_${host.toUpperCase().replaceAll('-', '_')}_LINKER`]: findLinker(), ...env }
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @returns {NodeJS.ProcessEnv}
 */
function withWasmBindgen(env) {
  const version = versionIn('Cargo.lock', /^name = "wasm-bindgen"\r?\nversion = "(.+)"/m)
  if (outputOf('wasm-bindgen', ['--version'], env) === `wasm-bindgen ${version}`) return env
  const name = `wasm-bindgen-${version}`
  const install = ['install', 'wasm-bindgen-cli', '--locked', '--version', version, '--root']
  return withPath(cachedBin(name) ?? installInCache(name, (dir) => run('cargo', [...install, dir], env)), env)
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @returns {NodeJS.ProcessEnv}
 */
export function withCargoFuzz(env) {
  if (outputOf('cargo', ['fuzz', '--version'], env)) return env
  const install = ['install', 'cargo-fuzz', '--locked', '--debug', '--root']
  const bin =
    cachedBin('cargo-fuzz') ?? installInCache('cargo-fuzz', (dir) => run('cargo', [...install, dir], env))
  return withPath(bin, env)
}

/**
 * An environment whose PATH has a cargo with the wasm32 target, and wasm-bindgen at the version in
 * Cargo.lock. Its CARGO_TARGET_DIR is always set.
 * @returns {Promise<NodeJS.ProcessEnv & {CARGO_TARGET_DIR: string}>}
 */
export async function rustEnv() {
  const env = withWasmBindgen(withLinker(withCargo()))
  return { ...env, CARGO_TARGET_DIR: env.CARGO_TARGET_DIR || claimTargetDir(env) }
}

/** @returns {Promise<{server: string, cli: string, benchmark: string}>} the reference Redis's programs */
export async function findRedis() {
  const onPath = which('redis-server')
  const name = `redis-${REDIS_VERSION}`
  const bin =
    onPath && outputOf(onPath, ['--version'])?.includes(`v=${REDIS_SERIES}.`)
      ? dirname(onPath)
      : (cachedBin(name) ??
        installFromCondaForge(
          name,
          [`redis-server=${REDIS_VERSION}`],
          `Install Redis ${REDIS_SERIES}, with redis-server, redis-cli and redis-benchmark on PATH.`,
        ))
  return {
    server: join(bin, 'redis-server'),
    cli: join(bin, 'redis-cli'),
    benchmark: join(bin, 'redis-benchmark'),
  }
}

/** @returns {Promise<string>} the path of valkey-server */
export async function findValkey() {
  const onPath = which('valkey-server')
  if (onPath && outputOf(onPath, ['--version'])?.includes('v=9.')) return onPath
  const name = `valkey-${VALKEY_VERSION}`
  const byHand = 'Install Valkey 9, with valkey-server on PATH.'
  return join(
    cachedBin(name) ?? installFromCondaForge(name, [`valkey-server=${VALKEY_VERSION}`], byHand),
    'valkey-server',
  )
}

/** conda-forge's package for each other JavaScript runtime that the package is tested in. */
const RUNTIMES = { node: 'nodejs=24', deno: 'deno=2.8.0', bun: 'bun=1.3.11' }

/**
 * @param {keyof typeof RUNTIMES} program
 * @returns {string} its path
 */
export function findRuntime(program) {
  const wanted = RUNTIMES[program]
  const name = wanted.replace('=', '-')
  const byHand = `Install ${wanted} so that it is ${join(cacheDir, name, 'bin', program)}.`
  return join(cachedBin(name) ?? installFromCondaForge(name, [wanted], byHand), program)
}

/** @returns {string} a folder that has in its `node_modules` the packages which a file of the checkout lists */
export function findNpmTools(list = 'tests/toolchains/tools.json') {
  const manifest = readFileSync(join(root, list))
  const name = `npm-tools-${createHash('sha256').update(manifest).digest('hex').slice(0, 12)}`
  /** @param {string} dir */
  const install = (dir) => {
    mkdirSync(dir)
    writeFileSync(join(dir, 'package.json'), manifest)
    run('npm', ['install', '--prefix', dir, '--ignore-scripts', '--no-audit', '--loglevel=error'])
    // Packages may have no programs, and the cache knows an installation by this folder.
    mkdirSync(join(dir, 'node_modules/.bin'), { recursive: true })
    symlinkSync('node_modules/.bin', join(dir, 'bin'))
  }
  return dirname(cachedBin(name) ?? installInCache(name, install))
}

/**
 * @param {string} setting the environment variable that names the program
 * @param {string[]} programs its usual names
 * @param {string} debianPackage
 */
function findBrowserProgram(setting, programs, debianPackage) {
  const find = () => process.env[setting] || programs.map((program) => which(program)).find(Boolean)
  const byHand = `Install ${programs[0]} and put it on PATH, or set ${setting} to its path.`
  if (!find()) installFromApt([debianPackage], byHand)
  const path = find()
  if (!path) throw new ScriptError(byHand)
  return path
}

/** @returns {Promise<{path: string, args: string[]}>} Chromium, and flags that keep it off the network */
export async function findChromium() {
  return {
    path: findBrowserProgram('CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome'], 'chromium'),
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-gpu',
      '--disable-quic',
      '--disable-sync',
      '--no-first-run',
      // Chromium refuses to start as root with its sandbox on.
      ...(isRoot ? ['--no-sandbox'] : []),
    ],
  }
}

/** @returns {Promise<string>} */
export async function findChromedriver() {
  return findBrowserProgram('CHROMEDRIVER', ['chromedriver'], 'chromium-driver')
}

/** @returns {{driver: string, xvfb: string}} WebKitGTK's WebDriver server, and the display that its browser needs */
export function findWebKit() {
  return {
    driver: findBrowserProgram('WEBKITDRIVER', ['WebKitWebDriver'], 'webkit2gtk-driver'),
    xvfb: findBrowserProgram('XVFB', ['Xvfb'], 'xvfb'),
  }
}

/** @returns {Promise<string>} */
export async function findFirefox() {
  return findBrowserProgram('FIREFOX', ['firefox', 'firefox-esr'], 'firefox-esr')
}
