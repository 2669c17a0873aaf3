// What follows a call that the engine has postponed keeps its place. CLIENT PAUSE is the handiest cause.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { open } from 'minium'
import { eventually, openFor, STORE_KINDS } from './support/stores.mjs'

/** Gives the function that ends the pause. */
async function pauseWrites(db) {
  const other = db.duplicate()
  await other.client('PAUSE', 600_000, 'WRITE')
  return () => other.client('UNPAUSE')
}

for (const [kind, location] of STORE_KINDS) {
  describe(`behind a postponed call of a store ${kind}`, { timeout: 60_000 }, () => {
    test('calls run in order, with the bytes that they were given', async (t) => {
      const db = await openFor(t, location())
      const unpause = await pauseWrites(db)
      const bytes = Uint8Array.of(0x62)
      const calls = [
        db.rpush('l', 'a'),
        db.llen('l'),
        db.rpush('l', bytes),
        db.multi().lrange('l', 0, -1).exec(),
      ]
      bytes[0] = 0x78
      await unpause()
      assert.deepEqual(await Promise.all(calls), [1, 1, 2, [[null, ['a', 'b']]]])
    })

    test('a blocking call waits its turn, and then holds up no other', async (t) => {
      const db = await openFor(t, location())
      const unpause = await pauseWrites(db)
      const calls = [db.rpush('q', 'first'), db.blpop('q', 0), db.blpop('q', 0), db.rpush('q', 'second')]
      await unpause()
      assert.deepEqual(await Promise.all(calls), [1, ['q', 'first'], ['q', 'second'], 1])
    })

    test('a blocking call that is itself postponed holds up no other once it has started', async (t) => {
      const db = await openFor(t, location())
      const unpause = await pauseWrites(db)
      const calls = [db.blpop('q', 0), db.llen('q'), db.rpush('q', 'x')]
      await unpause()
      assert.deepEqual(await Promise.all(calls), [['q', 'x'], 0, 1])
    })

    test('an export, a live query and a duplicate start from what came before them', async (t) => {
      const db = await openFor(t, location())
      const unpause = await pauseWrites(db)
      const writes = [db.set('k', 'zero'), db.select(1), db.set('k', 'one')]
      const exported = db.export()
      const seen = new Promise((resolve) => t.after(db.live((db) => db.get('k'), resolve)))
      const read = db.duplicate().get('k')
      await unpause()
      await Promise.all(writes)
      assert.deepEqual([await seen, await read], ['one', 'one'])
      const copy = await openFor(t)
      await copy.import(await exported)
      assert.deepEqual(await Promise.all([copy.get('k'), copy.select(1), copy.get('k')]), [
        'zero',
        'OK',
        'one',
      ])
    })

    test('a subscription starts between the calls around it', async (t) => {
      const db = await openFor(t, location())
      const unpause = await pauseWrites(db)
      const heard = []
      const calls = [
        db.publish('c', 'before'),
        db.subscribe('c', (it) => heard.push(it)),
        db.publish('c', 'after'),
      ]
      await unpause()
      await Promise.all(calls)
      await eventually(() => heard.length > 0)
      assert.deepEqual(heard, ['after'])
    })

    test('a new duplicate can still end the pause', async (t) => {
      const db = await openFor(t, location())
      await pauseWrites(db)
      const written = db.set('k', 1)
      await db.duplicate().client('UNPAUSE')
      assert.equal(await written, 'OK')
    })

    test('closing a duplicate completes its calls, and ends one that blocks', async (t) => {
      const db = await openFor(t, location())
      const unpause = await pauseWrites(db)
      const own = db.duplicate()
      const calls = [own.incr('n'), own.blpop('q', 0).catch(({ name }) => name), own.incr('n'), own.close()]
      await unpause()
      assert.deepEqual(await Promise.all(calls), [1, 'StoreClosedError', 2, undefined])
    })

    test('closing the store as the postponed call is answered completes the rest', async () => {
      const db = await open(location())
      const unpause = await pauseWrites(db)
      const calls = [db.incr('n').then(() => db.close()), db.incr('n'), db.incr('n')]
      await unpause()
      assert.deepEqual(await Promise.all(calls), [undefined, 2, 3])
    })
  })
}

test('db.sync does not overtake a postponed call', async (t) => {
  const db = await openFor(t)
  const unpause = await pauseWrites(db)
  const calls = [db.incr('n'), db.incr('n')]
  assert.throws(() => db.sync.get('n'), { name: 'ReplyError' })
  calls.push(db.incr('n'))
  await unpause()
  assert.deepEqual(await Promise.all(calls), [1, 2, 3])
  assert.equal(db.sync.get('n'), '3')
})

test('a refused db.sync leaves a blocking call behind a postponed one free to block', async (t) => {
  const db = await openFor(t)
  const unpause = await pauseWrites(db)
  const calls = [db.incr('n'), db.blpop('jobs', 0), db.rpush('jobs', 'job')]
  assert.throws(() => db.sync.get('n'), { name: 'ReplyError' })
  await unpause()
  assert.deepEqual(await Promise.all(calls), [1, ['jobs', 'job'], 1])
})

test('a blocking call behind a long script holds up no other', { timeout: 60_000 }, async (t) => {
  const db = await openFor(t)
  const script = 'local n = 0 for i = 1, 3e6 do n = n + 1 end return n'
  const calls = [db.eval(script, 0), db.get('k'), db.blpop('q', 0), db.rpush('q', 'x')]
  assert.deepEqual(await Promise.all(calls), [3e6, null, ['q', 'x'], 1])
})
