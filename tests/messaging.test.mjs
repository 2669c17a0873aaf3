// Transactions, blocking calls and subscriptions, through the JavaScript API.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { ReplyError, StoreClosedError } from 'minium'
import { eventually, openFor, STORE_KINDS } from './support/stores.mjs'

for (const [kind, location] of STORE_KINDS) {
  describe(`a store ${kind}`, () => {
    test('runs a transaction, with each result in its own shape', async (t) => {
      const db = await openFor(t, location())
      const outcomes = await db.multi().hset('h', { a: 1 }).incr('h').hgetall('h').hgetBuffer('h', 'a').exec()
      assert.deepEqual(outcomes.toSpliced(1, 1), [
        [null, 1],
        [null, { a: '1' }],
        [null, Uint8Array.of(49)],
      ])
      assert.ok(outcomes[1][0] instanceof ReplyError)
    })

    test('runs nothing of a transaction that has a malformed command', async (t) => {
      const db = await openFor(t, location())
      await assert.rejects(db.multi().set('k', 1).call('GET').exec(), /^ReplyError: EXECABORT/)
      assert.equal(await db.get('k'), null)
    })

    test('calls a transaction off when a watched key changes or expires', async (t) => {
      let now = 1e12
      const db = await openFor(t, { ...location(), now: () => now })
      const own = db.duplicate()
      await own.watch('k')
      await db.set('k', 1, { px: 100 })
      assert.equal(await own.multi().incr('k').exec(), null)
      await own.watch('k')
      now += 101
      assert.equal(await own.multi().incr('k').exec(), null)
      assert.deepEqual(await own.multi().incr('k').exec(), [[null, 1]])
    })

    test('serves blocked calls in turn, and other calls meanwhile', async (t) => {
      const db = await openFor(t, location())
      const waits = [db.blpop('jobs', 0), db.brpop('other', 'jobs', 0), db.blpop('jobs', 0.02)]
      assert.equal(await db.rpush('jobs', 'a', 'b'), 2)
      assert.deepEqual(await Promise.all(waits), [['jobs', 'a'], ['jobs', 'b'], null])
    })

    test('a blocked call ends with its connection and takes nothing', async (t) => {
      const db = await openFor(t, location())
      const own = db.duplicate()
      const waiting = assert.rejects(own.blpop('jobs', 0), StoreClosedError)
      await own.close()
      await waiting
      await db.rpush('jobs', 'a')
      assert.equal(await db.llen('jobs'), 1)
    })

    test('delivers messages until a subscription is stopped', async (t) => {
      const db = await openFor(t, location())
      const heard = []
      const hear = (...parts) => heard.push(parts)
      const stops = [
        await db.subscribe(['a', 'b'], hear),
        await db.psubscribe('a*', hear),
        await db.ssubscribeBuffer('a', hear),
      ]
      assert.deepEqual([await db.publish('a', 'é'), await db.spublish('a', 'x')], [2, 1])
      await eventually(() => heard.length === 3)
      assert.deepEqual(heard, [
        ['é', 'a'],
        ['é', 'a', 'a*'],
        [Uint8Array.of(120), Uint8Array.of(97)],
      ])
      await Promise.all(stops.map((stop) => stop()))
      assert.equal(await db.publish('a', 'late'), 0)
    })

    test('announces a key that expires unread', async (t) => {
      const db = await openFor(t, { ...location(), config: { 'notify-keyspace-events': 'Ex' } })
      const expired = new Promise((resolve) => db.subscribe('__keyevent@0__:expired', resolve))
      await db.set('k', 1, { px: 10 })
      assert.equal(await expired, 'k')
    })

    test('shows commands to a monitor, without passwords', async (t) => {
      const db = await openFor(t, location())
      const lines = []
      await db.monitor((line) => lines.push(line.replace(/^.*\] /, '')))
      await db.auth('default', 'secret')
      await db.set('k', 'a\n')
      await eventually(() => lines.length === 2)
      assert.deepEqual(lines, ['"auth" "(redacted)" "(redacted)"', '"set" "k" "a\\n"'])
    })

    test('holds writes during a pause', async (t) => {
      const db = await openFor(t, location())
      await db.client('PAUSE', 1e6, 'WRITE')
      const write = db.duplicate().set('k', 1)
      assert.equal(await db.get('k'), null)
      await db.client('UNPAUSE')
      assert.equal(await write, 'OK')
    })
  })
}

test('db.sync refuses to wait, and call refuses to listen', async (t) => {
  const db = await openFor(t)
  assert.throws(() => db.sync.blpop('jobs', 0), /await it/)
  await assert.rejects(db.call('subscribe', 'a'), /use db\.subscribe/)
  db.sync.rpush('jobs', 'a')
  assert.deepEqual(db.sync.blpop('jobs', 0), ['jobs', 'a'])
})
