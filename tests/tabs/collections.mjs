// Collections between tabs.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, until } from './support.mjs'

const INDEXES = { status: 'tag', votes: 'number', title: 'text' }

export function testCollections(site) {
  /** A tab with the collection as `issues`. */
  async function tabWith(indexes, options) {
    const page = await site.tab(options)
    await page.evaluate(async (indexes) => {
      window.issues = (await import('/pkg/dist/collections.js')).defineCollection('issue', { indexes })
      window.idsOf = async (db, query) => (await issues(db).find(query)).items.map(({ id }) => id).join('')
    }, indexes)
    return page
  }

  const found = (page, query) => page.evaluate((query) => idsOf(db, query), query)

  test('a collection is searched from every tab, through a handover and a new release', async () => {
    const leader = await tabWith(INDEXES)
    const followers = [
      await tabWith(INDEXES),
      await tabWith({ ...INDEXES, extra: 'tag' }, { reads: 'local' }),
    ]
    for (const page of followers) {
      await page.evaluate(() => {
        const query = { where: { status: 'open' }, orderBy: '-votes' }
        db.live(
          (db) => idsOf(db, query),
          (ids) => (window.seen = ids),
        )
      })
    }
    const allSee = (ids) =>
      Promise.all(followers.map((page) => until(page, (ids) => window.seen === ids, ids)))
    await followers[1].evaluate(() =>
      issues(db).put([
        { id: 'a', status: 'open', votes: 1, title: 'Crashes on save', owner: 'ada' },
        { id: 'b', status: 'open', votes: 2, title: '저장할 때 충돌합니다' },
        { id: 'c', status: 'closed', votes: 3, title: '保存するとクラッシュします' },
      ]),
    )
    assert.equal(await found(followers[1], { text: '충돌' }), 'b')
    assert.equal(await found(leader, { text: 'クラッシュ' }), 'c')
    await allSee('ba')

    await leader.close()
    await followers[0].evaluate(() =>
      db.transaction(async (read, write) => {
        const { items } = await issues(read).find({ where: { status: 'closed' } })
        for (const { id } of items) issues(write).update(id, { status: 'open' })
      }),
    )
    await allSee('cba')
    for (const page of followers) await page.close()

    const later = await tabWith({ owner: 'tag', title: 'text' })
    assert.equal(await found(later, { where: { owner: 'ada' }, text: 'crash' }), 'a')
    assert.deepEqual(await call(later, 'FT._LIST'), [await later.evaluate(() => issues.index)])
  })
}
