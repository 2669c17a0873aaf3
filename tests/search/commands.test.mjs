// What the recorded cases cannot show: indexes among Minium's other features, its own commands, and its limits.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { connect, open } from 'minium'
import { open as openLite } from 'minium/lite'
import { serve } from 'minium/server'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { clientFor, redisFor } from '../network/support.mjs'
import { respClientFor } from '../support/resp.mjs'
import { eventually, openFor } from '../support/stores.mjs'

const run = (db, line) => db.call(...line.split(' '))
const keysOf = async (db, query, index = 'i') =>
  (await db.call('FT.SEARCH', index, query, 'NOCONTENT', 'LIMIT', 0, 1000, 'DIALECT', 2)).slice(1).sort()
const countOf = async (db, query) => (await db.call('FT.SEARCH', 'i', query, 'LIMIT', 0, 0, 'DIALECT', 2))[0]
const fill = (db, count) =>
  Promise.all(Array.from({ length: count }, (_, n) => db.hset(`d:${n}`, { t: `many words number${n}`, n })))

async function indexed(db) {
  await run(db, 'FT.CREATE i PREFIX 1 d: SCHEMA t TEXT g TAG n NUMERIC')
  await run(db, 'HSET d:a t sofa g red n 1')
  await run(db, 'HSET d:b t table g blue n 2')
  return db
}

async function serverFor(t) {
  const server = await serve({ port: 0, httpPort: 0 })
  t.after(() => server.close())
  return Object.assign(server, { port: Number(new URL(server.url).port) })
}

describe('definitions', () => {
  async function define(db) {
    await indexed(db)
    await run(db, 'FT.ALIASADD shop i')
    await run(db, 'FT.SYNUPDATE i seats sofa couch')
    await run(db, 'FT.CREATE dropped SCHEMA t TEXT')
    await run(db, 'FT.DROPINDEX dropped')
  }

  async function check(db) {
    assert.deepEqual(await run(db, 'FT._LIST'), ['i'])
    assert.deepEqual(await keysOf(db, 'couch', 'shop'), ['d:a'])
  }

  for (const from of ['log', 'snapshot']) {
    test(`come back from the ${from}, and stay through minium/lite`, async (t) => {
      const dir = scratchDir()
      for (const [opener, action] of [
        [open, define],
        [openLite, (db) => db.set('k', 1)],
      ]) {
        const db = await opener({ dir })
        await action(db)
        if (from === 'snapshot') await db.save()
        await db.close()
      }
      await check(await openFor(t, { dir }))
    })
  }

  test('are stored without any key, and a flush of no keys drops them for good', async () => {
    const dir = scratchDir()
    for (const [line, names] of [
      ['FT.CREATE i SCHEMA t TEXT', []],
      ['FLUSHALL', ['i']],
      ['PING', []],
    ]) {
      const db = await open({ dir })
      assert.deepEqual(await run(db, 'FT._LIST'), names)
      await run(db, line)
      await db.close()
    }
  })

  test('reach a replica in its snapshot and in its stream', async (t) => {
    const [primary, early, late] = [await serverFor(t), await serverFor(t), await serverFor(t)]
    const db = await connect(primary.url)
    t.after(() => db.close())
    await run(late.db, 'FT.CREATE own SCHEMA t TEXT')
    await run(early.db, `REPLICAOF 127.0.0.1 ${primary.port}`)
    await db.set('k', 1)
    await db.wait(1, 0)
    await define(db)
    await run(late.db, `REPLICAOF 127.0.0.1 ${primary.port}`)
    await db.wait(2, 0)
    for (const replica of [early, late]) await check(replica.db)
    await run(db, 'RENAME d:a d:c')
    await db.wait(2, 0)
    for (const replica of [early, late]) assert.deepEqual(await keysOf(replica.db, 'sofa'), ['d:c'])
    await run(db, 'FT.DROPINDEX i DD')
    await db.wait(2, 0)
    assert.deepEqual([await run(early.db, 'FT._LIST'), await early.db.keys('*')], [[], ['k']])
  })

  test('do not cost a Redis replica the other writes of their transaction', async (t) => {
    const [primary, redis] = [await serverFor(t), await redisFor(t)]
    const [db, replica] = [await clientFor(t, primary.url), await clientFor(t, redis.tcp)]
    await run(replica, `REPLICAOF 127.0.0.1 ${primary.port}`)
    await indexed(db)
    await db.wait(1, 0)
    await db
      .multi()
      .call('FT.DROPINDEX', 'i', 'DD')
      .call('FT.CREATE', 'j', 'SCHEMA', 't', 'TEXT')
      .set('k', 1)
      .exec()
    await db.wait(1, 0)
    assert.deepEqual(await replica.keys('*'), ['k'])
  })

  test('pass through export and import, and an import that fails leaves them as they were', async (t) => {
    const [db, copy] = [await openFor(t), await openFor(t)]
    await define(db)
    await copy.import(await db.export())
    await check(copy)
    const file = 'FT.CREATE new SCHEMA t TEXT\nHSET d:z t sofa\nINCR d:z\n'
    for (const replace of [false, true]) {
      await assert.rejects(copy.import(file, { replace }), /WRONGTYPE/)
      await check(copy)
    }
  })

  test('are read from these stored records, in every later release', async (t) => {
    const db = await openFor(t)
    const records = [
      ['ashop', 'i'],
      ['ii', '\0\0*3\r\n$6\r\nSCHEMA\r\n$1\r\nt\r\n$4\r\nTEXT\r\n'],
      ['ri', '\x01\0\0\0\0\0\0\0'],
      ['s\x01\0\0\0icouch', '*1\r\n$5\r\nseats\r\n'],
      ['s\x01\0\0\0isofa', '*1\r\n$5\r\nseats\r\n'],
      ['d\x01\0\0\0wkelp', ''],
    ]
    for (const record of records) await db.call('MINIUM', 'CATALOG', ...record)
    await run(db, 'HSET d:a t sofa')
    await check(db)
    assert.deepEqual(await run(db, 'FT.DICTDUMP w'), ['kelp'])
  })

  test('that cannot be read are an error, and can be dropped', async (t) => {
    const db = await openFor(t)
    await run(db, 'MINIUM CATALOG ii \0\0nonsense')
    await assert.rejects(keysOf(db, '*'), /stored definition cannot be read/)
    await run(db, 'FT.DROPINDEX i')
    assert.deepEqual(await run(db, 'MINIUM CATALOG'), [])
  })
})

describe('an index is exact', () => {
  test('for database 0 alone, through MOVE, SWAPDB and FLUSHDB', async (t) => {
    const db = await indexed(await openFor(t))
    await run(db, 'MOVE d:a 1')
    assert.deepEqual(await keysOf(db, '*'), ['d:b'])
    await run(db, 'SWAPDB 0 1')
    assert.deepEqual(await keysOf(db, '*'), ['d:a'])
    for (const line of ['SELECT 1', 'HSET d:c t sofa', 'FLUSHDB', 'SELECT 0']) await run(db, line)
    assert.deepEqual(await keysOf(db, 'sofa'), ['d:a'])
  })

  test('when a RENAME replaces a document', async (t) => {
    const db = await indexed(await openFor(t))
    await keysOf(db, '*')
    await run(db, 'RENAME d:a d:b')
    assert.deepEqual([await keysOf(db, 'table'), await keysOf(db, 'sofa')], [[], ['d:b']])
  })

  test('through chains of RENAME between two searches', async (t) => {
    const db = await indexed(await openFor(t))
    await keysOf(db, '*')
    const batch = db.multi()
    for (const line of [
      'RENAME d:a d:c',
      'HSET d:x t desk',
      'RENAME d:b d:y',
      'RENAME d:x d:y',
      'RENAME d:c d:x',
    ]) {
      batch.call(...line.split(' '))
    }
    await batch.exec()
    const found = await Promise.all(['sofa', 'table', 'desk'].map((word) => keysOf(db, word)))
    assert.deepEqual(found, [['d:x'], [], ['d:y']])
  })

  test('under eviction', async (t) => {
    const db = await indexed(
      await openFor(t, { config: { maxmemory: '3mb', 'maxmemory-policy': 'allkeys-lru' } }),
    )
    await fill(db, 40_000)
    const [[, [total]], [, size]] = await db
      .multi()
      .call('FT.SEARCH', 'i', '*', 'LIMIT', 0, 0)
      .dbsize()
      .exec()
    assert(size > 2000 && size < 40_000, `${size} keys are left`)
    assert.equal(total, size)
  })

  test('while it is being built: a search waits, and other connections do not', async (t) => {
    const db = await openFor(t)
    const other = db.duplicate()
    await fill(db, 30_000)
    await run(db, 'FT.CREATE i SCHEMA t TEXT')
    const events = []
    const search = countOf(db, 'many').then((count) => events.push(count))
    const behind = db.del('d:1').then(() => events.push('behind'))
    await (await other).del('d:0').then(() => events.push('other'))
    await Promise.all([search, behind])
    assert.deepEqual(events, ['other', 29_999, 'behind'])
  })

  test('for a caller that cannot wait, and after one that has gone', async (t) => {
    const db = await openFor(t)
    await fill(db, 20_000)
    const gone = await db.duplicate()
    await run(db, 'FT.CREATE i SCHEMA t TEXT')
    const abandoned = countOf(gone, 'many').catch(() => {})
    await gone.close()
    await abandoned
    const search = ['FT.SEARCH', 'i', 'many', 'LIMIT', 0, 0]
    for (const [field, call] of Object.entries({
      a: () => db.sync.call(...search),
      b: () => db.eval('return redis.call(unpack(ARGV))', 0, ...search),
      c: async () =>
        (
          await db
            .multi()
            .call(...search)
            .exec()
        )[0][1],
    })) {
      await run(db, `FT.ALTER i SCHEMA ADD ${field} TAG`)
      assert.deepEqual(await call(), [20_000])
    }
  })
})

test('a user sees nothing of the keys that it may not read', async (t) => {
  const db = await openFor(t)
  await run(
    db,
    'FT.CREATE i SCHEMA t TEXT g TAG n NUMERIC v VECTOR FLAT 6 TYPE INT8 DIM 1 DISTANCE_METRIC L2',
  )
  await run(db, 'HSET own t sofa g red v z')
  await run(db, 'HSET secret t sofas g hidden v a')
  await run(db, 'HSET secret:bad n hidden')
  await run(db, 'ACL SETUSER ada on nopass +@all ~own %W~secret*')
  await run(db, 'AUTH ada any')
  for (const query of [
    '*',
    'sofa',
    '-nothing',
    '@g:{red|hidden}',
    '*=>[KNN 1 @v $q]',
    '@v:[VECTOR_RANGE 999 $q]',
  ]) {
    const reply = await db.call('FT.SEARCH', 'i', query, 'NOCONTENT', 'PARAMS', 2, 'q', 'a', 'DIALECT', 2)
    assert.deepEqual(reply, [1, 'own'], query)
  }
  assert.deepEqual(await run(db, 'MINIUM.TRACK name FT.SEARCH i * NOCONTENT'), [1, 'own'])
  assert.deepEqual(await run(db, 'FT.TAGVALS i g'), ['red'])
  for (const line of ['FT.INFO i', 'FT.EXPLAIN i so*', 'FT.PROFILE i SEARCH QUERY *']) {
    assert.doesNotMatch(JSON.stringify(await run(db, line)), /secret|sofas|'hidden/)
  }
  await run(db, 'ACL SETUSER ada resetkeys ~own')
  await assert.rejects(run(db, 'FT.DROPINDEX i DD'), /NOPERM/)
  await run(db, 'ACL SETUSER ada -ft.search')
  for (const lead of [
    'MINIUM.TRACK name FT.SEARCH i',
    'MINIUM.WATCH FT.SEARCH i',
    'FT.PROFILE i SEARCH QUERY',
  ]) {
    await assert.rejects(run(db, `${lead} *`), /NOPERM/)
  }
  await run(db, 'ACL SETUSER ada -@json')
  await assert.rejects(run(db, 'MINIUM.PUT own {}'), /NOPERM/)
  assert.equal(await db.exists('own'), 1)
})

describe('a change of a result', () => {
  test('is told to MINIUM.TRACK once, and no other write is', async (t) => {
    const server = await serverFor(t)
    const [db, client] = [await indexed(server.db), await respClientFor(t, server.port)]
    await client.call('HELLO', 3)
    await client.call('CLIENT', 'TRACKING', 'ON')
    const track = (name, index, query) => client.call('MINIUM.TRACK', name, 'FT.SEARCH', index, query)
    await Promise.all([
      track('red', 'i', '@g:{red}'),
      track('blue', 'i', '@g:{blue}'),
      track('later', 'j', '*'),
    ])
    for (const [line, expected] of [
      ['HSET d:b t desk', ['blue']],
      ['HSET d:b t bench', ['blue']],
      ['HSET d:c g green', ['blue']],
      ['FT.CREATE j SCHEMA t TEXT', ['blue', 'later']],
      ['PEXPIRE d:a 1', ['blue', 'later', 'red']],
    ]) {
      await run(db, line)
      await eventually(() => client.pushes.length >= expected.length)
      assert.deepEqual(
        client.pushes.map(({ items }) => items[1].items[0].text),
        expected,
      )
    }
  })

  test('fails the transaction after MINIUM.WATCH, and no other write does', async (t) => {
    const server = await serverFor(t)
    const [db, client] = [await indexed(server.db), await respClientFor(t, server.port)]
    for (const [line, expected] of [
      ['HSET d:b t desk', '*0\r\n'],
      ['HSET d:c g red', '*-1\r\n'],
    ]) {
      await client.call('MINIUM.WATCH', 'FT.SEARCH', 'i', '@g:{red}')
      await run(db, line)
      await client.call('MULTI')
      assert.equal((await client.call('EXEC')).raw, expected)
    }
  })
})

test("MINIUM.FIND keeps a ranking's order from page to page, although writes change its statistics", async (t) => {
  const db = await openFor(t)
  await run(db, 'MINIUM.INDEX i ON JSON SCHEMA $.t AS t TEXT')
  const put = (id, t) => db.json.set(`d:${id}`, '$', { id, t })
  for (let id = 0; id < 40; id++)
    await put(id, `${'kelp '.repeat(1 + (id % 5))}${'moss '.repeat(1 + (id % 7))}`)
  const find = (...rest) => db.call('MINIUM.FIND', 'i', 'TEXT', 'kelp moss', 0, ...rest)
  const [expected, found] = [JSON.parse((await find('LIMIT', 40))[2]), []]
  for (let after = []; after; ) {
    const [, next, text] = await find('LIMIT', 3, ...after)
    found.push(...JSON.parse(text))
    for (let n = 0; n < 20; n++) await put(`${found.length}:${n}`, `kelp ${'reef '.repeat(n)}`)
    after = next && ['AFTER', next]
  }
  assert.deepEqual(found, expected)
})

describe('MINIUM.PUT', () => {
  const singles = Float32Array.of(0.1, -2, -0, 3e38)

  test('stores what JSON.SET would, and logs it as that', async (t) => {
    const dir = scratchDir()
    let db = await open({ dir })
    t.after(() => db.close())
    const doubles = Float64Array.from({ length: 2000 }, (_, at) => Math.sin(at))
    await db.call('MINIUM.PUT', 'k', '{"a":0,"b":{"c":0},"d":1}', '$.a', 4, singles, '$.b.c', 8, doubles)
    await db.call('JSON.SET', 'text', '$', JSON.stringify({ a: [...singles], b: { c: [...doubles] }, d: 1 }))
    const expected = await run(db, 'JSON.GET text')
    assert.equal(await run(db, 'JSON.GET k'), expected)
    await db.close()
    db = await open({ dir })
    assert.equal(await run(db, 'JSON.GET k'), expected)
  })

  test('gives arrays that come back from a DUMP, with runs of each kind of number', async (t) => {
    const db = await openFor(t)
    const mixed = [...singles, 0.1, 0.2, 0.5, 7, ...singles, Math.PI]
    await db.call('MINIUM.PUT', 'k', '[0]', '$[0]', 8, Float64Array.from(mixed))
    await db.restore('copy', 0, await db.dumpBuffer('k'))
    assert.equal(JSON.stringify(await db.json.get('copy')), JSON.stringify([mixed]))
  })

  test('changes nothing when it is refused', async (t) => {
    const db = await openFor(t)
    await db.set('string', 'v')
    for (const [words, error] of [
      [['k', '{"a":0}', '$.a', 4], /wrong number of arguments/],
      [['k', '{"a":0}', '$.a', 2, singles], /finite floats/],
      [['k', '{"a":0}', '$.a', 8, 'abcd'], /finite floats/],
      [['k', '{"a":0}', '$.a', 4, Float32Array.of(Number.NaN)], /finite floats/],
      [['k', '{"a":0}', '$.b', 4, singles], /Path does not exist/],
      [['k', '{"a":', '$.a', 4, singles], /EOF while parsing/],
      [['k', '[0]', ...Array(1025).fill(['$[0]', 4, '']).flat()], /1024 vectors/],
      [['string', '{}'], /wrong Redis type/],
    ])
      await assert.rejects(db.call('MINIUM.PUT', ...words), error)
    assert.deepEqual([await db.keys('*'), await db.get('string')], [['string'], 'v'])
  })
})

test('FT.EXPLAIN and FT.EXPLAINCLI show the terms that the index has', async (t) => {
  const db = await indexed(await openFor(t))
  const lines = ['all of', '  in any text: "table", stem "tabl"', '  not', '    "n" from 1 to 2']
  const words = ['i', 'table -@n:[1 2]', 'DIALECT', 2]
  assert.deepEqual(await db.call('FT.EXPLAINCLI', ...words), lines)
  assert.equal(await db.call('FT.EXPLAIN', ...words), `${lines.join('\n')}\n`)
})

test('SUMMARIZE keeps the passages with the most matches, in their order', async (t) => {
  const db = await indexed(await openFor(t))
  await db.hset('d:a', 't', 'kelp one two three four five kelp kelp six seven eight nine, Kelp ten kelp end')
  const [, , [, text]] = await run(
    db,
    'FT.SEARCH i kelp RETURN 1 t SUMMARIZE FRAGS 2 LEN 4 HIGHLIGHT TAGS [ ]',
  )
  assert.equal(text, 'five [kelp] [kelp] six... nine, [Kelp] ten [kelp]... ')
})

test('what is not supported, or past a limit, is refused with the cause', async (t) => {
  const db = await indexed(await openFor(t))
  await fill(db, 5000)
  const create = (rest) => `FT.CREATE j ${rest}`.split(' ')
  const search = (query) => ['FT.SEARCH', 'i', query, 'DIALECT', 2]
  for (const [words, cause] of [
    [create('SCHEMA a GEOSHAPE'), /not support GEOSHAPE/],
    [create('SCHEMA a TEXT PHONETIC dm:en'), /not support PHONETIC/],
    [create('SCHEMA a VECTOR SVS-VAMANA 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2'), /SVS/],
    [create('TEMPORARY 9 SCHEMA a TEXT'), /not support TEMPORARY/],
    [create(`SCHEMA ${Array.from({ length: 1025 }, (_, n) => `f${n} TAG`).join(' ')}`), /1024 fields/],
    [['FT.SYNUPDATE', 'i', 'g', 'w'.repeat(17 << 20)], /16 MiB/],
    [search('('.repeat(100_000)), /nested 64 deep/],
    [search('-'.repeat(100_000)), /nested 64 deep/],
    [search('a '.repeat(600_000)), /1 MiB/],
    [search('nu* '.repeat(100_000)), /too much work/],
  ]) {
    await assert.rejects(db.call(...words), cause)
  }
  assert.deepEqual(await keysOf(db, `${'('.repeat(60)}sofa${')'.repeat(60)}`), ['d:a'])
})
