// What the recorded cases cannot show of aggregations, hybrid search and spelling: cursors, users and limits.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { open } from 'minium'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { eventually, openFor } from '../support/stores.mjs'

const run = (db, line, ...more) => db.call(...line.split(' '), ...more)
const rowsOf = async (...args) => (await run(...args)).slice(1)
const SCHEMA = 't TEXT g TAG n NUMERIC v VECTOR FLAT 6 TYPE UINT8 DIM 1 DISTANCE_METRIC L2'

async function withDocuments(t, options) {
  const db = await openFor(t, options)
  await run(db, `FT.CREATE i SCHEMA ${SCHEMA}`)
  await db.hset('open:1', { t: 'walked harbor', g: 'x', n: 1, v: 'a' })
  await db.hset('open:2', { t: 'harbor harbor', g: 'x', n: 2, v: 'c' })
  await db.hset('shut:1', { t: 'harbour secret', g: 'y', n: 40, v: 'b' })
  return db
}

async function clientAs(t, db, user, keys) {
  await run(db, `ACL SETUSER ${user} on nopass +@all ${keys}`)
  const client = db.duplicate()
  t.after(() => client.close())
  await client.auth(user, 'any')
  return client
}

const openCursor = async (db, more = '') =>
  (await run(db, `FT.AGGREGATE i * LOAD 1 @n WITHCURSOR COUNT 1${more}`))[1]
const fill = (db, count, fields) =>
  Promise.all(Array.from({ length: count }, (_, n) => db.hset(`d:${n}`, { n, ...fields })))

describe('pipelines', () => {
  test('a LIMIT joins the SORTBY before or after it, but not across a GROUPBY', async (t) => {
    const db = await withDocuments(t)
    assert.deepEqual(await run(db, 'FT.AGGREGATE i * LIMIT 0 1 SORTBY 2 @n DESC'), [3, ['n', '40']])
    assert.deepEqual(await run(db, 'FT.AGGREGATE i * LIMIT 0 0'), [3])
    const line = 'FT.AGGREGATE i * SORTBY 1 @n MAX 2 GROUPBY 0 REDUCE SUM 1 @n AS s LIMIT 0 9'
    assert.deepEqual(await rowsOf(db, line), [['s', '3']])
  })

  test('after LOAD *, a step can read any field of a hash, and no column comes twice', async (t) => {
    const db = await withDocuments(t)
    await db.hset('shut:1', 'note', 'hi')
    assert.deepEqual(await rowsOf(db, 'FT.AGGREGATE i secret LOAD * APPLY upper(@note) AS g'), [
      ['t', 'harbour secret', 'n', '40', 'v', 'b', 'note', 'hi', 'g', 'HI'],
    ])
  })

  test('matched_terms gives the words or stems that each document has', async (t) => {
    const db = await withDocuments(t)
    const rows = await rowsOf(db, 'FT.AGGREGATE i walking|harbor|@g:{y} APPLY matched_terms() AS m')
    assert.deepEqual(
      rows.map(([, terms]) => terms?.sort()),
      [['harbor', 'walk'], ['harbor'], undefined],
    )
  })

  test('RANDOM_SAMPLE picks each value about as often', async (t) => {
    const db = await withDocuments(t)
    const picks = { 1: 0, 2: 0, 40: 0 }
    for (let round = 0; round < 900; round++) {
      const [[, sample]] = await rowsOf(db, 'FT.AGGREGATE i * GROUPBY 0 REDUCE RANDOM_SAMPLE 2 @n 2')
      assert.equal(new Set(sample).size, 2)
      for (const value of sample) picks[value]++
    }
    for (const count of Object.values(picks)) assert(Math.abs(count - 600) < 100, JSON.stringify(picks))
  })

  test('what passes a limit is refused', async (t) => {
    const db = await withDocuments(t)
    const refusals = [
      [' FILTER 1'.repeat(257), /256 steps/],
      [` GROUPBY 0${' REDUCE COUNT 0'.repeat(257)}`, /256 steps/],
      [` LOAD 1025${' @n'.repeat(1025)}`, /1024 fields/],
      [` SORTBY 9${' @n'.repeat(9)}`, /8 keys/],
      [' GROUPBY 0 REDUCE RANDOM_SAMPLE 2 @n 1001', /1000 values/],
      [' GROUPBY 1 @g REDUCE COUNT 0 AS g', /`g` specified more than once/],
      [' GROUPBY 1 @g LOAD 1 @n', /LOAD cannot come after GROUPBY/],
      [' GROUPBY 99999999999 @g', /Expected an argument/],
    ]
    for (const [steps, error] of refusals) await assert.rejects(run(db, `FT.AGGREGATE i *${steps}`), error)
  })

  test('lists that multiply into too much work or too many groups are refused', async (t) => {
    const db = await withDocuments(t)
    const lists = [...'abcd'].map((name) => `APPLY split(@list) AS ${name}`).join(' ')
    const line = `FT.AGGREGATE i secret LOAD 1 @list ${lists} GROUPBY 4 @a @b @c @d`
    await db.hset('shut:1', 'list', 'x,'.repeat(1000))
    await assert.rejects(run(db, line), /too much work/)
    await db.hset('shut:1', 'list', Array.from({ length: 100 }, (_, n) => `${n}`.padEnd(5000, '.')).join())
    await assert.rejects(run(db, line), /too much (memory|work)/)
    assert.deepEqual(await rowsOf(db, 'FT.AGGREGATE i * GROUPBY 0 REDUCE COUNT 0 AS n'), [['n', '3']])
  })
})

describe('cursors', () => {
  test('a later batch shows documents as they then are, however many writes came between', async (t) => {
    const db = await withDocuments(t)
    const id = await openCursor(db)
    for (let n = 0; n < 2000; n++) await db.hset('shut:1', 'n', n)
    await db.del('open:2')
    await db.hset('new', 'n', 7)
    assert.deepEqual(await run(db, `FT.CURSOR READ i ${id} COUNT 5`), [[1, ['n', '1999']], 0])
    await assert.rejects(run(db, `FT.CURSOR READ i ${id}`), /Cursor not found/)
  })

  test('one holds keys and not documents, and gives its memory back when it has been idle', async (t) => {
    const db = await withDocuments(t)
    await fill(db, 2000, { large: 'x'.repeat(2000) })
    const used = async () => Number(/used_memory:(\d+)/.exec(await db.info('memory'))[1])
    await run(db, 'FT.AGGREGATE i * LIMIT 0 0')
    const before = await used()
    await run(db, 'FT.AGGREGATE i * LOAD * WITHCURSOR COUNT 1')
    const held = await used()
    assert(held - before < 2000 * 100, `it takes ${held - before} bytes`)
    await run(
      db,
      'FT.AGGREGATE i * LOAD 1 @large APPLY upper(@large) AS u SORTBY 1 @u MAX 2000 WITHCURSOR COUNT 1 MAXIDLE 20',
    )
    await eventually(async () => (await used()) - held < 100_000)
  })

  test('reading keeps one alive for MAXIDLE', async (t) => {
    let time = 1000
    const db = await withDocuments(t, { now: () => time })
    const id = await openCursor(db, ' MAXIDLE 100')
    time += 99
    assert.equal((await run(db, `FT.CURSOR READ i ${id}`))[1], id)
    time += 99
    assert.equal((await run(db, `FT.CURSOR READ i ${id}`))[1], id)
    time += 100
    await assert.rejects(run(db, `FT.CURSOR READ i ${id}`), /Cursor not found/)
  })

  test('an index can have 128, which end with it', async (t) => {
    const db = await withDocuments(t)
    const ids = await Promise.all(Array.from({ length: 128 }, () => openCursor(db)))
    const info = await run(db, 'FT.INFO i')
    assert.deepEqual(info[info.indexOf('cursor_stats') + 1].slice(-2), ['index_total', 128])
    await assert.rejects(openCursor(db), /128 cursors/)
    assert.equal(await run(db, `FT.CURSOR DEL i ${ids[0]}`), 'OK')
    assert.notEqual(await openCursor(db), 0)
    await run(db, 'FT.DROPINDEX i')
    await run(db, `FT.CREATE i SCHEMA ${SCHEMA}`)
    await assert.rejects(run(db, `FT.CURSOR READ i ${ids[1]}`), /Cursor not found/)
    assert.notEqual(await openCursor(db), 0)
  })

  test('one belongs to its user and its index, until the rules of that user change', async (t) => {
    const db = await withDocuments(t)
    await run(db, 'FT.CREATE other SCHEMA n NUMERIC')
    const [ada, bob] = [await clientAs(t, db, 'ada', '~*'), await clientAs(t, db, 'bob', '~*')]
    const id = await openCursor(ada)
    await assert.rejects(run(bob, `FT.CURSOR READ i ${id}`), /Cursor not found/)
    await assert.rejects(run(bob, `FT.CURSOR DEL i ${id}`), /does not exist/)
    await assert.rejects(run(ada, `FT.CURSOR READ other ${id}`), /Cursor not found/)
    const again = db.duplicate()
    t.after(() => again.close())
    await again.auth('ada', 'any')
    assert.deepEqual(await run(again, `FT.CURSOR READ i ${id}`), [[1, ['n', '2']], id])
    await run(db, 'ACL SETUSER ada resetkeys ~open:*')
    await assert.rejects(run(ada, `FT.CURSOR READ i ${id}`), /Cursor not found/)
  })
})

describe('hybrid search', () => {
  const results = async (db, middle) => (await run(db, `FT.HYBRID i SEARCH ${middle} PARAMS 2 q a`))[3]

  test('each score can have a name, and WINDOW cuts both rankings', async (t) => {
    const db = await withDocuments(t)
    const line = 'harbor SCORER DOCSCORE YIELD_SCORE_AS s VSIM @v $q KNN 2 K 9 YIELD_SCORE_AS d'
    assert.deepEqual(
      await results(db, `${line} COMBINE LINEAR 8 ALPHA 2 BETA 4 WINDOW 2 YIELD_SCORE_AS all LOAD 1 @__key`),
      [
        ['__key', 'open:1', 's', '1', 'd', '1', 'all', '6'],
        ['__key', 'open:2', 's', '1', 'all', '2'],
        ['__key', 'shut:1', 'd', '0.5', 'all', '2'],
      ],
    )
  })

  test('the fused rows go through a pipeline', async (t) => {
    const db = await withDocuments(t)
    const steps = 'GROUPBY 1 @g REDUCE COUNT 0 AS n FILTER @n>1'
    assert.deepEqual(await results(db, `secret VSIM @v $q FILTER 1 @g:{x} ${steps}`), [['g', 'x', 'n', '2']])
  })

  test('faults are named', async (t) => {
    const db = await withDocuments(t)
    await assert.rejects(results(db, 'a VSIM @t $q'), /Expected a VECTOR field `t`/)
    await assert.rejects(results(db, 'a VSIM @v $other'), /Parameter not found/)
    await assert.rejects(results(db, 'a VSIM @v $q KNN 2 EF_RUNTIME 1'), /Missing K/)
    await assert.rejects(results(db, 'a VSIM @v $q COMBINE RRF 2 ALPHA 1'), /`ALPHA` in COMBINE/)
  })

  test('a transaction that watches one does not fail for its duration', async (t) => {
    const db = await withDocuments(t)
    for (const [key, succeeds] of [
      ['open:9', false],
      ['unrelated', true],
    ]) {
      await run(db, 'MINIUM.WATCH FT.HYBRID i SEARCH harbor VSIM @v $q PARAMS 2 q a')
      await db.hset(key, succeeds ? 'g' : 't', 'harbor')
      assert.equal((await db.multi().ping().exec()) !== null, succeeds)
    }
  })
})

describe('spelling', () => {
  test('words of documents that have gone are neither right nor suggested', async (t) => {
    const db = await withDocuments(t)
    await db.del('shut:1')
    assert.deepEqual(await run(db, 'FT.SPELLCHECK i', 'Harbour secrex harbour the'), [
      ['TERM', 'harbour', [['1', 'harbor']]],
      ['TERM', 'secrex', []],
    ])
  })

  for (const from of ['log', 'snapshot']) {
    test(`dictionaries come back from the ${from}, and FLUSHALL drops them`, async (t) => {
      const dir = scratchDir()
      const first = await open({ dir })
      await run(first, 'FT.DICTADD d pear fig fig')
      await run(first, 'FT.DICTADD dd plum')
      await run(first, 'FT.DICTDEL d fig')
      if (from === 'snapshot') await first.save()
      await first.close()
      const db = await openFor(t, { dir })
      assert.deepEqual(await db.ft.dictdump('d'), ['pear'])
      await db.flushall()
      assert.deepEqual(await db.ft.dictdump('d'), [])
    })
  }
})

test('nothing shows a key that the user may not read', async (t) => {
  const ada = await clientAs(t, await withDocuments(t), 'ada', '~open:* %W~shut:*')
  assert.deepEqual(await run(ada, 'FT.AGGREGATE i * GROUPBY 1 @g REDUCE SUM 1 @n AS s'), [
    1,
    ['g', 'x', 's', '3'],
  ])
  assert.deepEqual(await run(ada, `FT.CURSOR READ i ${await openCursor(ada)} COUNT 9`), [[1, ['n', '2']], 0])
  for (const neighbours of ['KNN 2 K 9', 'RANGE 2 RADIUS 9']) {
    const reply = await run(ada, `FT.HYBRID i SEARCH secret VSIM @v $q ${neighbours} LOAD 1 @n PARAMS 2 q a`)
    assert.deepEqual(reply.slice(0, 4), [
      'total_results',
      2,
      'results',
      [
        ['n', '1'],
        ['n', '2'],
      ],
    ])
  }
  assert.deepEqual(await run(ada, 'FT.SPELLCHECK i', 'secret secrex harbur'), [
    ['TERM', 'secret', []],
    ['TERM', 'secrex', []],
    ['TERM', 'harbur', [['1', 'harbor']]],
  ])
})
