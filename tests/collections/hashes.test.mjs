import assert from 'node:assert/strict'
import { test } from 'node:test'
import { open, shard } from 'minium'
import { defineCollection } from 'minium/collections'
import { EVERY_STORE, openFor } from '../support/stores.mjs'
import { idsOf, idsOfAllPages, watch } from './support.mjs'

const indexes = { status: 'tag', votes: 'number', title: ['tag', 'text'] }
const issues = defineCollection('issue', { storage: 'hash', indexes })
const ISSUES = [
  { id: 'a', status: 'open', votes: 5, title: 'Crash on "save"', note: '12' },
  { id: 'b', status: 'Open, or not', votes: -2.5, title: 'Slow start', 'a.b\n': 'é\\' },
  { id: 'c', status: 'open', votes: 1e21, title: 'Crashes' },
  { id: 'd', status: '' },
]

async function sharded(t) {
  const db = await shard({ a: open(), b: open() })
  t.after(() => db.close())
  return db
}

for (const [kind, start] of [...EVERY_STORE, ['over shards', sharded]]) {
  test(`documents are stored as hashes ${kind}`, async (t) => {
    const db = await start(t)
    const all = issues(db)
    await all.put({ id: 'd', stale: 'field' })
    await all.put(ISSUES)
    assert.deepEqual(await db.hgetall('issue:a'), { ...ISSUES[0], votes: '5' })
    assert.deepEqual(await all.get([...'abcde']), [...ISSUES, null])
    if (kind !== 'on Redis') {
      assert.deepEqual((await all.find()).items, ISSUES)
      assert.deepEqual(await idsOf(all, { text: 'crash', orderBy: '-votes' }), ['c', 'a'])
      assert.deepEqual(await idsOf(all, { where: { status: 'Open, or not' } }), ['b'])
      assert.deepEqual(await idsOf(all, { where: { votes: null, status: '' } }), ['d'])
      assert.deepEqual(await idsOfAllPages(all, { orderBy: 'votes', limit: 1 }), [...'bacd'])
    }
    assert.equal(await all.update('a', { votes: 6, note: undefined }), true)
    assert.deepEqual(await all.get('a'), { id: 'a', status: 'open', votes: 6, title: ISSUES[0].title })
    assert.deepEqual([await all.update('e', { votes: 1 }), await db.exists('issue:e')], [false, 0])
    await assert.rejects(all.update('d', { status: 'open', votes: 1 }), /cannot add a field/)
    assert.deepEqual(await all.get('d'), ISSUES[3])
  })
}

test('hashes work in live queries and transactions', async (t) => {
  const db = await openFor(t)
  await issues(db).put(ISSUES)
  const live = watch(t, db, async (db) =>
    (await issues(db).find({ where: { status: 'open' } })).items.map(({ votes }) => votes),
  )
  await live.reaches([5, 1e21])
  await db.transaction(async (read, write) => {
    const { votes } = await issues(read).get('a')
    issues(write).update('a', { votes: votes + 1 })
    issues(write).put({ id: 'c', status: 'open', votes })
  })
  await live.reaches([6, 5])
})

test('what a hash could not give back is refused', async (t) => {
  const db = await openFor(t)
  for (const fields of [
    { id: 1 },
    { votes: '5' },
    { votes: Number.NaN },
    { other: 5 },
    { status: ['a'] },
    { status: null },
  ])
    await assert.rejects(issues(db).put({ id: 'a', ...fields }), { name: 'TypeError', message: /In a hash/ })
  assert.equal(await db.dbsize(), 0)
  for (const indexes of [{ 'a.b': 'tag' }, { near: { vector: 2 } }])
    assert.throws(() => defineCollection('x', { storage: 'hash', indexes }), /cannot be indexed/)
  assert.throws(() => defineCollection('x', { storage: 'string' }), /"storage" must be/)
})
