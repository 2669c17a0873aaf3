import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { eventually, openFor } from './support/stores.mjs'

const START = 1e12
const HOUR = 3_600_000

async function storeWithClock(t, options, clock = { now: START }) {
  return [await openFor(t, { ...options, now: () => clock.now }), clock]
}

/** Gives a hash the fields `f0`, `f1`… which last for `lifetime` milliseconds. */
function addFields(db, key, count, lifetime) {
  const pairs = Array.from({ length: count }, (_, i) => [`f${i}`, i]).flat()
  return db.call('HSETEX', key, 'PX', lifetime, 'FIELDS', count, ...pairs)
}

const figure = async (db, name) => Number(new RegExp(`${name}[:=](\\d+)`).exec(await db.info())?.[1])

// The larger size is more than a few lookups remove, so most of its expired fields are only hidden.
for (const [encoding, size] of [
  ['listpackex', 3],
  ['hashtable', 5000],
]) {
  describe(`field deadlines in a ${encoding}`, () => {
    const last = size > 999 ? 'f999' : 'f0'

    test('no command sees an expired field', async (t) => {
      const [{ sync }, clock] = await storeWithClock(t)
      sync.hset('h', 'stays', 1)
      addFields(sync, 'h', size, HOUR)
      addFields(sync, 'whole', size, HOUR)
      assert.equal(sync.call('OBJECT', 'ENCODING', 'h'), encoding)
      clock.now += HOUR - 1
      assert.deepEqual(sync.httl('h', 'FIELDS', 3, last, 'stays', 'absent'), [1, -1, -2])
      assert.equal(sync.hlen('h'), size + 1)
      clock.now += 2
      assert.deepEqual(sync.keys('*'), ['h'])
      assert.equal(sync.exists('whole'), 0)
      assert.equal(sync.hget('h', last), null)
      assert.equal(sync.hlen('h'), 1)
      assert.deepEqual(sync.hgetall('h'), { stays: '1' })
      assert.deepEqual(sync.hscan('h', 0, 'COUNT', 2 * size), ['0', ['stays', '1']])
      assert.deepEqual(sync.hrandfield('h', -2), ['stays', 'stays'])
      assert.deepEqual(sync.hpersist('h', 'FIELDS', 1, last), [-2])
      assert.equal(sync.hdel('h', 'stays', last), 1)
      assert.equal(sync.type('h'), 'none')
    })

    test('fields expire unasked, wherever their hash has gone', async (t) => {
      const [db, clock] = await storeWithClock(t, { config: { 'notify-keyspace-events': 'Kh' } })
      for (const key of ['renamed', 'moved', 'replaced', 'persisted']) await addFields(db, key, size, 20)
      await db.hset('renamed', 'stays', 1)
      await db.rename('renamed', 'new')
      await db.copy('new', 'copy')
      await db.set('replaced', 1)
      await db.hset('persisted', await db.hgetall('persisted'))
      assert.equal(await figure(db, 'subexpiry'), 3)
      await db.move('moved', 1)
      await db.swapdb(1, 2)
      const heard = new Set()
      await db.psubscribe('__keyspace@*', (event, channel) => heard.add(`${channel.slice(11)} ${event}`))
      clock.now += 21
      await eventually(async () => (await figure(db, 'expired_subkeys')) === 3 * size)
      await eventually(() => heard.size === 3)
      assert.deepEqual([...heard].sort(), ['0__:copy hexpired', '0__:new hexpired', '2__:moved hexpired'])
      assert.equal(await figure(db, 'subexpiry'), 0)
      assert.deepEqual(await db.hkeys('copy'), ['stays'])
      assert.equal(await db.hlen('persisted'), size)
    })

    for (const saves of [false, true]) {
      test(`writes on either side of a deadline come back from ${saves ? 'a snapshot' : 'the log'}`, async (t) => {
        const dir = scratchDir()
        const [db, clock] = await storeWithClock(t, { dir })
        for (const key of ['early', 'late', 'retyped']) await addFields(db, key, size, HOUR)
        await db.hset('late', 'stays', 1)
        await db.hincrbyfloat('early', 'f1', 0.5)
        await db.hpexpire('early', 3 * HOUR, 'FIELDS', 1, 'f1')
        const saving = saves && db.save()
        clock.now += HOUR + 1
        await Promise.all([saving, db.hincrby('late', last, 7), db.rpush('retyped', 'a')])
        await db.close()

        const [reopened] = await storeWithClock(t, { dir }, clock)
        assert.deepEqual(await reopened.hgetall('early'), { f1: '1.5' })
        assert.deepEqual(await reopened.hpexpiretime('early', 'FIELDS', 1, 'f1'), [START + 3 * HOUR])
        assert.deepEqual(await reopened.hgetall('late'), { stays: '1', [last]: '7' })
        assert.deepEqual(await reopened.lrange('retyped', 0, -1), ['a'])
      })
    }
  })
}

test('one lookup removes only a slice of the expired fields', async (t) => {
  const [{ sync }, clock] = await storeWithClock(t)
  sync.hset('h', 'stays', 1)
  addFields(sync, 'h', 5000, HOUR)
  clock.now += 2 * HOUR
  assert.equal(sync.hlen('h'), 1)
  const removed = await figure(sync, 'expired_subkeys')
  assert.ok(removed > 0 && removed < 1000)
})

test('an expired field breaks a watch, and its notification names it', async (t) => {
  const [db, clock] = await storeWithClock(t, { config: { 'notify-keyspace-events': 'Th' } })
  await db.hset('h', 'stays', 1)
  await addFields(db, 'h', 1, HOUR)
  const heard = []
  await db.subscribe('__subkeyevent@0__:hexpired', (message) => heard.push(message))
  const own = db.duplicate()
  await own.watch('h')
  clock.now += 2 * HOUR
  assert.equal(await own.multi().hlen('h').exec(), null)
  await eventually(() => heard.length)
  assert.deepEqual(heard, ['1:h|2:f0'])
})
