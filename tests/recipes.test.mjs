import assert from 'node:assert/strict'
import { once } from 'node:events'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { open, shard } from 'minium'
import { acquireLock, createCache, createRateLimiter, LockLostError, tryLock, withLock } from 'minium/recipes'
import { Random } from './support/random.mjs'
import { EVERY_STORE, eventually, openFor } from './support/stores.mjs'

/** No test can wait for a lease this long, so a waiter that gets on was woken. */
const HOUR = 3_600_000

const scriptsRun = async (db) => Number(/cmdstat_eval:calls=(\d+)/.exec(await db.info('commandstats'))[1])
const waiterOn = (db, channel) => eventually(async () => (await db.pubsub('NUMSUB', channel))[1] > 0)

/** A lease's timers do not keep the process alive. */
const lossOf = ({ signal }) => Promise.all([once(signal, 'abort'), eventually(() => signal.aborted)])

for (const [kind, storeFor] of EVERY_STORE) {
  test(`recipes ${kind}`, async (t) => {
    const db = await storeFor(t)
    const clients = [db, db.duplicate(), db.duplicate()]

    await t.test('a lock excludes, and its tokens rise', async () => {
      const tokens = []
      const work = async ({ token }) => {
        const count = Number(await db.get('count'))
        tokens.push(token)
        await db.set('count', count + 1)
      }
      await Promise.all(
        [...clients, ...clients, ...clients].map((it) => withLock(it, 'a', work, { lease: HOUR })),
      )
      assert.equal(await db.get('count'), '9')
      assert.deepEqual(tokens, [1, 2, 3, 4, 5, 6, 7, 8, 9])
    })

    await t.test('a waiter does not spin, and can give up', async () => {
      const held = await acquireLock(db, 'b', { lease: HOUR })
      assert.equal(await tryLock(db, 'b'), undefined)
      const before = await scriptsRun(db)
      const patience = new AbortController()
      const waiting = acquireLock(clients[1], 'b', { signal: patience.signal })
      await eventually(async () => (await scriptsRun(db)) >= before + 2)
      // A waiter that spun would get its tries in between these.
      for (let turn = 0; turn < 50; turn++) await clients[1].ping()
      assert.equal(await scriptsRun(db), before + 2)
      patience.abort(new Error('enough'))
      await assert.rejects(waiting, /enough/)
      assert.equal(await held.release(), true)
      assert.ok(held.signal.aborted)
      await eventually(async () => (await db.exists('lock:{b}', 'lock:{b}:queue')) === 0)
    })

    await t.test('only the owner releases', async () => {
      const first = await acquireLock(db, 'c', { lease: HOUR })
      await db.del('lock:{c}')
      const second = await tryLock(db, 'c', { lease: HOUR })
      assert.equal(await first.release(), false)
      assert.equal(await tryLock(db, 'c'), undefined)
      assert.equal(await second.release(), true)
    })

    await t.test('concurrent misses cause one load', async () => {
      let loads = 0
      const load = (id) => sleep(10, { id, load: ++loads })
      const caches = clients.map((it) => createCache(it, 'users', { ttl: HOUR, lease: HOUR, load }))
      const values = await Promise.all([...caches, ...caches].map((cache) => cache.get('ada')))
      assert.deepEqual(values, Array(6).fill({ id: 'ada', load: 1 }))
      assert.ok((await db.pttl('cache:{users:ada}')) > 0)
      await caches[1].delete('ada')
      assert.equal((await caches[0].get('ada')).load, 2)
    })

    await t.test('a rate limit holds across clients', async () => {
      const limiters = clients.map((it) => createRateLimiter(it, 'api', { limit: 7, window: HOUR }))
      const decisions = await Promise.all(Array.from({ length: 30 }, (_, i) => limiters[i % 3].take('ada')))
      assert.equal(decisions.filter(({ allowed }) => allowed).length, 7)
      assert.deepEqual(await limiters[0].take('alan', 5), { allowed: true, remaining: 2, retryAfter: 0 })
      await limiters[0].reset('ada')
      assert.equal((await limiters[1].take('ada', 7)).allowed, true)
    })
  })
}

describe('a lock', () => {
  test('is renewed, and tells when a renewal finds it gone', async (t) => {
    const db = await openFor(t)
    const work = async (lock) => {
      const deadline = await db.pexpiretime('lock:{job}')
      await eventually(async () => (await db.pexpiretime('lock:{job}')) > deadline)
      await db.del('lock:{job}')
      await lossOf(lock)
      assert.ok(lock.signal.reason instanceof LockLostError)
    }
    await assert.rejects(withLock(db, 'job', work, { lease: 1500 }), LockLostError)
  })

  test('lapses when its holder is gone', async (t) => {
    const db = await openFor(t)
    const holder = db.duplicate()
    const lock = await acquireLock(holder, 'job', { lease: 100 })
    await holder.close()
    const next = await acquireLock(db, 'job')
    assert.deepEqual([lock.signal.reason.name, next.token], ['LockLostError', 2])
  })

  test('goes to its waiters in order, past one that has died, before a holder that asks again', async (t) => {
    const db = await openFor(t)
    const held = await acquireLock(db, 'job', { lease: HOUR })
    await db.rpush('lock:{job}:queue', 'a waiter that has died')
    const served = []
    const ask = (name) => withLock(db, 'job', () => served.push(name), { lease: HOUR })
    const waiting = []
    for (const name of ['first', 'second', 'third']) {
      waiting.push(ask(name))
      await eventually(async () => (await db.llen('lock:{job}:queue')) > waiting.length)
    }
    await held.release()
    await Promise.all([ask('again'), ...waiting])
    assert.deepEqual(served, ['first', 'second', 'third', 'again'])
    assert.deepEqual(await db.keys('*'), ['lock:token'])
  })

  test('is released when the work fails', async (t) => {
    const db = await openFor(t)
    await assert.rejects(
      withLock(db, 'job', () => Promise.reject(new Error('failed'))),
      /failed/,
    )
    assert.equal(await withLock(db, 'job', ({ token }) => token), 2)
  })
})

const THREE_SHARDS = async (t) => {
  const db = await shard({ a: await open(), b: await open(), c: await open() })
  t.after(() => db.close())
  return db
}

for (const [kind, storeFor] of [...EVERY_STORE, ['on shards', THREE_SHARDS]]) {
  test(`locks leave one key in all, and their tokens rise, ${kind}`, async (t) => {
    const db = await storeFor(t)
    // As a store has it that counted the holders of each lock.
    await db.set('lock:{job 7}:token', 5000)
    const last = new Map([['job 7', 5000]])
    for (let turn = 0; turn < 60; turn++) {
      const name = `job ${turn % 20}`
      const token = await withLock(db, name, (lock) => lock.token)
      assert.ok(token > (last.get(name) ?? 0), `${name} got ${token} after ${last.get(name)}`)
      last.set(name, token)
    }
    assert.deepEqual(await db.keys('*'), ['lock:token'])
  })
}

test('on shards, a token that was drawn after the lease had passed on is not given', async (t) => {
  const db = await THREE_SHARDS(t)
  const name = [...'abcdefgh'].find((it) => db.shardOf(`lock:{${it}}`) !== db.shardOf('lock:token'))
  const evaluate = db.eval.bind(db)
  let rival
  const slow = Object.create(db, {
    eval: {
      async value(script, count, ...words) {
        if (words[0] === 'lock:token' && !rival) {
          await db.del(`lock:{${name}}`)
          rival = await tryLock(db, name, { lease: HOUR })
        }
        return evaluate(script, count, ...words)
      },
    },
  })
  assert.equal(await tryLock(slow, name, { lease: HOUR }), undefined)
  assert.equal(await rival.release(), true)
})

test('what the recipes leave of clients that went away lapses', async (t) => {
  let now = 1_800_000_000_000
  const db = await openFor(t, { now: () => now })
  const gone = db.duplicate()
  await acquireLock(gone, 'held', { lease: HOUR })
  acquireLock(gone, 'held', { lease: HOUR, signal: t.signal }).catch(() => {})
  await eventually(() => db.exists('lock:{held}:queue'))
  await createCache(gone, 'c', { ttl: HOUR, load: () => 1 }).get('loaded')
  await new Promise((resolve) => {
    const load = () => new Promise(() => resolve())
    createCache(gone, 'c', { ttl: HOUR, lease: HOUR, load }).get('loading')
  })
  await createRateLimiter(gone, 'r', { limit: 1, window: HOUR }).take('k')
  await gone.close()
  assert.equal(await db.dbsize(), 6)
  now += 2 * HOUR
  assert.deepEqual(await db.keys('*'), ['lock:token'])
})

describe('a cache', () => {
  test('writes through, after a load that is under way', async (t) => {
    const db = await openFor(t)
    const source = new Map([['k', 'old']])
    let finishLoad
    const cache = createCache(db, 'c', {
      ttl: HOUR,
      load: (key) => new Promise((resolve) => (finishLoad = resolve.bind(null, source.get(key)))),
      save: (key, value) => (value === 'bad' ? Promise.reject(new Error('refused')) : source.set(key, value)),
    })
    const loading = cache.get('k')
    await eventually(() => finishLoad)
    const writing = cache.set('k', 'new')
    await waiterOn(db, 'cache:{c:k}:lease')
    finishLoad()
    await writing
    assert.deepEqual([await loading, await cache.get('k'), source.get('k')], ['old', 'new', 'new'])
    await assert.rejects(cache.set('k', 'bad'), /refused/)
    assert.deepEqual(await db.keys('*'), [])
  })

  test('keeps null until its time is up, and neither undefined nor a failure', async (t) => {
    let now = 1_000_000
    const db = await openFor(t, { now: () => now })
    const loads = [() => Promise.reject(new Error('down')), () => undefined, () => null, () => 'fresh']
    const cache = createCache(db, 'c', { ttl: 50, load: () => loads.shift()() })
    await assert.rejects(cache.get('k'), /down/)
    for (const want of [undefined, null, null]) assert.equal(await cache.get('k'), want)
    now += 51
    assert.equal(await cache.get('k'), 'fresh')
  })
})

test('the rate limiter agrees with a plain log of requests', async (t) => {
  let now = 1_800_000_000_000
  const [limit, window] = [10, 1000]
  const limiter = createRateLimiter(await openFor(t, { now: () => now }), 'api', { limit, window })
  const random = new Random('limiter')
  const log = []
  const usedAt = (time) => log.reduce((sum, it) => sum + (it.time + window > time ? it.cost : 0), 0)
  for (let i = 0; i < 500; i++) {
    now += random.weighted([5, 0], [20, () => 50 * random.int(1, 6)], [1, 3000])
    const cost = random.oneOf(1, 1, 2, 4, 10)
    let retryAfter = 0
    while (usedAt(now + retryAfter) + cost > limit) retryAfter += 50
    if (retryAfter === 0) log.push({ time: now, cost })
    assert.deepEqual(await limiter.take('k', cost), {
      allowed: retryAfter === 0,
      remaining: limit - usedAt(now),
      retryAfter,
    })
  }
})

test('bad arguments are refused', async (t) => {
  const db = await openFor(t)
  const load = () => 1
  for (const call of [
    () => acquireLock(db, undefined),
    () => acquireLock(db, 'a', { lease: 0 }),
    () => tryLock(db, 'a', { ttl: 5 }),
    () => createCache(db, 'c', { load }),
    () => createCache(db, 'c', { ttl: 5, load }).get({}),
    () => createCache(db, 'c', { ttl: 5, load }).set('k', undefined),
    () => createRateLimiter(db, 'r', { limit: 1.5, window: 5 }),
    () => createRateLimiter(db, 'r', { limit: 2, window: 5 }).take('k', 3),
  ]) {
    await assert.rejects(async () => call(), TypeError)
  }
  assert.equal(await db.dbsize(), 0)
})
