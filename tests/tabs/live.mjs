// Live queries and recipes between tabs.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Random } from '../support/random.mjs'
import { call, leaderAmong, processOf, until } from './support.mjs'

const loadRecipes = (page) =>
  page.evaluate(async () => {
    window.recipes = await import('/pkg/dist/recipes.js')
  })

export function testLive(site) {
  test('live queries settle under random writes, with local reads and through handovers', async () => {
    const random = new Random('tabs')
    const leaders = await site.tabs(2)
    const readers = [await site.tab(), await site.tab({ reads: 'local' })]
    for (const page of readers) {
      await page.evaluate(() => {
        window.seen = []
        const queries = [(db) => db.mget('a', 'b', 'c'), (db) => db.dbsize()]
        for (const [index, query] of queries.entries()) db.live(query, (result) => (seen[index] = result))
      })
    }
    for (let round = 1; round <= 12; round++) {
      const writes = random.times(20, () => [
        random.oneOf('INCR', 'INCR', 'DEL'),
        random.oneOf('a', 'b', 'c'),
      ])
      const writer = random.oneOf(...readers)
      const writing = writer.evaluate(async (writes) => {
        for (const write of writes) await db.call(...write)
      }, writes)
      if (round % 5 === 0) await leaders.shift().close()
      await writing
      const latest = JSON.stringify([await call(writer, 'MGET', 'a', 'b', 'c'), await call(writer, 'DBSIZE')])
      for (const page of readers) await until(page, (latest) => JSON.stringify(seen) === latest, latest)
    }
  })

  test('a lock excludes across tabs while its holders are killed', async () => {
    const tabs = await site.tabs(4)
    const judge = await site.tab()
    const processes = []
    for (const page of tabs.slice(0, 3)) processes.push(await processOf(page))
    for (const [id, page] of tabs.entries()) {
      await loadRecipes(page)
      await page.evaluate((id) => {
        const work = async ({ token, signal }) => {
          // The store says who held the lock at the moment of each step.
          const step = `redis.call('rpush', KEYS[1], ARGV[1] .. ' ' .. redis.call('get', KEYS[2]))`
          do await db.eval(step, 2, 'steps', 'lock:token', token).then(() => db.set('holder', id))
          while (!signal.aborted && (await db.get('doomed')) === `${id}` && (await db.set('hanging', id)))
        }
        const loop = () =>
          recipes
            .withLock(db, 'job', work, { lease: 3000 })
            .then(loop, (error) => db.rpush('errors', `${error}`))
        loop()
      }, id)
    }
    // The first to die also leads.
    assert.equal(await leaderAmong(tabs), tabs[0])
    for (const id of [0, 2, 1]) {
      await call(judge, 'SET', 'doomed', id)
      await until(judge, async (id) => (await db.get('hanging')) === `${id}`, id)
      process.kill(processes[id], 'SIGKILL')
    }
    await call(judge, 'DEL', 'holder')
    await until(judge, async () => (await db.get('holder')) === '3')
    const steps = (await call(judge, 'LRANGE', 'steps', 0, -1)).map((step) => step.split(' '))
    assert.deepEqual(
      steps.filter(([own, newest]) => own !== newest),
      [],
    )
    assert.ok(new Set(steps.map(([own]) => own)).size >= 4)
    assert.deepEqual(await call(judge, 'LRANGE', 'errors', 0, -1), [])
  })

  test('misses in several tabs cause one load', async () => {
    const tabs = await site.tabs(3)
    await Promise.all(tabs.map(loadRecipes))
    const values = tabs.map((page) =>
      page.evaluate(() => {
        const load = async () => (await db.blpop('go', 0)) && db.incr('loads')
        return recipes.createCache(db, 'c', { ttl: 60_000, load }).get('k')
      }),
    )
    await until(tabs[0], async () => (await db.pubsub('NUMSUB', 'cache:{c:k}:lease'))[1] === 2)
    await call(tabs[0], 'RPUSH', 'go', 1, 1, 1)
    assert.deepEqual(await Promise.all(values), [1, 1, 1])
  })
}
