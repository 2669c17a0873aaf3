// Stored data and the state of other tabs, for a tab that has none of their parts yet.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually } from '../support/stores.mjs'
import { call, until } from '../tabs/support.mjs'
import { partAt } from './support.mjs'

const APP = { name: 'app' }
const LIBRARY = "#!lua name=library\nredis.register_function('f', function() return 7 end)"

/** Commands, the parts that their log and their snapshot need, and a command with the reply that shows the data. */
const STORED = {
  'a stream': [[['XADD', 's', '1-1', 'f', 'v']], ['streams'], ['streams'], ['XLEN', 's'], 1],
  'a JSON document': [[['JSON.SET', 'j', '$', '[1]']], ['json'], ['json'], ['JSON.GET', 'j'], '[1]'],
  'a JSON write with a filter': [
    [
      ['JSON.SET', 'j', '$', '[1,2]'],
      ['JSON.MSET', 'j', '$[0]', '0', 'j', '$[ ?(@ > 1)]', '3'],
    ],
    ['json', 'json-extras'],
    ['json'],
    ['JSON.GET', 'j'],
    '[0,3]',
  ],
  'an index': [
    [
      ['HSET', 'h', 't', 'Kinder'],
      ['FT.CREATE', 'i', 'LANGUAGE', 'german', 'SCHEMA', 't', 'TEXT'],
    ],
    [],
    [],
    ['FT.SEARCH', 'i', 'kind', 'NOCONTENT'],
    [1, 'h'],
  ],
  'a suggestion': [
    [['FT.SUGADD', 's', 'Apple', 1]],
    ['suggestions'],
    ['suggestions'],
    ['FT.SUGGET', 's', 'a'],
    ['Apple'],
  ],
  'a Bloom filter': [[['BF.ADD', 'b', 'a']], ['sketches'], ['sketches'], ['BF.EXISTS', 'b', 'a'], 1],
  'a vector set': [[['VADD', 'v', 'VALUES', 1, 1, 'a']], ['vector-sets'], ['vector-sets'], ['VCARD', 'v'], 1],
  'a time series': [[['TS.ADD', 't', 5, 2]], ['timeseries'], ['timeseries'], ['TS.GET', 't'], [5, '2']],
  'a HyperLogLog': [[['PFADD', 'h', 'a', 'b']], ['hyperloglog'], [], ['PFCOUNT', 'h'], 2],
  'a field that expires': [
    [['HSETEX', 'h', 'EXAT', 4e9, 'FIELDS', 1, 'f', 'v']],
    ['field-expiry'],
    ['field-expiry'],
    ['HEXPIRETIME', 'h', 'FIELDS', 1, 'f'],
    [4e9],
  ],
  "a script's writes": [[['EVAL', "redis.call('set', 'k', 'v')", 0]], [], [], ['GET', 'k'], 'v'],
  'a library': [[['FUNCTION', 'LOAD', LIBRARY]], ['functions'], [], ['FCALL', 'f', 0], 7],
  'a user': [
    [
      ['ACL', 'SETUSER', 'ada', 'on', '>secret'],
      ['ACL', 'SAVE'],
    ],
    ['acl', 'config'],
    ['acl', 'config'],
    ['AUTH', 'ada', 'secret'],
    'OK',
  ],
  'a setting': [
    [
      ['CONFIG', 'SET', 'maxmemory-samples', 9],
      ['CONFIG', 'REWRITE'],
    ],
    ['acl', 'config'],
    ['acl', 'config'],
    ['CONFIG', 'GET', 'maxmemory-samples'],
    ['maxmemory-samples', '9'],
  ],
}

export function testRecovery(newSite) {
  test('salvage() does not take a part that it cannot fetch for damage', async (t) => {
    const site = await newSite(t)
    const writer = await site.tab(APP)
    await writer.evaluate(() => db.xadd('s', '1-1', 'f', 'v').then(() => db.close()))
    const page = await site.page()
    const rescue = async () => {
      const { data, damage = 'none' } = await minium.salvage({ name: 'app' })
      const db = await minium.open()
      await db.import(data)
      return [damage, await db.xlen('s')]
    }
    site.fail('streams')
    assert.equal(await page.evaluate(() => outcomeOf(minium.salvage({ name: 'app' }))), 'LoadError')
    site.mend()
    assert.deepEqual(await page.evaluate(rescue), ['none', 1])
  })

  for (const [what, [commands, ofLog, ofSnapshot, check, reply]] of Object.entries(STORED)) {
    for (const [place, parts] of Object.entries({ log: ofLog, snapshot: ofSnapshot })) {
      test(`a store with ${what} in its ${place} opens with what that needs, or not at all`, async (t) => {
        const site = await newSite(t)
        const writer = await site.tab(APP)
        for (const words of [
          ['INCR', 'n'],
          ...commands,
          ...(place === 'log' ? [] : [['SAVE']]),
          ['INCR', 'n'],
        ])
          assert.equal((await call(writer, ...words))?.error, undefined)
        await writer.evaluate(() => db.close())

        let page = await site.page()
        site.takeParts()
        const tryToOpen = () =>
          outcomeOf(
            minium.open({ name: 'app' }).then((db) => {
              window.db = db
              return db.get('n')
            }),
          )
        // A page keeps the parts that it has fetched, so each fails in a page of its own.
        for (const part of parts) {
          site.takeParts()
          site.fail(part)
          page = await site.page()
          assert.equal(await page.evaluate(tryToOpen), 'LoadError')
        }
        site.mend()
        assert.equal(await page.evaluate(tryToOpen), '2')
        assert.deepEqual(site.takeParts(), parts)
        assert.deepEqual(await call(page, ...check), reply)
      })
    }
  }
}

export function testTabs(newSite) {
  test('a blocked XREAD, a transaction and a loaded script pass to a tab that has no parts', async (t) => {
    const site = await newSite(t)
    const [leader, next, tab] = [await site.tab(APP), await site.tab(APP), await site.tab(APP)]
    const sha = await tab.evaluate(async () => {
      window.read = db.call('XREAD', 'BLOCK', 0, 'STREAMS', 's', '$')
      window.queuer = db.duplicate()
      await Promise.all([queuer.call('MULTI'), queuer.incr('n'), queuer.setbit('b', 1, 1)])
      return db.call('SCRIPT', 'LOAD', 'return 42')
    })
    await leader.close()
    await until(next, () => db.isLeader)
    assert.deepEqual(await tab.evaluate(() => queuer.call('EXEC')), [1, 0])
    assert.equal(await call(next, 'XADD', 's', '1-1', 'f', 'v'), '1-1')
    assert.match(JSON.stringify(await tab.evaluate(() => read)), /"s".*"1-1",\["f","v"\]/)
    assert.equal(await call(tab, 'EVALSHA', sha, 0), 42)
  })

  for (const [command, pushed, served] of [
    [['XREAD', 'BLOCK', 0, 'STREAMS', 's', '$'], ['XADD', 's', '1-1', 'f', 'v'], /"1-1"/],
    [['BZMPOP', 0, 1, 'z', 'MIN'], ['ZADD', 'z', 1, 'member'], /"member"/],
    [['BLMPOP', 0, 1, 'l', 'LEFT'], ['RPUSH', 'l', 'element'], /"element"/],
  ]) {
    test(`a blocked ${command[0]} is served by a new leader whose store needs no part`, async (t) => {
      const site = await newSite(t)
      const [leader, next] = [await site.tab(APP), await site.tab(APP)]
      await next.evaluate((words) => {
        window.blocked = db.call(...words)
        return db.ping()
      }, command)
      await leader.close()
      await until(next, () => db.isLeader)
      await call(next, ...pushed)
      assert.match(JSON.stringify(await next.evaluate(() => blocked)), served)
    })
  }

  test('a blocked call loses no element when the new leader cannot fetch its part', async (t) => {
    const site = await newSite(t)
    const [leader, next] = [await site.tab(APP), await site.tab(APP)]
    await next.evaluate(() => {
      window.blocked = outcomeOf(db.call('BLMPOP', 0, 1, 'l', 'LEFT'))
      return db.ping()
    })
    site.intercept = () => ({ status: 404 })
    await leader.close()
    assert.equal(await call(next, 'RPUSH', 'l', 'element'), 1)
    const outcome = [await next.evaluate(() => blocked), await call(next, 'LLEN', 'l')]
    assert.deepEqual(outcome, outcome[0] === 'LoadError' ? ['LoadError', 1] : [['l', ['element']], 0])
  })

  test('WAIT and XREAD time out under a leader that has no parts', async (t) => {
    const site = await newSite(t)
    const [leader, next] = [await site.tab(APP), await site.tab(APP)]
    await next.evaluate(() => {
      const read = db.call('XREAD', 'BLOCK', 2000, 'STREAMS', 's', '$')
      window.blocked = Promise.all([db.wait(1, 2000), db.waitaof(1, 1, 2000), read].map(outcomeOf))
      return db.ping()
    })
    await leader.close()
    assert.deepEqual(await next.evaluate(() => blocked), [0, [1, 0], null])
  })

  test('MONITOR goes on under a leader that has no parts', async (t) => {
    const site = await newSite(t)
    const [leader, next] = [await site.tab(APP), await site.tab(APP)]
    await next.evaluate(async () => {
      window.seen = []
      await db.monitor((line) => seen.push(line))
    })
    await leader.close()
    await until(next, () => db.isLeader)
    await call(next, 'SET', 'k', 'afterwards')
    await until(next, () => seen.some((line) => line.includes('afterwards')))
  })

  test('calls around one that waits for a part run once when the leader leaves', async (t) => {
    const site = await newSite(t)
    const [leader, next, hold] = [await site.tab(APP), await site.tab(APP), site.hold('hyperloglog')]
    await next.evaluate(() => {
      window.replies = Promise.all([db.incr('n'), db.pfadd('h', 'a'), db.incr('n')].map(outcomeOf))
    })
    await hold.asked
    assert.equal(await call(leader, 'GET', 'n'), '1')
    await leader.evaluate(() => db.close())
    hold.release()
    assert.deepEqual(await next.evaluate(() => replies), [1, 1, 2])
  })

  test('a tab that cannot load what the store holds does not lead, and another serves it', async (t) => {
    const site = await newSite(t)
    const [leader, lacking] = [await site.tab(APP), await site.tab(APP)]
    const able = await site.tab({ ...APP, preload: ['streams'] })
    await call(leader, 'XADD', 's', '1-1', 'f', 'v')
    site.fail('streams')
    await leader.close()
    assert.equal(await call(lacking, 'XADD', 's', '2-1', 'f', 'v'), '2-1')
    assert.deepEqual(
      [await lacking.evaluate(() => db.isLeader), await able.evaluate(() => db.isLeader)],
      [false, true],
    )

    // Alone, it keeps trying, and its calls wait.
    let tries = 0
    site.intercept = (path) => (partAt(path) === 'streams' && ++tries < 3 ? { status: 404 } : undefined)
    await able.close()
    assert.equal(await call(lacking, 'XLEN', 's'), 2)
    assert.equal(tries, 3)
  })

  test("with reads: 'local', a tab's copy follows writes that need parts", async (t) => {
    const site = await newSite(t)
    const leader = await site.tab(APP)
    await call(leader, 'XADD', 's', '1-1', 'f', 'v')
    const copy = await site.tab({ ...APP, reads: 'local' })
    await leader.evaluate(async (library) => {
      await db.function('LOAD', library)
      await db.call('HSETEX', 'h', 'EXAT', 4e9, 'FIELDS', 1, 'f', 'v')
      await db.eval("redis.call('pfadd', 'p', 'a') redis.call('geoadd', 'g', 1, 2, 'm')", 0)
      await db.eval("redis.call('json.set', 'j', '$', '[1]')", 0)
      await db.import('JSON.ARRAPPEND j $ 2\r\nSETBIT b 1 1\r\n')
    }, LIBRARY)
    await eventually(() => copy.evaluate(() => db.sync.getbit('b', 1)))
    const read = () => [db.sync.xlen('s'), db.sync.hget('h', 'f'), db.sync.zcard('g'), db.sync.type('p')]
    assert.deepEqual(await copy.evaluate(read), [1, 'v', 1, 'string'])
    assert.deepEqual(await copy.evaluate(() => db.sync.json.get('j')), [1, 2])
    assert.equal(await call(copy, 'FCALL', 'f', 0), 7)
    assert.equal(await call(copy, 'EVAL_RO', "return redis.call('xlen', 's')", 0), 1)
    assert.equal(typeof (await call(copy, 'MEMORY', 'USAGE', 's')), 'number')
  })

  test("with reads: 'local', a tab's copy fetches a part when it meets a value of it", async (t) => {
    const site = await newSite(t)
    const leader = await site.tab(APP)
    const early = await site.tab({ ...APP, reads: 'local' })
    await leader.evaluate(() => db.multi().call('FT.SUGADD', 'words', 'kelp', 1).set('k', 'v').exec())
    const late = await site.tab({ ...APP, reads: 'local' })
    for (const copy of [early, late]) {
      await eventually(() => copy.evaluate(() => db.sync.get('k')))
      assert.equal(await copy.evaluate(() => db.sync.call('FT.SUGLEN', 'words')), 1)
    }
  })

  test("with reads: 'local', the leader searches until the copy has the code and the index", async (t) => {
    const site = await newSite(t)
    const leader = await site.tab(APP)
    await leader.evaluate(async () => {
      await db.call('FT.CREATE', 'i', 'SCHEMA', 't', 'TEXT')
      await Promise.all(Array.from({ length: 5000 }, (_, n) => db.hset(`d:${n}`, 't', 'kelp')))
    })
    const copy = await site.tab({ ...APP, reads: 'local' })
    const search = ['FT.SEARCH', 'i', 'kelp', 'LIMIT', 0, 0]
    assert.deepEqual(await call(copy, ...search), [5000])
    await call(copy, 'DEL', 'd:0')
    assert.deepEqual(await call(copy, ...search), [4999])
    const searchCopy = () => copy.evaluate((words) => db.sync.call(...words), search)
    assert.deepEqual(await eventually(() => searchCopy().catch(() => false)), [4999])
    await call(copy, 'FT.DROPINDEX', 'i')
    await assert.rejects(searchCopy(), /Index not found/)
  })
}
