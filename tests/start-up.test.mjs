// Jest loads the package anew for each test file. Those copies must share the compiled engine, and nothing else.
import assert from 'node:assert/strict'
import { cpSync, symlinkSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { test } from 'node:test'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { root } from '../scripts/lib/system.mjs'

test('a process compiles the engine once, and again when its file has changed', async (t) => {
  const folder = scratchDir()
  const install = (file) => cpSync(join(root, 'pkg/dist', file), join(folder, file))
  for (const file of ['node.cjs', 'minium.wasm']) install(file)
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'))
  const load = createRequire(join(folder, 'main.cjs'))
  const compile = t.mock.method(WebAssembly, 'compile')
  async function compilationsAfterLoading() {
    delete load.cache[load.resolve('./node.cjs')]
    const db = await load('./node.cjs').open()
    assert.equal(await db.incr('n'), 1)
    await db.close()
    return compile.mock.callCount()
  }

  assert.equal(await compilationsAfterLoading(), 1)
  assert.equal(await compilationsAfterLoading(), 1)
  install('minium.wasm')
  assert.equal(await compilationsAfterLoading(), 2)
})
