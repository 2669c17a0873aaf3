import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { clientFor, miniumFor, redisFor } from '../network/support.mjs'

const differences = readFileSync(new URL('../../docs/differences.md', import.meta.url), 'utf8')

test("each of Redis's commands is Minium's too, or is named among the differences", async (t) => {
  const listOf = async ({ tcp }) => (await clientFor(t, tcp)).command('LIST')
  const [ours, theirs] = [await listOf(await miniumFor(t)), await listOf(await redisFor(t))]
  const known = new Set(ours.map((name) => name.toLowerCase()))
  const left = theirs.filter((name) => !known.has(name.toLowerCase())).sort()
  const expected = ['links', 'migration', 'slot-stats', 'syncslots'].map((name) => `cluster|${name}`)
  assert.deepEqual(left, [...expected, 'trimslots'])
  for (const name of left) assert.ok(differences.includes(name.toUpperCase().replace('|', ' ')), name)
})
