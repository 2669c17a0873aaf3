import assert from 'node:assert/strict'
import { test } from 'node:test'
import { compare } from './compare.mjs'

test('generated programs give the results that they give on Redis', async () => {
  const programs = 1500
  const { reports, complete } = await compare({ seed: 1, programs })
  assert.deepEqual(reports, [])
  assert.ok(complete > 0.8 * programs, `only ${complete} programs ran to their end`)
})
