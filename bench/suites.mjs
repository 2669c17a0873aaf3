// A test suite of 50 files in Jest and in Vitest, where each file starts its Redis anew.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from '../scripts/lib/system.mjs'
import { findNpmTools, findRuntime } from '../scripts/toolchain.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const FILES = 50
const TESTS = 10
const RUNNER_ALONE = 'The runner alone'
/** What each contender's files import. */
const PACKAGES = { Minium: 'minium/ioredis', 'ioredis-mock': 'ioredis-mock', [RUNNER_ALONE]: undefined }

export const suiteWorkloads = [
  {
    name: `Suite of ${FILES} files, Jest`,
    command: ['jest', '--runInBand'],
    load: (/** @type {string} */ name) => `const Redis = require('${name}')`,
  },
  {
    name: `Suite of ${FILES} files, Vitest`,
    command: ['vitest', 'run', '--globals', '--maxWorkers=2'],
    load: (/** @type {string} */ name) => `import Redis from '${name}'`,
  },
]

const WITH_REDIS = `const redis = new Redis()
beforeEach(() => redis.flushall())
afterAll(() => redis.quit())
for (let n = 0; n < ${TESTS}; n++) test('a session ' + n, async () => {
  await redis.set('session', 'user ' + n, 'EX', 60)
  await redis.hset('profile', 'name', 'Ada', 'visits', n)
  await redis.lpush('jobs', 'mail', 'report')
  await redis.zadd('scores', n, 'ada')
  expect(await redis.get('session')).toBe('user ' + n)
  expect(await redis.hgetall('profile')).toEqual({ name: 'Ada', visits: String(n) })
  expect(await redis.lrange('jobs', 0, -1)).toEqual(['report', 'mail'])
  expect(await redis.multi().incr('count').del('session').exec()).toEqual([[null, 1], [null, 1]])
})`
const WITHOUT_REDIS = `for (let n = 0; n < ${TESTS}; n++) test('a number ' + n, async () => expect(await n).toBe(n))`

/** @type {(chosen: typeof suiteWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportSuites(chosen, { rounds }) {
  const [tools, node] = [findNpmTools('bench/suite-tools.json'), findRuntime('node')]
  // Below the tools, so that the project finds them and ioredis as it would its own packages.
  const project = mkdtempSync(join(tools, 'project-'))
  const ratio = { title: 'Times as fast', of: 'ioredis-mock', against: ['Minium'] }
  const printRow = startTable(Object.keys(PACKAGES), [ratio], 'Milliseconds')
  try {
    // A copy, since both runners would transform files that lie outside a node_modules.
    for (const path of ['package.json', 'pkg/dist'])
      cpSync(join(root, path), join(project, 'node_modules/minium', path), { recursive: true })
    symlinkSync(join(root, 'node_modules/ws'), join(project, 'node_modules/ws'))
    writeFileSync(join(project, 'package.json'), '{}')
    for (const { name, command, load } of chosen) {
      const measurers = Object.entries(PACKAGES).map(([contender, imported], at) => {
        const folder = join(project, `${command[0]}-${at}`)
        mkdirSync(folder)
        writeFileSync(join(folder, 'package.json'), '{}')
        const source = imported ? `${load(imported)}\n${WITH_REDIS}` : WITHOUT_REDIS
        for (let file = 0; file < FILES; file++) writeFileSync(join(folder, `${file}.test.js`), source)
        const time = async () => {
          const start = performance.now()
          execFileSync(node, [join(tools, 'bin', command[0]), ...command.slice(1)], {
            cwd: folder,
            stdio: 'pipe',
          })
          return performance.now() - start
        }
        return [contender, time]
      })
      printRow(name, await medianRates(Object.fromEntries(measurers), rounds))
    }
  } finally {
    rmSync(project, { recursive: true })
  }
}
