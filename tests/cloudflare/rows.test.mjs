// What Cloudflare bills for storage is rows.
import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { gunzipSync } from 'node:zlib'
import { connect } from 'minium'
import { clientFor } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'
import { PASSWORD, workerFor } from './support.mjs'

async function rowsOfAWake(run, name) {
  await run('reset', name)
  return run('method', name, 'rows')
}

test('a commit writes one row, and a wake reads few', async (t) => {
  const { run } = await workerFor(t)
  await run('method', 'o', 'rows')
  const sizes = Array(10_000).fill(1)
  await run('method', 'o', 'appendEach', 'k', sizes)
  const { written, deleted } = await run('method', 'o', 'rows')
  assert.ok(written >= 10_000 && written + deleted < 10_100, `${written} and ${deleted}`)
  const wake = await rowsOfAWake(run, 'o')
  assert.ok(wake.read < 60, `${wake.read}`)
  assert.equal(wake.written + wake.deleted, 0)
  assert.equal(await run('call', 'o', 'STRLEN', 'k'), 10_000)
})

test('commits of every size come back whole, across wakes and compactions', async (t) => {
  const { run, statistic } = await workerFor(t)
  const expected = createHash('sha1')
  let compactions = 0
  for (let round = 0; round < 8; round++) {
    const sizes = Array.from({ length: 60 }, (_, i) => 1 + Math.floor(1.9 ** (((i + round) * 7.3) % 20)))
    await run(
      'method',
      'o',
      'appendEach',
      'k',
      sizes.map((size) => Math.ceil(size / 2)),
    )
    for (const [index, size] of sizes.entries()) expected.update(`${index % 10}`.repeat(Math.ceil(size / 2)))
    // A wake holds a few rows at a time, and Cloudflare allows a row 2 MB.
    assert.ok((await run('method', 'o', 'largestRow')) < 400 * 1024)
    compactions += await statistic('o', 'aof_rewrites')
    assert.ok((await rowsOfAWake(run, 'o')).read < 200)
    const digest = await run('call', 'o', 'EVAL', "return redis.sha1hex(redis.call('GET', 'k'))", 0)
    assert.equal(digest, expected.copy().digest('hex'))
  }
  assert.ok(compactions > 0)
})

test('reads do not set the alarm again, however far off it is', async (t) => {
  const { run } = await workerFor(t)
  await run('call', 'o', 'SET', 'session', 'v', 'EX', 60 * 86_400)
  await eventually(() => run('method', 'o', 'alarmTime'))
  await run('method', 'o', 'rows')
  // The object sets its alarm from a timer, 200 ms after an event. Together these reads outlast the 2 s after which
  // it would take itself for busy.
  for (let reads = 0; reads < 15; reads++) {
    await run('call', 'o', 'GET', 'session')
    await eventually(async () => (await run('pendingTimers')) === 0)
  }
  assert.equal((await run('method', 'o', 'rows')).written, 0)
})

for (const [password, accepted, refused] of [
  [PASSWORD, 'rotated', PASSWORD],
  ['deployed-since', 'deployed-since', 'rotated'],
]) {
  test(`the rows of the first format open whole, with the password ${password}`, async (t) => {
    const { run, socketOf } = await workerFor(t, { password })
    const fixture = JSON.parse(
      gunzipSync(readFileSync(new URL('../fixtures/object-1.json.gz', import.meta.url))),
    )
    await run('method', 'o', 'replaceRows', fixture)
    const first = await rowsOfAWake(run, 'o')
    assert.ok(first.read > 1000 && first.written + first.deleted < 20, JSON.stringify(first))

    for (const count of ['1000', '1001']) {
      const db = await clientFor(t, socketOf('o'), { password: accepted })
      assert.deepEqual(await db.mget('saved', 'count'), ['in the snapshot', count])
      assert.deepEqual(await db.acl('USERS'), ['default', 'reader'])
      assert.deepEqual(await db.config('GET', 'maxmemory-samples'), ['maxmemory-samples', '9'])
      assert.equal(await db.evalsha(createHash('sha1').update('return 7').digest('hex'), 0), 7)
      await db.incr('count')
      await db.auth('reader', 'secret')
      await assert.rejects(db.get('count'), /NOPERM/)
      await db.close()
      await assert.rejects(connect(socketOf('o'), { password: refused }), /WRONGPASS/)
      assert.ok((await rowsOfAWake(run, 'o')).read < 30)
    }
  })
}
