// Searches over many stores.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { open, shard } from 'minium'
import { defineCollection } from 'minium/collections'
import { clientFor, miniumFor } from '../network/support.mjs'
import { Random } from '../support/random.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { idsOf, idsOfAllPages, issues, randomIssue, watch } from './support.mjs'

/** The same documents on three shards, and in one store. */
async function filled(t) {
  const db = await shard({ a: open(), b: open(), c: open() })
  t.after(() => db.close())
  const [single, random] = [await openFor(t), new Random('shards')]
  const documents = Array.from({ length: 120 }, (_, id) => randomIssue(random, id))
  documents.push({ id: 'odd', status: 'LIMIT' })
  for (const store of [db, single]) await issues(store).put(documents)
  return { db, single, random }
}

test('pages are merged as one store would give them', async (t) => {
  const { db, single } = await filled(t)
  for (const store of [db, single]) {
    await issues(store).update(5, { votes: 100 })
    await issues(store).delete([6, 7, 8])
  }
  for (const query of [
    {},
    { orderBy: '-votes' },
    { where: { status: { in: ['LIMIT', 'AFTER', 'open'] } }, orderBy: 'votes' },
    { text: 'red', orderBy: 'status' },
  ]) {
    assert.deepEqual(await issues(db).find(query), await issues(single).find(query))
    const paged = { ...query, limit: 7 }
    assert.deepEqual(await idsOfAllPages(issues(db), paged), await idsOfAllPages(issues(single), paged))
  }
  assert.equal(await issues(db).count(), 118)
  assert.deepEqual(await issues(db).get([1, 2, 3, 6]), await issues(single).get([1, 2, 3, 6]))
})

test('the nearest vectors are those of all shards', async (t) => {
  const { db } = await filled(t)
  const points = defineCollection('point', { indexes: { at: { vector: 1, metric: 'l2' } } })(db)
  await points.put(Array.from({ length: 50 }, (_, id) => ({ id, at: [id] })))
  assert.deepEqual(await idsOf(points, { near: { at: [20.1] }, limit: 5 }), [20, 21, 19, 22, 18])
})

test('ranked pages neither skip nor repeat, and end when keys have moved', async (t) => {
  const { db, single, random } = await filled(t)
  const query = { text: 'red blue', limit: 5 }
  let added = 0
  const ids = await idsOfAllPages(issues(db), query, () =>
    issues(db).put(randomIssue(random, `new ${added++}`)),
  )
  const expected = await idsOfAllPages(issues(single), query)
  assert.deepEqual(ids.filter(Number.isInteger).sort(), expected.sort())

  const { next } = await issues(db).find(query)
  await assert.rejects(issues(db).find({ ...query, after: '[' }), /invalid cursor/)
  await db.moveSlots(0, 99, 'c')
  await assert.rejects(issues(db).find({ ...query, after: next }), /keys have moved/)
})

test('no search is partial while a shard is added, and a live one follows', async (t) => {
  const { db } = await filled(t)
  const seen = watch(t, db, (db) => issues(db).count())
  await seen.reaches(121)
  let isAdded = false
  const adding = db.addShard('d', await open()).finally(() => (isAdded = true))
  for (; !isAdded; await turn()) assert.equal(await issues(db).count(), 121)
  await adding
  assert.equal((await idsOfAllPages(issues(db), {})).length, 121)
  assert.deepEqual([seen.results, seen.errors], [[121], []])
  const id = Array.from({ length: 99 }, (_, n) => `new ${n}`).find((id) => db.shardOf(issues.key(id)) === 'd')
  await issues(db).put({ id })
  await seen.reaches(122)
})

test('what cannot be merged is refused', async (t) => {
  const { db } = await filled(t)
  await issues(db).count()
  for (const call of [
    () => db.ft.search(issues.index, '*'),
    () => db.ft.info(issues.index),
    () => db.call('FT.AGGREGATE', issues.index, '*'),
    () => db.call('FT.CREATE', 'idx', 'SCHEMA', 'a', 'TAG'),
    () => db.multi().ft.search(issues.index, '*').exec(),
    () => db.transaction((read) => issues(read).count()),
    () =>
      new Promise((resolve, onError) =>
        t.after(db.live((db) => db.ft.search('i', '*'), resolve, { onError })),
      ),
  ]) {
    await assert.rejects(call, { name: 'TypeError', message: /works on one store/ })
  }
  await assert.rejects(db.multi().call('MINIUM.FIND', issues.index).exec(), /CROSSSLOT/)

  await defineCollection('issue')(db).prune()
  assert.deepEqual(await db.call('FT._LIST'), [])
})

test('a cluster stores documents, and refuses to search them', async (t) => {
  const { tcp } = await miniumFor(t, { 'cluster-enabled': 'yes' })
  const node = await clientFor(t, tcp, { cluster: false })
  await node.cluster('ADDSLOTSRANGE', 0, 16_383)
  await eventually(async () => (await node.cluster('INFO')).includes('state:ok'))
  const db = await clientFor(t, tcp)
  await issues(db).put([{ id: 1 }, { id: 2 }])
  assert.deepEqual(await issues(db).get([1, 2]), [{ id: 1 }, { id: 2 }])
  await assert.rejects(issues(db).find(), /could miss the keys that move in a cluster/)
  await assert.rejects(db.ft.search('idx', '*'), /works on one store/)
})
