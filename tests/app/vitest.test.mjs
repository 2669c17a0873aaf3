// minium/vitest from the packed tarball, and the files of docs/guides/testing.md, in Vitest itself.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { cpSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { samplesOf } from '../docs/samples.mjs'
import { installedWith } from '../support/project.mjs'
import { startTripwire } from '../support/tripwire.mjs'

const { folder } = await installedWith('vitest', 'happy-dom', 'bullmq', 'ioredis', 'ioredis6', 'redis')
writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }')
cpSync(new URL('specs', import.meta.url), folder, { recursive: true })

/** Runs Node in the project, with a URL that it must not dial. `prepare` gets that URL's port. */
async function run(args, prepare = () => {}) {
  const { url, port, close } = await startTripwire()
  prepare(port)
  const env = { PATH: process.env.PATH, REDIS_URL: url }
  const result = await promisify(execFile)(process.execPath, args, { cwd: folder, env }).catch(
    (error) => error,
  )
  assert.equal(await close(), 0, 'a client dialled the port')
  return result
}

function writeGuide(port) {
  for (const { code, name } of samplesOf('docs/guides/testing.md')) {
    const [, file] = /^\/\/ (\S+\.js)\n/.exec(code) ?? assert.fail(`${name} does not name its file`)
    writeFileSync(join(folder, file), code.replace('port: 6379', `port: ${port}`))
  }
}

const VITEST = ['node_modules/vitest/vitest.mjs', 'run', '--maxWorkers=1', '--testTimeout=60000']

async function passedIn(...args) {
  const { stdout, stderr, code } = await run([...VITEST, '--reporter=json', ...args], writeGuide)
  assert.equal(code, undefined, stdout + stderr)
  return JSON.parse(stdout).numPassedTests
}

test("the guide's tests pass", async () => assert.equal(await passedIn('.test.js'), 6))

for (const options of [['--pool=forks'], ['--pool=threads', '--no-isolate'], ['--environment=happy-dom']]) {
  test(`every copy of a client reaches the store, with ${options.join(' ')}`, async () => {
    assert.equal(await passedIn(...options, '.spec.js'), 5)
  })
}

test('a pool that it cannot cover stops the run', async () => {
  const { code, stderr } = await run([...VITEST, '--pool=vmThreads', 'clients.spec.js'], writeGuide)
  assert.equal(code, 1)
  assert.match(stderr, /use the pool 'forks' or 'threads'/)
})

test('it needs no Vitest, and covers a client that was loaded before it', async () => {
  const program = `import Redis from 'ioredis'
    await import('minium/vitest')
    console.log(await new Redis(process.env.REDIS_URL).incr('n'))`
  assert.equal((await run(['--input-type=module', '--eval', program])).stdout, '1\n')
})
