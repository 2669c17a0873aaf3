// What must work in a project that has installed the package, however it did.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { startMinium } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { outputIn } from '../support/project.mjs'
import { RespClient } from '../support/resp.mjs'

export function testInstalledPackage(project) {
  const node = (...args) => outputIn(project, process.execPath, ...args)

  test('import and require open the same stored data', () => {
    const visit = `open({ dir: 'data' }).then(async (db) => {
      console.log(String(await db.incr('visits')))
      await db.close()
    })`
    assert.equal(node('--input-type=module', '--eval', `import { open } from 'minium'; ${visit}`), '1')
    assert.equal(node('--input-type=commonjs', '--eval', `const { open } = require('minium'); ${visit}`), '2')
  })

  test('the minium command runs and serves', async (t) => {
    const bin = join(project, 'node_modules/.bin/minium')
    const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
    assert.equal(outputIn(project, bin, '--version'), version)

    const server = await startMinium({ bin, config: { 'http-port': '0' } })
    t.after(() => server.kill())
    const client = await RespClient.connect(server.port)
    assert.equal((await client.call('ECHO', 'hello')).text, 'hello')
    assert.match(await (await fetch(server.url.replace('ws', 'http'))).text(), /Minium playground/)
  })
}
