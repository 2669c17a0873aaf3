// What the recorded cases of suggestions cannot show: their methods, limits, copies and storage.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { openFor } from './support/stores.mjs'

async function withWords(t, count) {
  const db = await openFor(t)
  const batch = db.pipeline()
  for (let i = 0; i < count; i++) batch.ft.sugadd('s', `Word ${i}`, i, { payload: `p${i}` })
  await batch.exec()
  return db
}

const everything = (db, key = 's') =>
  db.ft.sugget(key, '', { withscores: true, withpayloads: true, max: 1e6 })

test('an entry keeps its payload when only its score changes, and the last one takes the key with it', async (t) => {
  const db = await openFor(t)
  await db.ft.sugadd('s', 'Éclair', 1, { payload: 'cake' })
  await db.ft.sugadd('s', 'Éclair', 3, { incr: true })
  assert.deepEqual(await db.ft.sugget('s', 'écl', { withscores: true, withpayloads: true }), [
    'Éclair',
    '2',
    'cake',
  ])
  assert.deepEqual(await db.ft.sugget('s', 'ecl', { fuzzy: true }), ['Éclair'])
  assert.equal(await db.ft.sugdel('s', 'éclair'), 0)
  assert.equal(await db.ft.sugdel('s', 'Éclair'), 1)
  assert.equal(await db.ft.sugadd('s', '', 1), 0)
  assert.equal(await db.exists('s'), 0)
})

test('bad arguments change nothing', async (t) => {
  const db = await openFor(t)
  await db.ft.sugadd('s', 'a', 'inf')
  await assert.rejects(db.ft.sugadd('s', 'a', '-inf', { incr: true }), /invalid score/)
  await assert.rejects(db.ft.sugadd('s', 'a'.repeat(1025), 1), /1024 bytes/)
  await assert.rejects(db.ft.sugget('s', 'a', { max: 0 }), /MAX must be a positive integer/)
  await assert.rejects(db.call('FT.SUGADD', 's', 'b', 1, 'PAYLOAD'), /syntax error/)
  assert.deepEqual(await db.ft.sugget('s', '', { withscores: true }), ['a', 'inf'])
})

test('COPY, DUMP and an export keep every entry, and a copy is its own', async (t) => {
  const [db, other] = [await withWords(t, 3000), await openFor(t)]
  const expected = await everything(db)
  assert.equal(expected.length, 9000)
  await db.copy('s', 'copy')
  await db.restore('restored', 0, await db.dumpBuffer('s'))
  await db.ft.sugdel('s', 'Word 7')
  await other.import(await db.export())
  for (const store of [db, other]) {
    for (const key of ['copy', 'restored']) assert.deepEqual(await everything(store, key), expected)
    assert.equal(await store.ft.suglen('s'), 2999)
  }
})

test('MEMORY USAGE is close to what a dictionary takes', async (t) => {
  const db = await withWords(t, 5000)
  const used = async () => Number(/used_memory:(\d+)/.exec(await db.info('memory'))[1])
  const [before, told] = [await used(), await db.memory('USAGE', 's', 'SAMPLES', 0)]
  await db.del('s')
  const freed = before - (await used())
  assert(Math.abs(told - freed) < freed / 10, `${told} told, ${freed} freed`)
})
