import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after, test } from 'node:test'

const cache = mkdtempSync(join(tmpdir(), 'minium-cache-'))
after(() => rmSync(cache, { recursive: true }))
process.env.XDG_CACHE_HOME = cache
process.env.PATH = ''
const { cachedBin, installInCache } = await import('../../scripts/lib/install.mjs')
const { findChromedriver, findRedis, rustEnv } = await import('../../scripts/toolchain.mjs')

test('an install counts only once it has finished', () => {
  const bin = installInCache('tool', (prefix) => {
    mkdirSync(join(prefix, 'bin'), { recursive: true })
    assert.equal(cachedBin('tool'), undefined)
  })
  assert.equal(cachedBin('tool'), bin)
})

test('a tool that cannot be installed is named, with what to do', async () => {
  delete process.env.CHROMEDRIVER
  await assert.rejects(rustEnv(), /rustup target add wasm32-unknown-unknown/)
  await assert.rejects(findRedis(), /Install Redis 8\.8/)
  await assert.rejects(findChromedriver(), /apt-get install chromium-driver/)
})

test('the lockfile works with any npm registry', () => {
  const { packages } = JSON.parse(readFileSync(new URL('../../package-lock.json', import.meta.url)))
  assert.deepEqual(
    Object.keys(packages).filter((path) => packages[path].resolved),
    [],
  )
})
