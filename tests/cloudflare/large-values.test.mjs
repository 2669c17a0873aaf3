// One large value in a Durable Object, whose isolate has 128 MB.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { workerFor } from './support.mjs'

const ELEMENT = 'x'.repeat(1000)
const megabyte = Array(1000).fill(ELEMENT)

test('a list of 40 MB is saved and loaded in little more than its own memory', async (t) => {
  const { run } = await workerFor(t)
  const assertSmall = async () => {
    const info = await run('call', 'list', 'INFO', 'memory')
    const [reserved, used] = ['used_memory_rss', 'used_memory'].map((name) =>
      Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(info)[1]),
    )
    assert.ok(used > 40e6 && reserved < 1.35 * used, `${reserved} bytes for ${used}`)
  }
  for (let i = 0; i < 40; i++) await run('call', 'list', 'RPUSH', 'k', megabyte)
  assert.equal(await run('call', 'list', 'SAVE'), 'OK')
  await assertSmall()
  await run('reset', 'list')
  assert.equal(await run('call', 'list', 'LLEN', 'k'), 40_000)
  await assertSmall()
})

test('a key of over 10 MB moves to a new shard', async (t) => {
  const { run } = await workerFor(t)
  // Its slot is among the last, which a new shard takes first.
  const key = 'foo'
  for (let i = 0; i < 14; i++) await run('sharded', 'rpush', key, megabyte)
  await run('sharded', 'addShard', 'e')
  assert.deepEqual(
    [await run('call', 'shard-e', 'LLEN', key), await run('sharded', 'lindex', key, -1)],
    [14_000, ELEMENT],
  )
})
