// npm test: installs what is missing, builds the package and runs every test.
import { readdirSync, writeFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { run as runTests } from 'node:test'
import { spec } from 'node:test/reporters'
import { installNpmPackages } from './lib/install.mjs'
import { buildPackage, root, run, ScriptError, stage } from './lib/system.mjs'
import { WASM_TARGET } from './lib/target-dir.mjs'
import {
  findChromedriver,
  findChromium,
  findFirefox,
  findRedis,
  findValkey,
  findWebKit,
  rustEnv,
} from './toolchain.mjs'

installNpmPackages()
const env = await rustEnv()
const chromium = await findChromium()
const chromedriver = await findChromedriver()
await findFirefox()
findWebKit()
await findRedis()
await findValkey()

const testFiles = readdirSync(join(root, 'tests'), { recursive: true, encoding: 'utf8' }).sort()

function runWasmTests() {
  const capabilities = join(env.CARGO_TARGET_DIR, 'webdriver.json')
  const options = { binary: chromium.path, args: chromium.args }
  writeFileSync(capabilities, JSON.stringify({ 'goog:chromeOptions': options }))
  run('cargo', ['test', '--locked', '--target', WASM_TARGET, '--test', 'web'], {
    ...env,
    CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: 'wasm-bindgen-test-runner',
    CHROMEDRIVER: chromedriver,
    WASM_BINDGEN_TEST_TIMEOUT: '120',
    WASM_BINDGEN_TEST_WEBDRIVER_JSON: capabilities,
  })
}

/** These mostly wait for a browser's or a runtime's own timers. They go first, so that others fill their waits. */
const SLOWEST = /quota|playground|hibernation|tracker|directory-lock|^(tabs|parts).(chromium|firefox|webkit)/

async function runNodeTests() {
  const files = testFiles
    .filter((file) => /\.test\.[cm]?js$/.test(file))
    .sort((a, b) => Number(SLOWEST.test(b)) - Number(SLOWEST.test(a)))
    .map((file) => join(root, 'tests', file))
  let hasFailed = false
  // `node --test` would sort the files. Most spend much of their time waiting for servers and browsers.
  const tests = runTests({ files, concurrency: availableParallelism() + 2 }).on('test:fail', () => {
    hasFailed = true
  })
  await pipeline(tests, new spec(), process.stdout, { end: false })
  if (hasFailed) throw new ScriptError('Some tests have failed')
}

await stage('Rust tests', () => run('cargo', ['test', '--locked', '--quiet'], env))
await stage('Rust tests in Chromium', runWasmTests)
await stage('Build', () => buildPackage(process.env))
await stage('Node and browser tests', runNodeTests)
