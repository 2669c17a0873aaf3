// db.ft, and node-redis's own methods for search.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { serve } from 'minium/server'
import { createClient } from 'redis'
import { openFor } from './support/stores.mjs'

const BOOKS = {
  'b:1': { title: 'Red Kite', kind: 'toy', year: '2001' },
  'b:2': { title: 'Red Lantern by the Harbor', kind: 'home', year: '1999' },
  'b:3': { title: 'Paper Boat', kind: 'toy', year: '2020' },
}
const POINTS = [
  { name: 'east', at: [1, 0] },
  { name: 'north', at: [0, 1] },
]
const NEAREST = '*=>[KNN 1 @at $to AS distance]'

for (const protocol of [2, 3]) {
  describe(`db.ft in RESP${protocol}`, () => {
    async function withBooks(t) {
      const db = await openFor(t)
      await db.hello(protocol)
      const schema = 'title TEXT WEIGHT 2 kind TAG year NUMERIC SORTABLE'.split(' ')
      assert.equal(await db.ft.create('books', { on: 'HASH', prefix: ['b:'] }, 'SCHEMA', schema), 'OK')
      for (const [key, book] of Object.entries(BOOKS)) await db.hset(key, book)
      return db
    }

    test('search gives documents', async (t) => {
      const db = await withBooks(t)
      const search = async (...args) => (await db.ft.search('books', ...args)).documents
      assert.deepEqual(
        await db.ft.search('books', '@kind:{toy}', { sortby: ['year', 'DESC'], limit: [0, 1] }),
        {
          total: 2,
          documents: [{ id: 'b:3', value: BOOKS['b:3'] }],
        },
      )
      assert.deepEqual(await db.ft.search('books', 'nothing'), { total: 0, documents: [] })
      assert.deepEqual(await search('red', 'NOCONTENT'), [
        { id: 'b:1', value: {} },
        { id: 'b:2', value: {} },
      ])
      const options = { withscores: true, withsortkeys: true, sortby: 'year', return: ['kind'] }
      const [{ score, ...kite }] = await search('kite', options)
      assert.deepEqual(kite, { id: 'b:1', sortkey: '#2001', value: { kind: 'toy' } })
      assert.ok(score > 0 && typeof score === 'number')
      assert.deepEqual(
        await search('@kind:{$kind}', { params: { kind: 'home', x: 'WITHSCORES' }, dialect: 2 }),
        [{ id: 'b:2', value: BOOKS['b:2'] }],
      )
      await assert.rejects(search('*', { params: ['a', 'b'] }), /"params" must be an object/)
    })

    test('search gives the members of JSON documents, and takes a vector', async (t) => {
      const db = await withBooks(t)
      const field = '$.at AS at VECTOR FLAT 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2'.split(' ')
      await db.ft.create('points', 'ON', 'JSON', 'SCHEMA', field)
      for (const point of POINTS) await db.json.set(point.name, '$', point)
      for (const dialect of [2, 3]) {
        const { documents } = await db.ft.search('points', NEAREST, {
          params: { to: Float32Array.of(0, 3) },
          dialect,
        })
        assert.deepEqual(documents, [{ id: 'north', value: { distance: '4', ...POINTS[1] } }])
      }
    })

    test('aggregate gives rows, also through a cursor', async (t) => {
      const db = await withBooks(t)
      const steps = 'GROUPBY 1 @kind REDUCE COUNT 0 AS n SORTBY 2 @kind ASC'.split(' ')
      const rows = [
        { kind: 'home', n: '1' },
        { kind: 'toy', n: '2' },
      ]
      assert.deepEqual(await db.ft.aggregate('books', '*', ...steps), { total: 2, results: rows })
      const { results, cursor } = await db.ft.aggregate('books', '*', ...steps, 'WITHCURSOR', 'COUNT', 1)
      const rest = await db.ft.cursor('READ', 'books', cursor, 'COUNT', 5)
      assert.deepEqual([results, rest.results, rest.cursor], [rows.slice(0, 1), rows.slice(1), 0])
    })

    test('hybrid gives rows', async (t) => {
      const db = await withBooks(t)
      const field = 'at VECTOR FLAT 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2'.split(' ')
      await db.ft.create('points', { prefix: ['p:'] }, 'SCHEMA', 'name', 'TEXT', field)
      for (const { name, at } of POINTS) await db.hset(`p:${name}`, { name, at: Float32Array.from(at) })
      const words = ['SEARCH', 'north', 'VSIM', '@at', '$to', 'PARAMS', 2, 'to', Float32Array.of(0, 1).buffer]
      const { total, results } = await db.ft.hybrid('points', ...words)
      assert.deepEqual([total, ...results.map((row) => row.__key)], [2, 'p:north', 'p:east'])
    })

    test('info, spellcheck and syndump give objects', async (t) => {
      const db = await withBooks(t)
      const info = await db.ft.info('books')
      assert.deepEqual([info.index_name, info.num_docs, info.percent_indexed], ['books', 3, 1])
      assert.deepEqual(info.index_definition.prefixes, ['b:'])
      assert.deepEqual(info.attributes, [
        { identifier: 'title', attribute: 'title', type: 'TEXT', WEIGHT: '2', flags: [] },
        { identifier: 'kind', attribute: 'kind', type: 'TAG', SEPARATOR: ',', flags: [] },
        { identifier: 'year', attribute: 'year', type: 'NUMERIC', flags: ['SORTABLE', 'UNF'] },
      ])
      const [{ term, suggestions }] = await db.ft.spellcheck('books', 'harbur')
      assert.deepEqual([term, suggestions[0].suggestion], ['harbur', 'harbor'])
      assert.ok(Math.abs(suggestions[0].score - 1 / 3) < 1e-6)
      await db.ft.synupdate('books', 'ships', 'boat', 'ship')
      assert.deepEqual(await db.ft.syndump('books'), { boat: ['ships'], ship: ['ships'] })
    })

    test('is on sync, batches and transactions, and call gives the reply as it is', async (t) => {
      const db = await withBooks(t)
      const found = { total: 1, documents: [{ id: 'b:1', value: BOOKS['b:1'] }] }
      assert.deepEqual(await db.ft.search('books', 'kite'), found)
      assert.deepEqual(db.sync.ft.search('books', 'kite'), found)
      assert.deepEqual(await db.transaction((read) => read.ft.search('books', 'kite')), found)
      for (const batch of [db.pipeline(), db.multi()])
        assert.deepEqual(await batch.ft.search('books', 'kite').exec(), [[null, found]])
      const raw = await db.call('FT.SEARCH', 'books', 'kite', 'NOCONTENT')
      assert.deepEqual(raw.slice(0, 2), protocol === 2 ? [1, 'b:1'] : ['attributes', []])
    })
  })

  test(`node-redis's ft, in RESP${protocol}`, async (t) => {
    const server = await serve({ port: 0 })
    const client = await createClient({ url: server.url, RESP: protocol }).connect()
    t.after(() => client.close().then(() => server.close()))
    const { ft } = client
    const plain = (value) => JSON.parse(JSON.stringify(value))

    await ft.create('books', { title: 'TEXT', kind: 'TAG' }, { ON: 'HASH', PREFIX: 'b:' })
    await ft.alter('books', { year: { type: 'NUMERIC', SORTABLE: true } })
    await ft.aliasAdd('shop', 'books')
    for (const [key, book] of Object.entries(BOOKS)) await client.hSet(key, book)
    const { total, documents } = await ft.search('shop', 'red', {
      SORTBY: 'year',
      LIMIT: { from: 0, size: 1 },
    })
    assert.deepEqual(plain([total, documents]), [2, [{ id: 'b:2', value: BOOKS['b:2'] }]])
    assert.deepEqual((await ft.searchNoContent('books', '@year:[2010 +inf]')).documents, ['b:3'])
    const STEPS = [
      { type: 'GROUPBY', properties: '@kind', REDUCE: { type: 'MAX', property: '@year', AS: 'last' } },
      { type: 'SORTBY', BY: '@last' },
    ]
    const rows = [
      { kind: 'home', last: '1999' },
      { kind: 'toy', last: '2020' },
    ]
    assert.deepEqual(plain((await ft.aggregate('books', '*', { STEPS })).results), rows)
    const { cursor } = await ft.aggregateWithCursor('books', '*', { STEPS, COUNT: 1 })
    assert.deepEqual(plain((await ft.cursorRead('books', cursor)).results), rows.slice(1))
    assert.equal(Number((await ft.info('books')).num_docs), 3)
    assert.deepEqual([...(await ft.tagVals('books', 'kind'))], ['home', 'toy'])
    assert.equal((await ft.spellCheck('books', 'harbur'))[0].suggestions[0].suggestion, 'harbor')
    await ft.sugAdd('titles', 'Red Kite', 1)
    assert.deepEqual(await ft.sugGet('titles', 'red'), ['Red Kite'])

    const at = { type: 'VECTOR', AS: 'at', ALGORITHM: 'HNSW', TYPE: 'FLOAT32', DIM: 2, DISTANCE_METRIC: 'L2' }
    await ft.create('points', { '$.at': at }, { ON: 'JSON' })
    for (const point of POINTS) await client.json.set(point.name, '$', point)
    const nearest = await ft.search('points', NEAREST, {
      PARAMS: { to: Buffer.from(Float32Array.of(0, 3).buffer) },
    })
    assert.deepEqual(plain(nearest.documents), [{ id: 'north', value: { distance: '4', ...POINTS[1] } }])

    await ft.dropIndex('books', { DD: true })
    assert.deepEqual([[...(await ft._list())], await client.exists('b:1')], [['points'], 0])
  })
}
