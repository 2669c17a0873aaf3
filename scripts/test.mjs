// npm test: installs what is missing, builds the package and runs every test.
import { readdirSync, writeFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { installNpmPackages } from './lib/install.mjs'
import { buildPackage, root, run, stage } from './lib/system.mjs'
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

function runNodeTests() {
  const files = testFiles.filter((file) => /\.test\.[cm]?js$/.test(file)).map((file) => join('tests', file))
  // Most files spend much of their time waiting for servers and browsers.
  const concurrency = `--test-concurrency=${availableParallelism() + 1}`
  run(process.execPath, ['--test', '--test-reporter=spec', concurrency, ...files])
}

await stage('Rust tests', () => run('cargo', ['test', '--locked', '--quiet'], env))
await stage('Rust tests in Chromium', runWasmTests)
await stage('Build', () => buildPackage(process.env))
await stage('Node and browser tests', runNodeTests)
