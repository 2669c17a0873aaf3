import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { root } from '../../scripts/lib/system.mjs'
import { readTable } from '../../scripts/table/read.mjs'
import { renderReference } from '../../scripts/table/reference.mjs'

test('docs/commands.md matches the command table', () => {
  const current = readFileSync(join(root, 'docs/commands.md'), 'utf8') === renderReference(readTable())
  assert.ok(current, 'docs/commands.md is out of date: run npm run docs')
})
