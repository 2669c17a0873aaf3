import assert from 'node:assert/strict'
import { test } from 'node:test'
import { DATES, deploy } from '../cloudflare/support.mjs'

for (const date of [DATES[0], DATES.at(-1)]) {
  test(`a collection works in a Durable Object and from a Worker, also after a reset, at ${date}`, async (t) => {
    const worker = await deploy(t, 'tests/collections/worker.mjs', { objects: { STORE: 'Store' }, date })
    const run = async (routine) => {
      const response = await fetch(`${worker.http}/${routine}`)
      assert.ok(response.ok, worker.output())
      return response.json()
    }
    const summary = ({ total, items }) => [total, ...items.map(({ id }) => id)]
    assert.deepEqual(summary(await run('fill')), [1000, 999, 998])
    assert.equal(await run('reset'), true)
    assert.deepEqual(summary(await run('change')), [1000, 5, 999])
  })
}
