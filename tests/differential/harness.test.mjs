// The comparison itself, with a second Redis in Minium's place.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startRedis } from '../../scripts/lib/servers.mjs'
import { compare } from './compare.mjs'

test('Redis does not differ from itself', async () => {
  assert.deepEqual(await compare({ seed: 1, commands: 10_000, start: startRedis }), [])
})

test('a difference is found and cut down to the step that shows it', async () => {
  const start = () => startRedis({ config: { 'maxmemory-policy': 'allkeys-lfu' } })
  const [report] = await compare({ seed: 1, commands: 10_000, groups: ['generic'], maxReports: 1, start })
  assert.match(report, /--seed \d+ .*--group generic/)
  assert.match(report, /in reply to OBJECT (FREQ|IDLETIME)/i)
  assert.ok(report.split('\n').length < 10, report)
})

test('data that a restart loses is a difference', async () => {
  const start = () => startRedis()
  const [report] = await compare({ seed: 1, commands: 1, groups: ['string'], reopen: 'log', start })
  assert.match(report, /after reopening from the log/)
})
