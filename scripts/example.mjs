// npm run example [-- --on redis|workerd]: builds the package, and starts examples/issue-tracker on it.
import { spawn } from 'node:child_process'
import { mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { buildPackage, root, ScriptError } from './lib/system.mjs'

const { values } = parseArgs({ options: { on: { type: 'string', default: 'node' } } })
const folder = join(root, 'examples/issue-tracker')

/** @type {(name: string) => string} */
function dataFor(name) {
  const dir = join(folder, 'data', name)
  mkdirSync(dir, { recursive: true })
  return dir
}

/**
 * Each starts what the example needs, and gives the flags that lead to it.
 * @type {Record<string, () => Promise<string[]>>}
 */
const SERVERS = {
  node: async () => ['--dir', dataFor('node')],
  async redis() {
    const { HOST, startRedis } = await import('./lib/servers.mjs')
    // By default Redis makes a new replica wait five seconds.
    const config = { 'repl-diskless-sync-delay': '0' }
    return [
      '--redis',
      `redis://${HOST}:${(await startRedis({ dir: dataFor('redis'), config })).port}`,
      '--port',
      '5182',
    ]
  },
  async workerd() {
    const { startWorker } = await import('./lib/workerd.mjs')
    const options = { objects: { TRACKER: 'Tracker' }, dir: dataFor('workerd') }
    return ['--worker', (await startWorker(join(folder, 'server/worker.js'), options)).ws, '--port', '5183']
  },
}
if (!Object.hasOwn(SERVERS, values.on))
  throw new ScriptError(`--on takes one of: ${Object.keys(SERVERS).join(', ')}`)

buildPackage()
// React and Vite are found in the checkout's own node_modules.
const link = join(folder, 'node_modules/minium')
mkdirSync(join(folder, 'node_modules'), { recursive: true })
rmSync(link, { recursive: true, force: true })
symlinkSync(root, link)

const flags = await SERVERS[values.on]()
spawn(process.execPath, ['start.js', ...flags], { cwd: folder, stdio: 'inherit' }).on('exit', (code) =>
  process.exit(code ?? 1),
)
