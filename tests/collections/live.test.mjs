// Live queries over searches.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { defineCollection } from 'minium/collections'
import { clientFor, miniumFor } from '../network/support.mjs'
import { Random } from '../support/random.mjs'
import { EVERY_STORE, eventually, openFor } from '../support/stores.mjs'
import { callsOf, ISSUES, idsOf, issues, randomIssue, settled, watch } from './support.mjs'

const openIds = (db) => idsOf(issues(db), { where: { status: 'open' } })

for (const [kind, start] of EVERY_STORE.filter(([kind]) => kind !== 'on Redis')) {
  test(`a find runs again for the writes that concern it, and for no others, ${kind}`, async (t) => {
    const db = await start(t)
    await issues(db).put(ISSUES)
    const seen = watch(t, db, openIds)
    await seen.reaches(['a', 'c'])
    await settled(t, db)
    const { runs } = seen
    await issues(db).update('b', { votes: 100 })
    await issues(db).put({ id: 'e', status: 'closed' })
    await issues(db).delete('d')
    await db.json.set('other:1', '$', { status: 'open' })
    await settled(t, db)
    assert.equal(seen.runs, runs)

    await issues(db).update('b', { status: 'open' })
    await seen.reaches(['a', 'b', 'c'])
    await db.pexpire(issues.key('a'), 20)
    await seen.reaches(['b', 'c'])
    await db.flushall()
    await seen.reaches([])
    await issues(db).put(ISSUES[0])
    await seen.reaches(['a'])
    assert.deepEqual(seen.errors, [])
  })
}

test('searches settle under random writes, while others start and stop', async (t) => {
  const [db, random] = [await openFor(t), new Random('live searches')]
  const queries = [
    (db) => issues(db).find({ where: { status: 'open' }, orderBy: '-votes', limit: 3 }),
    (db) => issues(db).count({ where: { votes: { gte: 5 } } }),
    (db) => idsOf(issues(db), { text: 'red blue', limit: 4 }),
    (db) => Promise.all(['open', 'closed'].map((status) => issues(db).count({ where: { status } }))),
  ]
  const watched = queries.map((query) => watch(t, db, query))
  for (let round = 0; round < 60; round++) {
    for (let left = random.int(1, 4); left > 0; left--) {
      const id = random.int(0, 12)
      await random.weighted(
        [6, () => issues(db).put(randomIssue(random, id))],
        [3, () => issues(db).update(id, { note: round })],
        [2, () => issues(db).delete(id)],
        [0.2, () => db.flushall()],
      )
      if (random.chance(0.5)) await turn()
    }
    const restarted = random.int(0, 2 * queries.length)
    watched[restarted]?.stop()
    if (restarted < queries.length) watched[restarted] = watch(t, db, queries[restarted])
    for (const [at, query] of queries.entries()) await watched[at].reaches(await query(db))
  }
  assert.deepEqual(
    watched.flatMap(({ errors }) => errors),
    [],
  )
})

test('the queries of two definitions leave each other in peace', async (t) => {
  const [db, newer] = [await openFor(t), defineCollection('issue', { indexes: { owner: 'tag' } })]
  await issues(db).put(ISSUES)
  const seen = [
    watch(t, db, openIds),
    watch(t, db.duplicate(), (db) => idsOf(newer(db), { where: { owner: 'ada' } })),
  ]
  await issues(db).put({ id: 'e', status: 'open', owner: 'ada' })
  await Promise.all([seen[0].reaches(['a', 'c', 'e']), seen[1].reaches(['e'])])
  await settled(t, db)
  const created = await callsOf(db, 'minium.index')
  await issues(db).delete('e')
  await Promise.all([seen[0].reaches(['a', 'c']), seen[1].reaches([])])
  assert.deepEqual([await callsOf(db, 'minium.index'), (await db.call('FT._LIST')).length], [created, 2])
})

describe('db.ft', () => {
  const create = (db) =>
    db.call('FT.CREATE', 'idx', 'PREFIX', 3, 'b:', 'b:old:', 'c:', 'SCHEMA', 'kind', 'TAG')
  const QUERIES = [
    async (db) => (await db.ft.search('idx', '@kind:{toy}')).total,
    async (db) => (await db.ft.aggregate('idx', '@kind:{toy}', 'LOAD', 1, '@kind')).results.length,
    async (db) => (await db.multi().get('k').ft.search('idx', '@kind:{toy}').exec())[1][1].total,
  ]

  /** Gives how many runs each write has caused in each query. */
  async function runsCausedBy(t, db, writer) {
    await create(writer)
    const watched = QUERIES.map((query) => watch(t, db, query))
    const causes = {}
    for (const [key, kind, total] of [
      ['b:1', 'toy', 1],
      ['elsewhere', 'toy', 1],
      ['b:2', 'book', 1],
      ['c:1', 'toy', 2],
    ]) {
      await eventually(() => watched.every(({ results }) => results.length > 0))
      await settled(t, db)
      const before = watched.map(({ runs }) => runs)
      await writer.hset(key, { kind })
      // Broadcasts come on a connection of their own, which the witness does not order.
      if (db !== writer && key === 'b:2')
        await eventually(() => watched.every((it, at) => it.runs > before[at]))
      for (const seen of watched) await seen.reaches(total)
      await settled(t, db)
      causes[key] = watched.map(({ runs }, at) => runs - before[at]).join('')
    }
    assert.deepEqual(
      watched.flatMap(({ errors }) => errors),
      [],
    )
    return causes
  }

  test('follows the documents that match', async (t) => {
    const db = await openFor(t)
    assert.deepEqual(await runsCausedBy(t, db, db), {
      'b:1': '111',
      elsewhere: '000',
      'b:2': '000',
      'c:1': '111',
    })
  })

  test("follows the index's prefixes where the server refuses MINIUM.TRACK", async (t) => {
    const server = await miniumFor(t)
    const writer = await clientFor(t, server.url)
    await writer.acl('SETUSER', 'ada', 'on', '>secret', '~*', '+@all', '-minium.track')
    const db = await clientFor(t, server.url, { username: 'ada', password: 'secret' })
    const causes = await runsCausedBy(t, db, writer)
    assert.deepEqual(causes, { 'b:1': '111', elsewhere: '000', 'b:2': '111', 'c:1': '111' })
  })

  test('gets its result once a missing index is created', async (t) => {
    const db = await openFor(t)
    const seen = watch(t, db, QUERIES[0])
    assert.match((await eventually(() => seen.errors[0])).message, /SEARCH_INDEX_NOT_FOUND/)
    await create(db)
    await seen.reaches(0)
  })
})
