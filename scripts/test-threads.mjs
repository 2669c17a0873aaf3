// npm run test:threads: runs the tests of servers with io-threads, and those of tabs with `worker: true`.
import { installNpmPackages } from './lib/install.mjs'
import { buildPackage, run, stage } from './lib/system.mjs'
import { findRuntime } from './toolchain.mjs'

const SERVERS = [
  ...['threads', 'safety', 'connect', 'chromium'].map((name) => `tests/network/${name}.test.mjs`),
  'tests/rest/upstash.test.mjs',
  'tests/serve.test.mjs',
  'tests/access/tokens.test.mjs',
  'tests/e2e/clients.test.mjs',
  'tests/e2e/redis-tools.test.mjs',
]
const TABS = ['chromium', 'firefox', 'webkit'].map((name) => `tests/tabs/${name}.test.mjs`)

/** @type {(node: string, files: string[], env: NodeJS.ProcessEnv) => void} */
const runTests = (node, files, env) =>
  run(node, ['--test', '--test-reporter=spec', '--test-concurrency=2', ...files], { ...process.env, ...env })

installNpmPackages()
await stage('Build', () => buildPackage(process.env))
await stage('One I/O thread', () => runTests(process.execPath, SERVERS, { IO_THREADS: '2' }))
await stage('Three I/O threads, in Node 24', () =>
  runTests(findRuntime('node'), SERVERS, { IO_THREADS: '4' }),
)
await stage('Leaders in workers', () => runTests(process.execPath, TABS, { IN_WORKER: '1' }))
