import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually, openFor } from './support/stores.mjs'

const KEYS = 200_000
const PER_COMMAND = 500

const figure = (db, name) => Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(db.info('memory'))[1])
const keyOf = (n) => `key:${String(n).padStart(12, '0')}`

function forEachBatch(action) {
  for (let first = 0; first < KEYS; first += PER_COMMAND)
    action(Array.from({ length: PER_COMMAND }, (_, i) => first + i))
}

const fill = (db, textOf) => forEachBatch((numbers) => db.mset(numbers.flatMap((n) => [keyOf(n), textOf(n)])))

test('a key of 16 + 16 bytes takes its 37 bytes, and a share of the table', async (t) => {
  const db = (await openFor(t)).sync
  const before = figure(db, 'used_memory_rss')
  fill(db, keyOf)
  assert.equal(db.memory('USAGE', keyOf(7)), 37)
  assert.ok((figure(db, 'used_memory_rss') - before) / KEYS < 48)
})

for (const [deleted, isKept] of Object.entries({ all: () => false, 'four in five': (n) => n % 5 === 0 })) {
  for (const length of [30, 200, 3000]) {
    test(`deleting ${deleted} of the keys makes room for values of ${length} bytes`, async (t) => {
      // On a busy machine a DEL may enter the slow log, which needs memory before any page is free.
      const db = (await openFor(t, { config: { 'slowlog-log-slower-than': -1 } })).sync
      const textOf = (n) => keyOf(n).repeat(4)
      fill(db, textOf)
      const [reserved, used] = [figure(db, 'used_memory_rss'), figure(db, 'used_memory')]
      forEachBatch((numbers) => db.del(numbers.filter((n) => !isKept(n)).map(keyOf)))
      await eventually(() => figure(db, 'allocator_frag_bytes') < 2 << 20)
      for (let n = 0; figure(db, 'used_memory') < used * 0.85; )
        for (let i = 0; i < 100; i++) db.set(`other:${n++}`, 'x'.repeat(length))
      assert.equal(figure(db, 'used_memory_rss'), reserved)
      for (let n = 0; n < KEYS; n += 35) assert.equal(db.get(keyOf(n)), isKept(n) ? textOf(n) : null)
    })
  }
}

test('a short value lies beside its long key, and stays raw under a shorter one', async (t) => {
  const db = (await openFor(t)).sync
  db.set(keyOf(1), 'x'.repeat(36))
  assert.deepEqual([db.memory('USAGE', keyOf(1)), db.object('ENCODING', keyOf(1))], [5 + 16 + 36, 'raw'])
  db.copy(keyOf(1), 'c')
  db.rename(keyOf(1), 'r')
  db.set('s', 'x'.repeat(36))
  assert.deepEqual(
    ['c', 'r', 's'].map((key) => db.object('ENCODING', key)),
    ['raw', 'raw', 'embstr'],
  )
})

test('a value keeps its encoding, wherever its length puts it', async (t) => {
  const db = (await openFor(t)).sync
  for (const [length, encoding] of [
    [40, 'embstr'],
    [41, 'raw'],
    [42, 'raw'],
    [246, 'raw'],
    [247, 'raw'],
  ]) {
    db.set('k', 'x'.repeat(length))
    db.expire('k', 100)
    assert.deepEqual([db.object('ENCODING', 'k'), db.append('k', 'y')], [encoding, length + 1])
  }
})
