import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { open } from 'minium'
import { defineCollection } from 'minium/collections'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { clientFor, miniumFor, redisFor } from '../network/support.mjs'
import { Random } from '../support/random.mjs'
import { EVERY_STORE, openFor } from '../support/stores.mjs'
import { callsOf, INDEXES, ISSUES, idsOf, idsOfAllPages, issues, randomIssue } from './support.mjs'

async function filled(t, db) {
  db ??= await openFor(t)
  await issues(db).put(ISSUES)
  return { db, all: issues(db), found: async (query) => (await idsOf(issues(db), query)).join('') }
}

for (const [kind, start] of EVERY_STORE.filter(([kind]) => kind !== 'on Redis')) {
  test(`vectors come back as they were stored ${kind}`, async (t) => {
    const db = await start(t)
    const indexes = { small: { vector: 2 }, 'deep.large': { vector: 1000, exact: true } }
    const points = defineCollection('point', { indexes })
    const large = (scale) => Array.from({ length: 1000 }, (_, at) => (at - 500) * scale)
    const stored = [
      { id: 'a', small: [0.5, -3], deep: { large: large(0.25) }, same: [0.5, -3] },
      { id: 'b', small: [0.1, 2 ** 60], deep: { large: large(Math.PI) } },
      { id: 'c', small: [1, 2, 3], deep: 0 },
      { id: 'd', small: [1, 'two'], deep: { large: 0 } },
      { id: 'e' },
    ]
    await points(db).put(stored)
    await db.call('JSON.SET', 'point:f', '$', '{"id":"f","small":[0.1,0.2]}', 'FPHA', 'FP32')
    assert.deepEqual((await points(db).find()).items, [...stored, { id: 'f', small: [0.1, 0.2] }])
    const described = { toJSON: () => ({ id: 'g', small: [7, 8] }) }
    await points(db).put([
      { id: 'g', small: [1, 2], ...described },
      { id: 'h', small: Float32Array.of(Number.NaN, 1), deep: { large: Float32Array.from(large(1)) } },
    ])
    assert.deepEqual(await points(db).get(['g', 'h']), [
      described.toJSON(),
      { id: 'h', small: [null, 1], deep: { large: large(1) } },
    ])
    const near = { small: new Float32Array([0.5, -3]) }
    assert.deepEqual((await points(db).find({ near, ef: 5, limit: 1 })).items, [stored[0]])
  })

  test(`documents are put, found, changed and deleted ${kind}`, async (t) => {
    const { db, all, found } = await filled(t, await start(t))
    assert.deepEqual(await all.find({ where: { status: 'open' }, orderBy: '-votes' }), {
      items: [ISSUES[2], ISSUES[0]],
      total: 2,
      next: null,
    })
    assert.deepEqual(await db.json.get(issues.key('a')), ISSUES[0])
    assert.equal(await all.update('a', { status: 'closed' }), true)
    await all.put({ id: 7, status: 'open' })
    assert.equal(await found({ where: { status: 'open' } }), '7c')
    assert.deepEqual(await all.get(['none', 7]), [null, { id: 7, status: 'open' }])
    assert.deepEqual([await all.delete(['c', 'none']), await all.delete(7), await all.delete([])], [1, 1, 0])
    assert.deepEqual([await all.get('c'), await all.count()], [null, 3])

    await db.flushall()
    assert.deepEqual(await all.find(), { items: [], total: 0, next: null })
    await all.put(ISSUES[1])
    assert.equal(await found({ text: 'starting' }), 'b')
  })
}

describe('find', () => {
  test('has conditions for tags, lists, booleans, numbers and nested fields', async (t) => {
    const { all, found } = await filled(t)
    for (const [where, ids] of [
      [{}, 'abcd'],
      [{ status: undefined, votes: { gt: undefined } }, 'abcd'],
      [{ status: 'Open' }, ''],
      [{ status: { in: ['draft', 'closed'] } }, 'bd'],
      [{ status: { in: [] } }, ''],
      [{ status: { not: 'open' } }, 'bd'],
      [{ status: { notIn: ['open', 'draft'] } }, 'b'],
      [{ status: { notIn: [] } }, 'abcd'],
      [{ labels: 'ui' }, 'ad'],
      [{ labels: { all: ['ui', 'bug'] } }, 'a'],
      [{ labels: { in: ['ui', 'bug'], not: 'ui' } }, 'b'],
      [{ labels: { missing: true } }, 'c'],
      [{ done: false }, 'ac'],
      [{ done: { not: true } }, 'acd'],
      [{ done: null }, 'd'],
      [{ body: { missing: false } }, 'ab'],
      [{ 'author.name': 'Ada' }, 'a'],
      [{ 'author.name': { not: null } }, 'ab'],
      [{ title: 'Dark theme' }, 'c'],
      [{ votes: -2.5 }, 'd'],
      [{ votes: { gte: 1, lt: 9 } }, 'ab'],
      [{ votes: { gt: 1, lte: 9 } }, 'ac'],
      [{ votes: { gt: 1, gte: 0 } }, 'ac'],
      [{ votes: { gt: -Infinity, lt: Infinity, lte: 1e21 } }, 'abcd'],
      [{ votes: { gt: 5, lt: 1 } }, ''],
      [{ votes: { in: [9, -2.5, 1, 9] } }, 'bcd'],
      [{ votes: { in: [] } }, ''],
      [{ votes: { notIn: [1, 9], not: 5 } }, 'd'],
      [{ status: 'open', labels: 'bug', votes: { gte: 5 } }, 'a'],
    ]) {
      const message = JSON.stringify(where)
      assert.deepEqual([await found({ where }), await all.count({ where })], [ids, ids.length], message)
    }
  })

  test('sorts, and ranks words', async (t) => {
    const { db, found } = await filled(t)
    assert.equal(await found({ orderBy: 'votes' }), 'dbac')
    assert.equal(await found({ orderBy: '-title', limit: 3 }), 'bcd')
    assert.equal(await found({ text: 'CRASHES' }), 'ab')
    assert.equal(await found({ text: 'crash', orderBy: 'votes' }), 'ba')
    assert.equal(await found({ text: 'crash minute' }), 'b')
    assert.equal(await found({ text: 'crash', fields: ['title'] }), 'a')
    assert.equal(await found({ text: 'cra' }), '')
    assert.equal(await found({ text: 'cra', prefix: true, orderBy: 'votes' }), 'dba')
    assert.equal(await found({ text: 'icon c', prefix: true }), 'd')
    assert.equal(await found({ text: ' ', prefix: true }), 'abcd')

    const weighted = defineCollection('issue', { indexes: { title: 'text', body: { text: { weight: 9 } } } })
    await weighted(db).put([
      { id: 'e', title: 'leak', body: 'other' },
      { id: 'f', title: 'other', body: 'leak' },
    ])
    assert.deepEqual(await idsOf(weighted(db), { text: 'leak' }), ['f', 'e'])
  })

  test('stems the words of the given language', async (t) => {
    const notes = defineCollection('note', { indexes: { text: 'text' }, language: 'german' })(
      await openFor(t),
    )
    await notes.put({ id: 1, text: 'Die Häuser' })
    assert.deepEqual(await idsOf(notes, { text: 'Haus' }), [1])
  })

  test('finds words within Korean, Japanese and Chinese text', async (t) => {
    const { all, found } = await filled(t)
    await all.put([
      { id: 'k', body: '서울에서 데이터베이스를 검색합니다.' },
      { id: 'j', body: '東京でデータベースを検索します。Redisも使えます' },
      { id: 'z', body: '我们在北京搜索数据库，京东也可以。' },
    ])
    const cases = { 서울: 'k', '검색 데이터베이스': 'k', 울서: '', 東京: 'j', データベース: 'j', redis: 'j' }
    for (const [text, ids] of Object.entries({ ...cases, 北京: 'z', 数据库: 'z', 京北: '', 京: 'jz' }))
      assert.equal(await found({ text, orderBy: 'votes' }), ids, text)
    assert.equal(await found({ text: '데이터베', prefix: true }), 'k')
  })

  test('finds places within a radius, and the nearest vectors', async (t) => {
    const db = await openFor(t)
    for (const exact of [false, true]) {
      const indexes = { at: 'geo', open: 'tag', 'look.vector': { vector: 2, exact } }
      const shops = defineCollection('shop', { indexes })(db)
      await shops.put([
        { id: 'paris', at: '2.35,48.85', open: true, look: { vector: [1, 0] } },
        { id: 'versailles', at: '2.13,48.8', open: false, look: { vector: Float32Array.of(1, 1) } },
        { id: 'lyon', at: '4.83,45.76', open: true, look: { vector: [0, 1] } },
      ])
      const around = (radius) => idsOf(shops, { where: { at: { within: { lon: 2.3, lat: 48.85, radius } } } })
      assert.deepEqual([await around(5000), await around(20_000)], [['paris'], ['paris', 'versailles']])
      const near = { 'look.vector': [0.1, 1] }
      assert.deepEqual(await idsOf(shops, { near, limit: 2 }), ['lyon', 'versailles'])
      assert.deepEqual(await idsOf(shops, { near, where: { open: true } }), ['lyon', 'paris'])
      assert.deepEqual(await idsOfAllPages(shops, { near, limit: 1 }), ['lyon', 'versailles', 'paris'])
      assert.deepEqual((await shops.get('versailles')).look, { vector: [1, 1] })
      await assert.rejects(shops.find({ near: { 'look.vector': [1] } }), /must have 2 finite numbers/)
    }
  })

  test("a user's text is never syntax", async (t) => {
    const db = await openFor(t)
    const name = 'a "b"\\ [0]*'
    const notes = defineCollection('odd note', { indexes: { [name]: 'tag', body: 'text' } })(db)
    const values = [
      '*',
      'a,b',
      'a',
      ' a',
      'A',
      '',
      '{a}|@body:x',
      '$x',
      '\\',
      '"',
      'LIMIT',
      'NOT',
      '\n',
      '\0',
      '😀',
    ]
    await notes.put(values.map((value) => ({ id: value, [name]: value, body: 'plain words' })))
    for (const value of values) {
      assert.deepEqual(await idsOf(notes, { where: { [name]: value } }), [value], value)
      assert.equal(await notes.update(value, { [name]: value, $: value }), true)
      assert.deepEqual(await notes.get(value), { id: value, [name]: value, body: 'plain words', $: value })
    }
    for (const text of ['-plain', '"words plain', '(plain) @words:', 'plain|words*', '*'])
      assert.equal(await notes.count({ text }), values.length, text)
    for (const text of ['plain|other', '-other', 'pla*', '%plaim%', '~other'])
      assert.equal(await notes.count({ text }), 0, text)
  })

  test('pages neither skip nor repeat under writes', async (t) => {
    const [all, random] = [issues(await openFor(t)), new Random('pages')]
    await all.put(Array.from({ length: 150 }, (_, n) => randomIssue(random, `kept ${n}`)))
    const churn = async () => {
      await all.put(random.times(5, () => randomIssue(random, `other ${random.int(0, 60)}`)))
      await all.delete(random.times(3, () => `other ${random.int(0, 60)}`))
      // Written again as it is, so that it has the same place.
      await all.put(await all.get(`kept ${random.int(0, 149)}`))
    }
    const where = { status: 'open' }
    for (const query of [{}, { orderBy: 'votes' }, { where, orderBy: '-votes' }, { text: 'red blue' }]) {
      const kept = (ids) => ids.filter((id) => id.startsWith('kept'))
      const expected = kept(await idsOf(all, { ...query, limit: 1000 }))
      assert.ok(expected.length > 50)
      assert.deepEqual(kept(await idsOfAllPages(all, { ...query, limit: 7 }, churn)), expected)
    }
  })

  test('is one command once the index is there', async (t) => {
    const { db, found } = await filled(t)
    await found()
    await db.config('RESETSTAT')
    await found({ where: { status: 'open' }, text: 'crash' })
    const commands = (await db.info('commandstats')).match(/(?<=cmdstat_)(?!config).*?calls=\d+/gi)
    assert.deepEqual(commands, ['minium.find:calls=1'])
  })

  test('works with no indexes, and leaves out only the field whose type is wrong', async (t) => {
    const { db, all, found } = await filled(t)
    await all.put({ id: 'e', status: 'open', votes: 'many' })
    assert.equal(await found({ where: { status: 'open', votes: null } }), 'e')
    assert.equal(await defineCollection('issue')(db).count(), 5)
  })
})

describe('writes', () => {
  test('update replaces, adds and removes only the given fields', async (t) => {
    const { db, all, found } = await filled(t)
    await db.expire(issues.key('a'), 100)
    const changes = { id: 'a', labels: ['new'], author: { age: 3 }, done: null, body: undefined, 'x.y.z': 1 }
    assert.equal(await all.update('a', changes), true)
    const { body, ...rest } = ISSUES[0]
    const changed = { ...rest, labels: ['new'], author: { age: 3 }, done: null, x: { y: { z: 1 } } }
    assert.deepEqual(await all.get('a'), changed)
    assert.ok((await db.ttl(issues.key('a'))) > 0)
    await all.update('a', { 'author.name': 'Grace' })
    assert.deepEqual((await all.get('a')).author, { age: 3, name: 'Grace' })
    assert.equal(await found({ where: { 'author.name': 'Grace' } }), 'a')
    await assert.rejects(all.update('c', { 'author.name': 'Ada' }), /parent is no object/)
    await assert.rejects(all.update('a', { 'labels.0': 'x' }), /parent is no object/)
    assert.deepEqual(await all.get(['a', 'c']), [
      { ...changed, author: { age: 3, name: 'Grace' } },
      ISSUES[2],
    ])
  })

  test('half a character is replaced, and not refused', async (t) => {
    const all = issues(await openFor(t))
    const [cut, stored] = ['😀 \\ud83d \\😀'.slice(0, -1), '😀 \\ud83d \\\ufffd']
    await all.put({ id: 1, title: cut })
    await all.update(1, { body: cut })
    assert.deepEqual((await all.find({ where: { title: cut } })).items, [
      { id: 1, title: stored, body: stored },
    ])
  })

  test('update creates no document', async (t) => {
    const db = await openFor(t)
    for (const changes of [{ status: 'open' }, { 'author.name': 'Ada' }, { body: undefined }, {}])
      assert.equal(await issues(db).update('none', changes), false)
    await assert.rejects(
      db.transaction((_, write) => issues(write).update('none', { status: 'open' })),
      /must be created at the root/,
    )
    assert.equal(await db.dbsize(), 0)
  })

  test('a long put lets other tasks run, and stops at a refusal', async (t) => {
    const many = Array.from({ length: 3000 }, (_, id) => ({ id, body: `${id} `.repeat(200) }))
    const db = await openFor(t)
    const putting = issues(db).put(many)
    assert.ok(db.sync.dbsize() < many.length)
    await putting
    assert.equal(await issues(db).count(), many.length)

    const small = await openFor(t, { config: { maxmemory: '2mb' } })
    await assert.rejects(issues(small).put(many), /OOM/)
  })

  test('a transaction reads and writes documents, and runs again if one has changed', async (t) => {
    const { db, all } = await filled(t)
    const vote = () =>
      db.transaction(async (read, write) => {
        issues(write).update('a', { votes: (await issues(read).get('a')).votes + 1 })
      })
    await Promise.all([vote(), vote(), vote()])
    assert.equal((await all.get('a')).votes, 8)

    const batch = db.multi()
    issues(batch).delete(['a', 'b'])
    issues(batch).put({ id: 'e' })
    assert.equal(await all.count(), 4)
    await batch.exec()
    assert.deepEqual(await idsOf(all), ['c', 'd', 'e'])
    await assert.rejects(
      db.transaction((read) => issues(read).delete('c')),
      /can only read/,
    )
  })

  for (const [kind, start] of EVERY_STORE.filter(([kind]) => /memory|WebSocket/.test(kind))) {
    test(`a transaction runs again if its search would find something else, ${kind}`, async (t) => {
      const db = await start(t)
      const claim = (id) =>
        db.transaction(async (read, write) => {
          if ((await issues(read).count({ where: { title: 'Unique' } })) > 0) return false
          issues(write).put({ id, title: 'Unique' })
          return true
        })
      const claimed = await Promise.all([1, 2, 3, 4].map(claim))
      assert.deepEqual([claimed.filter(Boolean).length, await issues(db).count()], [1, 1])

      let runs = 0
      await db.transaction(async (read) => {
        await issues(read).find({ where: { title: 'Unique' } })
        await issues(db).put({ id: `unrelated ${++runs}`, title: 'Other' })
      })
      assert.equal(runs, 1)
    })
  }
})

describe('definitions', () => {
  const byOwner = defineCollection('issue', { indexes: { 'author.name': 'text', body: 'tag' } })
  const indexesOf = async (db) => (await db.call('FT._LIST')).sort()

  test('the order of the indexes makes no difference', () => {
    const indexes = { ...Object.fromEntries(Object.entries(INDEXES).reverse()), title: ['text', 'tag'] }
    assert.equal(defineCollection('issue', { indexes }).index, issues.index)
  })

  test('a changed one gets its index, and the old index goes', async (t) => {
    const dir = scratchDir()
    const first = await open({ dir })
    await (await filled(t, first)).found()
    await defineCollection('issue#other')(first).count()
    await first.close()

    const db = await openFor(t, { dir })
    assert.deepEqual(await idsOf(byOwner(db), { text: 'ada' }), ['a'])
    assert.deepEqual(await indexesOf(db), [byOwner.index, defineCollection('issue#other').index].sort())
    assert.equal(await db.dbsize(), ISSUES.length)
  })

  test('two that are in use each keep their index and their answers', async (t) => {
    const { db } = await filled(t)
    for (let round = 0; round < 5; round++) {
      const [one, other] = [db.duplicate(), db.duplicate()]
      assert.deepEqual(await idsOf(issues(one), { text: 'crash' }), ['a', 'b'])
      assert.deepEqual(await idsOf(byOwner(other), { text: 'crash' }), [])
    }
    assert.equal(await callsOf(db, 'minium.index'), 2)
    await byOwner(db).prune()
    assert.deepEqual(await indexesOf(db), [byOwner.index])
    assert.equal(await issues(db).count({ where: { status: 'open' } }), 2)
  })

  test('a store whose data was replaced is searched as it is now', async (t) => {
    const [{ db, found }, other] = [await filled(t), await openFor(t)]
    await found()
    await issues(other).put({ id: 'z', status: 'open' })
    await db.import(await other.export(), { replace: true })
    assert.equal(await found({ where: { status: 'open' } }), 'z')
  })

  test('a user who may only read can search', async (t) => {
    const server = await miniumFor(t)
    const { db, found } = await filled(t, await clientFor(t, server.url))
    await found()
    await db.acl('SETUSER', 'ada', 'on', '>secret', '+@read', '+@connection', '~issue:*')
    const reader = await clientFor(t, server.url, { username: 'ada', password: 'secret' })
    assert.equal(await issues(reader).count(), 4)
    await assert.rejects(issues(reader).delete('a'), /NOPERM/)
  })

  test('another database is refused, and does not get the documents of the first', async (t) => {
    const { db, all, found } = await filled(t)
    await found()
    await db.select(1)
    await assert.rejects(all.find(), /database|db/i)
  })
})

test('mistakes are refused, and change nothing', async (t) => {
  const { db, all } = await filled(t)
  for (const [call, message] of [
    [() => defineCollection(''), /name must be/],
    [() => defineCollection('x', { index: {} }), /no option "index"/],
    [() => defineCollection('x', { indexes: { a: 'string' } }), /index of "a" must be/],
    [() => defineCollection('x', { indexes: { a: ['tag', 'number'] } }), /index of "a" must be/],
    [() => defineCollection('x', { indexes: { a: { vector: 0 } } }), /"vector" must be/],
    [() => defineCollection('x', { indexes: { a: { vector: 2, metric: 'dot' } } }), /"metric" must be/],
    [() => issues(Promise.resolve(db)), /await missing/],
    [() => all.put([{ id: 'new' }, { title: 'No id' }]), /id must be/],
    [() => all.put(null), /must be an object/],
    [() => all.get(undefined), /id must be/],
    [() => all.update('a', { id: 'b' }), /cannot change an id/],
    [() => all.update('a', { votes: 0, body: () => {} }), /no JSON text/],
    [() => all.find({ status: 'open' }), /no option "status"/],
    [() => all.find({ where: { constructor: 'x' } }), /"constructor" is not among the indexes/],
    [() => all.find({ where: { status: ['open'] } }), /one value/],
    [() => all.find({ where: { status: { gt: 'a' } } }), /no operator "gt"/],
    [() => all.find({ where: { status: 1 } }), /a string or a boolean/],
    [() => all.find({ where: { votes: '1' } }), /with a number/],
    [() => all.find({ where: { votes: { gte: Number.NaN } } }), /with a number/],
    [() => all.find({ where: { body: 'crash' } }), /search it with "text"/],
    [() => all.find({ text: 'a', fields: ['status'] }), /no text index/],
    [() => all.find({ orderBy: '-created' }), /"created" is not among/],
    [() => all.find({ near: { votes: [1] } }), /no vector index/],
    [() => all.find({ limit: -1 }), /"limit" must be/],
    [() => all.count({ limit: 1 }), /no option "limit"/],
  ]) {
    await assert.rejects(async () => call(), { name: 'TypeError', message })
  }
  await assert.rejects(all.find({ after: 'not a cursor' }), /cursor/i)
  assert.deepEqual((await all.find()).items, ISSUES)
})

test('a Redis server is told apart', async (t) => {
  const db = await clientFor(t, (await redisFor(t)).tcp)
  const all = issues(db)
  for (const call of [
    () => all.find(),
    () => all.put(ISSUES),
    () => all.get('a'),
    () => all.update('a', { votes: 1 }),
    () => db.transaction((read) => issues(read).count()),
    () =>
      new Promise((resolve, onError) => t.after(db.live((db) => issues(db).find(), resolve, { onError }))),
  ]) {
    await assert.rejects(call, /Collections need a Minium store/)
  }
})
