import assert from 'node:assert/strict'
import { test } from 'node:test'
import * as full from 'minium'
import * as lite from 'minium/lite'
import { scratchDir } from '../scripts/lib/servers.mjs'

const LIBRARY = "#!lua name=greetings\nredis.register_function('hello', function() return 'hello' end)"

test('it has the same exports', () => {
  assert.deepEqual(Object.keys(lite), Object.keys(full))
})

test('a command that it lacks names the entry that has it', async () => {
  const source = await full.open()
  await source.function('LOAD', LIBRARY)
  const digest = '0'.repeat(40)
  const db = await lite.open()
  for (const command of [
    ['EVAL', 'return 1', 0],
    ['EVAL_RO', 'return 1', 0],
    ['EVALSHA', digest, 0],
    ['EVALSHA_RO', digest, 0],
    ['FCALL', 'hello', 0],
    ['FCALL_RO', 'hello', 0],
    ['CLUSTER', 'INFO'],
    ['SENTINEL', 'MASTERS'],
    ['SCRIPT', 'LOAD', 'return 1'],
    ['FUNCTION', 'LOAD', LIBRARY],
    ['FUNCTION', 'RESTORE', await source.functionBuffer('DUMP')],
  ]) {
    await assert.rejects(db.call(...command), {
      name: 'ReplyError',
      message: /^ERR this build has no \w+: it is in 'minium', not 'minium\/lite'$/,
    })
  }
  await Promise.all([source.close(), db.close()])
})

for (const place of ['log', 'snapshot']) {
  test(`it rewrites a ${place} of the full engine, and loses neither keys nor functions`, async () => {
    const dir = scratchDir()
    const first = await full.open({ dir })
    await first.function('LOAD', LIBRARY)
    await first.eval("redis.call('hset', 'user', 'name', 'Ada') redis.call('expire', 'user', 1000)", 0)
    await first.xadd('events', '1-1', 'kind', 'login')
    if (place === 'snapshot') await first.save()
    const deadline = await first.pexpiretime('user')
    await first.close()

    const second = await lite.open({ dir })
    assert.deepEqual(await second.hgetall('user'), { name: 'Ada' })
    await second.set('from', 'lite')
    await second.save()
    const copy = await second.clone()
    const exported = await copy.export()
    await Promise.all([copy.close(), second.close()])

    const imported = await full.open()
    await imported.import(exported)
    for (const db of [await full.open({ dir }), imported]) {
      assert.equal(await db.fcall('hello', 0), 'hello')
      assert.equal(await db.pexpiretime('user'), deadline)
      assert.deepEqual(await db.xrange('events', '-', '+'), [['1-1', ['kind', 'login']]])
      assert.equal(await db.get('from'), 'lite')
      await db.close()
    }
  })
}
