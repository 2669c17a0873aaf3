import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { root } from '../../scripts/lib/system.mjs'

function check(project) {
  const args = ['node_modules/typescript/bin/tsc', '--project', project]
  const { status, stdout } = spawnSync(process.execPath, args, { cwd: root, encoding: 'utf8' })
  assert.equal(stdout, '')
  assert.equal(status, 0)
}

test('the published types are exact, and need neither DOM nor Node types', () => check('tests/types'))
test('the recipes are typed, given an AbortSignal', () => check('tests/types/tsconfig.recipes.json'))
test("minium/cloudflare's types fit Cloudflare's own", () => check('tests/types/tsconfig.worker.json'))
test('the adapters and mocks fit their libraries', () => check('tests/types/tsconfig.adapters.json'))
