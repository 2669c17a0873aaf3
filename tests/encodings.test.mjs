import assert from 'node:assert/strict'
import { test } from 'node:test'
import { openFor } from './support/stores.mjs'

const usedMemory = (sync) => Number(/used_memory:(\d+)/.exec(sync.info('memory'))[1])

test('list-compress-depth shrinks a long list, and it stays small through reads and edits', async (t) => {
  const line = (i) => `a line of a log, much like the others: ${i}`
  const measure = async (depth) => {
    const { sync } = await openFor(t, { config: { 'list-compress-depth': depth } })
    const before = usedMemory(sync)
    for (let i = 0; i < 20_000; i++) sync.rpush('log', line(i))
    for (let i = 0; i < 20_000; i += 100) {
      assert.equal(sync.lindex('log', i), line(i))
      sync.lset('log', i, line(-i))
    }
    assert.equal(sync.lpos('log', line(19_999)), 19_999)
    assert.equal(sync.lrem('log', 0, line(-500)), 1)
    return usedMemory(sync) - before
  }
  assert.ok((await measure(1)) < (await measure(0)) / 3)
})

test('PFSELFTEST passes', async (t) => {
  assert.equal(await (await openFor(t)).pfselftest(), 'OK')
})
