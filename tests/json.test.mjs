// db.json, the clients that have JSON methods of their own, and what the recorded cases cannot show.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { describe, test } from 'node:test'
import { Redis as Upstash } from '@upstash/redis'
import { connect } from 'minium'
import { open as openLite } from 'minium/lite'
import { serve } from 'minium/server'
import { createClient } from 'redis'
import { openFor } from './support/stores.mjs'

const ISSUE = { title: 'Crash', votes: 1, open: true, tags: ['ui'], author: { name: 'Ada' } }

async function withIssue(t, options) {
  const db = await openFor(t, options)
  await db.json.set('k', '$', ISSUE)
  return db
}

async function serverFor(t) {
  const server = await serve({ port: 0, httpPort: 0 })
  t.after(() => server.close())
  return server
}

/** Gives the values that a callback gets, one for each call of `next`. */
function inbox() {
  const target = new EventTarget()
  const values = []
  return {
    add: (value) => values.push(value) && target.dispatchEvent(new Event('value')),
    next: async () => (values.length > 0 || (await once(target, 'value'))) && values.shift(),
  }
}

describe('db.json', () => {
  test('takes and gives JavaScript values', async (t) => {
    const db = await withIssue(t)
    assert.deepEqual(await db.json.get('k'), ISSUE)
    assert.deepEqual(await db.json.get('k', '$.title', '$.no'), { '$.title': ['Crash'], '$.no': [] })
    assert.equal(await db.json.get('none'), null)
    assert.equal(await db.json.set('k', '$.title', 'NX', { nx: true }), null)
    assert.deepEqual(await db.json.arrappend('k', '$.tags', ['a', 'b'], null), [3])
    assert.equal(await db.json.arrinsert('k', '.tags', 0, { a: 1 }, 2), 5)
    assert.deepEqual(await db.json.arrindex('k', '$.tags', ['a', 'b'], 1), [3])
    assert.deepEqual(await db.json.arrpop('k', '$.tags', 0), [{ a: 1 }])
    assert.deepEqual(await db.json.numincrby('k', '$.*', 0.5), [null, 1.5, null, null, null])
    assert.equal(await db.json.toggle('k', '.open'), false)
    assert.deepEqual(await db.json.toggle('k', '$.open'), [1])
    assert.deepEqual(await db.json.strappend('k', '$.title', '!'), [6])
    assert.equal(await db.json.merge('k', '$', { author: null, tags: [] }), 'OK')
    assert.equal(await db.json.mset('a', '$', [1], 'b', '$', '1'), 'OK')
    assert.equal(await db.json.strappend('b', '"'), 2)
    assert.deepEqual(await db.json.mget(['a', 'b', 'none', 'k'], '.'), [
      [1],
      '1"',
      null,
      { title: 'Crash!', votes: 1.5, open: true, tags: [] },
    ])
    assert.equal(await db.call('JSON.GET', 'a', '$'), '[[1]]')
    assert.equal(db.json, db.json)
  })

  test('refuses what JSON cannot hold', async (t) => {
    const db = await withIssue(t)
    for (const value of [undefined, () => {}, 1n])
      await assert.rejects(db.json.set('k', '$', value), TypeError)
    assert.deepEqual(await db.json.get('k'), ISSUE)
  })

  test('is on sync, batches and transactions', async (t) => {
    const db = await withIssue(t)
    assert.deepEqual(db.sync.json.get('k', '$.tags'), [['ui']])
    for (const batch of [db.pipeline(), db.multi()]) {
      const outcomes = await batch.json.set('n', '$', { a: 1 }).getBuffer('none').json.get('n').exec()
      assert.deepEqual(outcomes.flat(), [null, 'OK', null, null, null, { a: 1 }])
    }
    let runs = 0
    const results = await db.transaction(async (read, write) => {
      const { votes } = await read.json.get('k')
      if (runs++ === 0) await db.json.numincrby('k', '$.votes', 10)
      return write.json.set('k', '$.votes', votes * 2).json.get('k', '.votes')
    })
    assert.deepEqual([results, runs], [['OK', 22], 2])
  })

  test('is followed by live queries', async (t) => {
    const [db, results] = [await withIssue(t), inbox()]
    db.live((db) => db.json.mget('other', 'k', '.votes'), results.add)
    assert.deepEqual(await results.next(), [null, 1])
    await db.json.numincrby('k', '.votes', 1)
    assert.deepEqual(await results.next(), [null, 2])
  })
})

describe('other clients', () => {
  for (const RESP of [2, 3]) {
    test(`node-redis, in RESP${RESP}`, async (t) => {
      const client = await createClient({ url: (await serverFor(t)).url, RESP }).connect()
      try {
        assert.equal(await client.json.set('k', '$', ISSUE, { condition: 'NX' }), 'OK')
        assert.deepEqual(await client.json.numIncrBy('k', '$.votes', 2), [3])
        assert.deepEqual(await client.json.arrAppend('k', '$.tags', 'a', 'b'), [3])
        assert.deepEqual(await client.json.arrPop('k', { path: '$.tags', index: 0 }), ['ui'])
        assert.deepEqual(await client.json.type('k', { path: '$.open' }), ['boolean'])
        assert.deepEqual(await client.json.strAppend('k', '!', { path: '$.title' }), [6])
        assert.equal(await client.json.mSet([{ key: 'b', path: '$', value: { votes: 0 } }]), 'OK')
        assert.deepEqual(await client.json.mGet(['k', 'b'], '$.votes'), [[3], [0]])
        assert.deepEqual(await client.multi().json.del('k', { path: '$.author' }).json.get('k').exec(), [
          1,
          { title: 'Crash!', votes: 3, open: true, tags: ['a', 'b'] },
        ])
        assert.deepEqual(
          (await client.moduleList()).map(({ name }) => name),
          ['vectorset', 'ReJSON', 'search', 'bf', 'timeseries'],
        )
      } finally {
        client.destroy()
      }
    })
  }

  test('@upstash/redis, over REST', async (t) => {
    const redis = new Upstash({ url: (await serverFor(t)).restUrl, token: 'none' })
    assert.equal(await redis.json.set('k', '$', ISSUE), 'OK')
    assert.deepEqual(await redis.json.get('k'), ISSUE)
    assert.deepEqual(await redis.json.numincrby('k', '$.votes', 2), [3])
    assert.deepEqual(await redis.json.arrappend('k', '$.tags', '"a"'), [2])
    assert.deepEqual(await redis.json.toggle('k', '$.open'), [0])
    assert.deepEqual(await redis.json.objkeys('k', '$.author'), [['name']])
    assert.deepEqual(await redis.json.mget(['k', 'none'], '$.tags'), [[['ui', 'a']], null])
    assert.deepEqual(await redis.multi().json.merge('k', '$', { votes: 0 }).json.get('k', '$.votes').exec(), [
      'OK',
      [0],
    ])
  })
})

describe('among other features', () => {
  test('a write is announced once for each key, if it had a suitable match', async (t) => {
    const [db, events] = [await withIssue(t, { config: { 'notify-keyspace-events': 'KA' } }), inbox()]
    await db.subscribe('__keyspace@0__:k', (event) => events.add(event))
    await db.json.arrappend('k', '$.title', 1)
    await db.json.set('k', '$.no.no', 1)
    await db.json.mset('k', '$.a', 1, 'k', '$.b', 2)
    await db.json.clear('k', '$.*')
    await db.json.forget('k', '$.*')
    await db.json.set('k', '$', 1)
    for (const event of ['json.mset', 'json.clear', 'json.del', 'json.set'])
      assert.equal(await events.next(), event)
  })

  test("a user's key patterns hold for every key, and for reading and writing apart", async (t) => {
    const db = await withIssue(t)
    await db.acl('SETUSER', 'ada', 'on', 'nopass', '+@json', '%R~k', '%W~w')
    await db.auth('ada', 'any')
    assert.deepEqual(await db.json.get('k'), ISSUE)
    for (const call of ['SET k $ 1', 'DEL k', 'GET w', 'ARRPOP w', 'MGET k secret $', 'DEBUG MEMORY secret'])
      await assert.rejects(db.call(...`JSON.${call}`.split(' ')), /NOPERM/, call)
  })

  test('documents pass through export, import and replication', async (t) => {
    const [server, replica, copy] = [await serverFor(t), await serverFor(t), await openFor(t)]
    const db = await connect(server.url)
    t.after(() => db.close())
    const large = Array.from({ length: 5000 }, (_, id) => ({ id, ...ISSUE }))
    await db.json.set('k', '$', large)
    await replica.db.call('REPLICAOF', '127.0.0.1', new URL(server.url).port)
    await db.json.set('k', '$[0].id', 0)
    await db.wait(1, 0)
    await db.json.del('k', '$[?(@.id >= 4000)]')
    await db.wait(1, 0)
    await copy.import(await server.db.export())
    for (const other of [replica.db, copy]) assert.deepEqual(await other.json.get('k'), large.slice(0, 4000))
  })

  test('minium/lite says that it has no JSON, and keeps its other commands', async (t) => {
    const [db, lite] = [await withIssue(t), await openLite({ preload: ['data'] })]
    t.after(() => lite.close())
    await assert.rejects(lite.json.get('k'), /this build has no json/)
    await assert.rejects(lite.restore('k', 0, await db.dumpBuffer('k')), /this build has no json/)
    await assert.rejects(lite.import(await db.export()), /json|ReJSON/)
    assert.deepEqual(await lite.module('LIST'), [])
    await db.set('k', 'v')
    await lite.import(await db.export())
    assert.equal(await lite.get('k'), 'v')
  })
})

describe('limits', () => {
  const nested = (depth) => JSON.parse(`${'['.repeat(depth)}1${']'.repeat(depth)}`)

  test('a path that is too long, too deep or too much work is refused', async (t) => {
    const db = await openFor(t)
    await db.json.mset('deep', '$', nested(127), 'text', '$', ['a'.repeat(1_000_000)])
    const refusals = [
      [`$${'.a'.repeat(40_000)}`, /longer than 64 KiB/],
      [`$[?${'('.repeat(10_000)}]`, /nested too deeply/],
      [`$${'[?@'.repeat(10_000)}`, /nested too deeply/],
      [`$${'..*'.repeat(20)}.none`, /too much work/],
      [`$${'[0,0]'.repeat(18)}`, /too many matches/],
      [`$${`${'[0]'.repeat(126)}[?$`.repeat(31)}${']'.repeat(31)}`, /too much work/],
      [`$${'..[?$'.repeat(31)}${']'.repeat(31)}`, /too much work/],
    ]
    for (const [path, error] of refusals) {
      await assert.rejects(db.json.type('deep', path), error)
      await assert.rejects(db.json.del('deep', path), error)
    }
    await assert.rejects(db.json.get('text', '$[?(@ =~ "(a?){100}b")]'), /too much work/)
    await assert.rejects(db.json.get('text', '$[?(@ =~ "((a{100}){100}){100}")]'), /expression is too large/)
    await assert.rejects(db.json.get('text', '$[?(@ =~ @)]'), /expression is too large/)
    assert.deepEqual(await db.json.get('text', '$[?(@ =~ "(a+)+b")]'), [])
    assert.deepEqual(await db.json.get('deep'), nested(127))
  })

  test('a refused write changes nothing', async (t) => {
    const db = await openFor(t)
    const document = {
      many: Array(1000).fill('a'),
      lists: [[1, 2], []],
      numbers: [1, 1e308],
      deep: nested(126),
    }
    await db.json.set('k', '$', document)
    const refusals = [
      [() => db.json.set('k', '$.many[*]', 'x'.repeat(200_000)), /larger than 128 MiB/],
      [() => db.json.strappend('k', '$.many[*]', 'x'.repeat(200_000)), /larger than 128 MiB/],
      [() => db.json.arrinsert('k', '$.lists[*]', 1, 0), /index out of bounds/],
      [() => db.json.nummultby('k', '$.numbers[*]', 10), /not a number/],
      [() => db.json.arrappend('k', '$..*', []), /recursion limit/],
      [() => db.json.mset('k', '$.a', 1, 'k', '$.b', nested(127)), /recursion limit/],
      [() => db.call('JSON.SET', 'k', '$', '['.repeat(1_000_000)), /recursion limit/],
    ]
    for (const [write, error] of refusals) {
      await assert.rejects(write, error)
      assert.deepEqual(await db.json.get('k'), document)
    }
  })
})

test("the faults of Redis's packed arrays and paths are not there", async (t) => {
  const db = await openFor(t)
  const after = async (text, ...command) => {
    await db.call('JSON.SET', 'k', '$', text)
    await db.call(`JSON.${command[0]}`, 'k', ...command.slice(1))
    return db.call('JSON.GET', 'k')
  }
  assert.equal(await after('[1]', 'SET', '$[0]', '"a"'), '["a"]')
  assert.equal(await after('[3.0625,1e-30]', 'TYPE'), '[3.0625,1e-30]')
  assert.equal(await after('[1.5]', 'NUMINCRBY', '$[0]', '0.0001'), '[1.5001]')
  assert.equal(await after('[1,2]', 'CLEAR', '$[0]'), '[0,2]')
  assert.equal(await after('[[[1]]]', 'CLEAR', '$..*'), '[[]]')
  assert.equal(await after('[1,2,3]', 'DEL', '$[0,0]'), '[2,3]')
  assert.equal(await after('{"n":2,"l":[1,2]}', 'DEL', '$.l[?(@==$.n)]'), '{"n":2,"l":[1]}')
  assert.equal(await after('["a1","ab"]', 'DEL', '$[?(@=~"\\\\d")]'), '["ab"]')
  assert.equal(await after('{}', 'MSET', '$.a', '1', 'k', '$.a', '2'), '{"a":2}')
  assert.equal(await after('0', 'SET', '$', '[1.23456,"x"]', 'FPHA', 'FP16'), '[1.23456,"x"]')
})
