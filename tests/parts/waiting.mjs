// Calls that need a part wait for it, in order and atomically, or fail alone.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { filesOf } from '../../scripts/lib/site.mjs'
import { call, until } from '../tabs/support.mjs'
import { built, partAt } from './support.mjs'

const inExec = (...replies) => replies.map((reply) => [null, reply])

export const STORES = {
  'in memory': (site) => site.tab(),
  'in the leading tab': (site) => site.tab({ name: 'app' }),
  'in another tab': async (site) => {
    await site.tab({ name: 'app' })
    return site.tab({ name: 'app' })
  },
}

export function testWaiting(newSite) {
  for (const [kind, openTab] of Object.entries(STORES)) {
    test(`later calls wait behind one that needs a part, and other clients do not, ${kind}`, async (t) => {
      const site = await newSite(t)
      const [page, hold] = [await openTab(site), site.hold('bitmaps')]
      await page.evaluate(async () => {
        window.other = db.duplicate()
        await other.ping()
        window.replies = Promise.all([
          db.set('k', '0'),
          db.multi().incr('n').setbit('k', 7, 1).incr('n').exec(),
          db.get('k'),
          db.pfadd('h', 'a'),
          db.eval("return redis.call('xadd', 's', '1-1', 'n', redis.call('incr', 'n'))", 0),
          db.get('n'),
        ])
      })
      await hold.asked
      assert.deepEqual(await page.evaluate(() => other.mget('k', 'n')), ['0', null])
      hold.release()
      assert.deepEqual(await page.evaluate(() => replies), ['OK', inExec(1, 0, 2), '1', 1, '1-1', '3'])
    })

    test(`a blocking call that waited for a part holds up no later call, ${kind}`, async (t) => {
      const page = await openTab(await newSite(t))
      const replies = await page.evaluate(() =>
        Promise.all([
          db.call('XREAD', 'BLOCK', 0, 'STREAMS', 's', '$').then((reply) => JSON.stringify(reply)),
          db.blpop('jobs', 0),
          db.xadd('s', '1-1', 'f', 'v'),
          db.rpush('jobs', 'job'),
        ]),
      )
      assert.match(replies.shift(), /"s".*"1-1",\["f","v"\]/)
      assert.deepEqual(replies, [['jobs', 'job'], '1-1', 1])
    })

    test(`a part that cannot be fetched fails only its calls, and is tried again, ${kind}`, async (t) => {
      const site = await newSite(t)
      const page = await openTab(site)
      const useAll = () =>
        Promise.all(
          [
            db.pfadd('h', 'a'),
            db.incr('n'),
            db.multi().incr('n').pfadd('h', 'b').exec(),
            db.eval("return redis.call('incr', 'n')", 0),
            db.setbit('b', 1, 0),
            db.get('n'),
          ].map(outcomeOf),
        )
      site.fail('hyperloglog')
      assert.deepEqual(await page.evaluate(useAll), ['LoadError', 1, 'LoadError', 'LoadError', 0, '1'])
      site.mend()
      assert.deepEqual(await page.evaluate(useAll), [1, 2, inExec(3, 1), 4, 0, '4'])
    })

    for (const isThere of [true, false]) {
      test(`close() waits for a call whose part ${isThere ? 'comes' : 'fails'}, ${kind}`, async (t) => {
        const site = await newSite(t)
        const [page, hold] = [await openTab(site), site.hold('hyperloglog')]
        await page.evaluate(() => {
          const calls = [
            db.pfadd('h', 'a'),
            db.incr('n'),
            db.setbit('b', 1, 1),
            db.close().then(() => 'closed'),
          ]
          window.replies = Promise.all(calls.map(outcomeOf))
        })
        await hold.asked
        hold.release(isThere ? undefined : { status: 404 })
        assert.deepEqual(await page.evaluate(() => replies), [isThere ? 1 : 'LoadError', 1, 0, 'closed'])
        if (kind !== 'in memory')
          assert.equal(await call(await site.tab({ name: 'app' }), 'EXISTS', 'h', 'n', 'b'), isThere ? 3 : 2)
      })
    }
  }

  const [, file] = [...filesOf(built)].find(([path]) => partAt(path) === 'geo')
  const asWasm = (body) => ({ headers: { 'content-type': 'application/wasm' }, body })
  const ofOtherBuild = file.toString('latin1').replace(/(?<=table \d )[0-9a-f]{12}/g, '0'.repeat(12))
  const FAULTS = {
    'a lost connection': 'drop',
    'a 404': { status: 404 },
    "the app's page": { headers: { 'content-type': 'text/html' }, body: '<!doctype html>' },
    'a file that is cut short': asWasm(file.subarray(0, file.length >> 1)),
    'a file of another build': asWasm(Buffer.from(ofOtherBuild, 'latin1')),
  }
  for (const [fault, answer] of Object.entries(FAULTS)) {
    test(`${fault} in place of a part changes nothing, and the browser's cache does not keep it`, async (t) => {
      const site = await newSite(t)
      const page = await site.tab()
      const cached = { ...answer.headers, 'cache-control': 'max-age=3600' }
      site.fail('geo', answer === 'drop' ? answer : { ...answer, headers: cached })
      const { error, message } = await call(page, 'GEOADD', 'g', 1, 2, 'm')
      assert.equal(error, 'LoadError')
      assert.match(message, /"geo"/)
      assert.equal(await call(page, 'DBSIZE'), 0)
      site.mend()
      assert.equal(await call(page, 'GEOADD', 'g', 1, 2, 'm'), 1)
    })
  }

  test('a fetch that hangs fails its call after a minute, and later calls go on', async (t) => {
    const site = await newSite(t)
    const [page, hold] = [await site.tab(), site.hold('bitmaps')]
    await page.evaluate(() => {
      const { setTimeout } = window
      window.setTimeout = (action, ms, ...args) => {
        if (ms === 60_000) window.passMinute = () => action(...args)
        return setTimeout(action, ms, ...args)
      }
      window.replies = Promise.all([db.setbit('b', 1, 1), db.incr('n')].map(outcomeOf))
    })
    await hold.asked
    await page.evaluate(() => passMinute())
    assert.deepEqual(await page.evaluate(() => replies), ['LoadError', 1])
    hold.release()
    assert.equal(await call(page, 'SETBIT', 'b', 1, 1), 0)
  })

  test('db.sync names the part to preload, and works with it', async (t) => {
    const site = await newSite(t)
    const addAtOnce = () => {
      try {
        return db.sync.pfadd('h', 'a')
      } catch (error) {
        return error.message
      }
    }
    const cold = await site.tab()
    assert.match(await cold.evaluate(addAtOnce), /preload: \['hyperloglog'\]/)
    assert.deepEqual(await cold.evaluate(() => [db.sync.incr('n'), db.sync.exists('h')]), [1, 0])
    assert.equal(await call(cold, 'PFCOUNT', 'h'), 0)
    assert.equal(await cold.evaluate(addAtOnce), 1)
    for (const preload of [['hyperloglog'], ['lua'], 'all'])
      assert.equal(await (await site.tab({ preload })).evaluate(addAtOnce), 1)
  })

  test('db.sync does not overtake a call that waits for a part, and says why', async (t) => {
    const page = await (await newSite(t)).tab()
    const [message, ...replies] = await page.evaluate(() => {
      const earlier = [db.setbit('k', 7, 1), db.blpop('jobs', 0), db.rpush('jobs', 'job'), db.strlen('k')]
      try {
        return [db.sync.strlen('k')]
      } catch ({ message }) {
        return Promise.all([message, ...earlier])
      }
    })
    assert.deepEqual(replies, [0, ['jobs', 'job'], 1, 1])
    assert.match(message, /preload: \['bitmaps'\]/)
  })

  test('open() fails if it cannot preload, and works at the next try', async (t) => {
    const site = await newSite(t)
    const openAndCount = () =>
      outcomeOf(minium.open({ name: 'app', preload: ['geo'] }).then((db) => db.incr('n')))
    for (const [part, count] of [
      ['core', 1],
      ['geo', 2],
    ]) {
      const page = await site.page()
      site.fail(part)
      assert.equal(await page.evaluate(openAndCount), 'LoadError')
      site.mend()
      assert.equal(await page.evaluate(openAndCount), count)
    }
  })

  test('a live query waits for a part, and follows changes', async (t) => {
    const page = await (await newSite(t)).tab({ name: 'app' })
    await page.evaluate(() => {
      window.seen = []
      db.live(
        (db) => db.xlen('s'),
        (length) => seen.push(length),
      )
    })
    await until(page, () => seen.length > 0)
    await call(page, 'XADD', 's', '*', 'f', 'v')
    await until(page, () => seen.length > 1)
    assert.deepEqual(await page.evaluate(() => seen), [0, 1])
  })
}
