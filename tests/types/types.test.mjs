import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { root } from '../../scripts/lib/system.mjs'

test('the published types are exact, and need neither DOM nor Node types', () => {
  const args = ['node_modules/typescript/bin/tsc', '--project', 'tests/types']
  const { status, stdout } = spawnSync(process.execPath, args, { cwd: root, encoding: 'utf8' })
  assert.equal(stdout, '')
  assert.equal(status, 0)
})
