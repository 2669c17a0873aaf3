import assert from 'node:assert/strict'
import { test } from 'node:test'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { eventually, openFor } from './support/stores.mjs'

const LIMIT = 4 << 20
const VALUE = 'x'.repeat(1000)

const figure = (db, name) => Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(db.info())[1])
const limited = async (t, policy, now) =>
  (await openFor(t, { now, config: { maxmemory: LIMIT, 'maxmemory-policy': policy } })).sync

test('a full store refuses writes, and serves reads and deletes', async (t) => {
  const db = await limited(t, 'noeviction')
  assert.throws(() => {
    for (let i = 0; i < 10_000; i++) db.set(`k${i}`, VALUE)
  }, /^ReplyError: OOM command not allowed/)
  assert.equal(db.get('k0'), VALUE)
  assert.equal(db.del('k0', 'k1', 'k2', 'k3', 'k4', 'k5', 'k6', 'k7', 'k8', 'k9'), 10)
  assert.equal(db.set('k0', 'v'), 'OK')
})

test('the buffers of one large call do not go on taking the room of data', async (t) => {
  const db = await limited(t, 'noeviction')
  const before = figure(db, 'used_memory')
  assert.throws(() => db.set('large', 'x'.repeat(5_000_000)), /^ReplyError: OOM/)
  assert.equal(db.set('small', 'x'), 'OK')
  assert.equal(db.echo('x'.repeat(1_000_000)).length, 1_000_000)
  assert.ok(figure(db, 'used_memory') - before < LIMIT / 8)
})

for (const scope of ['allkeys', 'volatile']) {
  for (const order of ['lru', 'lfu', 'random', 'ttl']) {
    if (scope === 'allkeys' && order === 'ttl') continue
    test(`${scope}-${order} stays within the limit and keeps what it should`, async (t) => {
      let now = 1e12
      const db = await limited(t, `${scope}-${order}`, () => now)
      const hot = Array.from({ length: 100 }, (_, i) => `hot${i}`)
      db.set('lasting', VALUE)
      for (const key of hot) db.set(key, VALUE, { ex: 1e8 })
      for (let i = 0; i < 20_000; i++) {
        now += 100
        db.set(`k${i}`, VALUE, { ex: 1e6 })
        db.get(hot[i % hot.length])
      }
      assert.ok(figure(db, 'used_memory') < LIMIT * 1.02)
      // From one reply, since the next command may evict another key.
      const [, evicted, kept] = /evicted_keys:(\d+).*db0:keys=(\d+)/s.exec(db.info())
      assert.equal(Number(evicted), 20_101 - kept)
      if (scope === 'volatile') assert.equal(db.exists('lasting'), 1)
      assert.ok(order === 'random' ? db.exists(hot) < 50 : db.exists(hot) > 95)
    })
  }
}

for (const policy of ['allkeys-lrm', 'volatile-lrm']) {
  test(`${policy} keeps what is written, and not what is only read`, async (t) => {
    let now = 1e12
    const db = await limited(t, policy, () => now)
    const [read, written] = ['read', 'written'].map((name) => Array.from({ length: 100 }, (_, i) => name + i))
    for (const key of [...read, ...written]) db.set(key, VALUE, { ex: 1e8 })
    for (let i = 0; i < 20_000; i++) {
      now += 100
      db.set(`k${i}`, VALUE, { ex: 1e6 })
      db.get(read[i % 100])
      db.setrange(written[i % 100], 0, 'y')
    }
    assert.ok(db.exists(read) < 5)
    assert.ok(written.filter((key) => db.strlen(key) === VALUE.length).length > 95)
  })
}

const many = (item) => Array.from({ length: 3000 }, (_, i) => item(i))

const LARGE_VALUES = {
  'a stream with pending entries'(db, key) {
    many((i) => db.xadd(key, '*', 'field', `value ${i}`))
    db.xgroup('CREATE', key, 'group', 0)
    db.xreadgroup('GROUP', 'group', 'reader', 'STREAMS', key, '>')
  },
  'a hash with deadlines': (db, key) => many((i) => db.hsetex(key, 'EX', 1e6 + i, 'FIELDS', 1, `f${i}`, i)),
  'a compressed list': (db, key) => many((i) => db.rpush(key, `${i ** 3} ${'abc'.repeat(60)}`)),
}

for (const [name, make] of Object.entries(LARGE_VALUES)) {
  test(`${name} is measured, copied, freed in slices and evicted`, async (t) => {
    const config = { maxmemory: LIMIT, 'maxmemory-policy': 'allkeys-lru', 'list-compress-depth': 1 }
    const db = (await openFor(t, { config })).sync
    // The reply buffer counts as used memory too, so it reaches its full size first.
    make(db, 'rehearsal')
    db.dumpBuffer('rehearsal')
    db.del('rehearsal')
    db.memory('PURGE')
    db.info()
    const empty = figure(db, 'used_memory')
    make(db, 'original')
    const taken = figure(db, 'used_memory') - empty
    for (const [samples, tolerance] of [
      [0, 0.1],
      [5, 0.5],
    ]) {
      const usage = db.memory('USAGE', 'original', 'SAMPLES', samples)
      assert.ok(Math.abs(usage - taken) < taken * tolerance, `MEMORY USAGE gives ${usage} for ${taken}`)
    }

    db.copy('original', 'copy')
    const sorted = (key) => db.dumpBuffer(key).subarray(0, -8).toSorted()
    assert.deepEqual(sorted('copy'), sorted('original'))

    db.unlink('original')
    assert.equal(figure(db, 'lazyfree_pending_objects'), 1)
    await eventually(() => figure(db, 'lazyfree_pending_objects') === 0)

    for (let i = 0; i < (1.5 * LIMIT) / taken; i++) make(db, `more${i}`)
    assert.ok(figure(db, 'evicted_keys') > 0)
    assert.ok(figure(db, 'used_memory') < LIMIT + 2 * taken)
    db.del(db.keys('*'))
    await eventually(() => figure(db, 'lazyfree_pending_objects') === 0)
    assert.ok(figure(db, 'used_memory') < empty + taken / 10)
  })
}

test('a request for a huge reply is an error and the store goes on', async (t) => {
  const db = (await openFor(t, { config: { maxmemory: LIMIT } })).sync
  db.sadd('s', 'x'.repeat(1e6))
  assert.throws(() => db.srandmember('s', -1e7), /^ReplyError/)
  assert.equal(db.scard('s'), 1)
})

const CACHE_LIMIT = 48 << 20
const CACHE = { maxmemory: CACHE_LIMIT, 'maxmemory-policy': 'allkeys-lru' }

function assertWithinLimit(info) {
  const ratio = Number(/^used_memory_rss:(\d+)/m.exec(info)[1]) / CACHE_LIMIT
  assert.ok(ratio <= 1.4, `the linear memory is ${ratio} times the limit`)
}

for (const durability of [undefined, 'strict', 'deferred']) {
  test(`eviction keeps up with large writes that never yield: ${durability ?? 'in memory'}`, async (t) => {
    const db = await openFor(t, { config: CACHE, durability, dir: durability && scratchDir() })
    const value = 'x'.repeat(120)
    for (let batch = 0; batch < 200; batch++)
      await db.mset(Array.from({ length: 10_000 }, (_, i) => (i % 2 ? value : `key:${batch}:${i}`)))
    assertWithinLimit(await db.info('memory'))
  })
}

for (const length of [36, 120, 1000]) {
  test(`values grow from ${length} bytes to 300 KB in the same memory, and the hot keys stay`, async (t) => {
    let [now, count] = [1e12, 0]
    // On a busy machine the slow log fills, and its entries must not split the holes.
    const config = { ...CACHE, 'slowlog-log-slower-than': 1000 }
    const db = (await openFor(t, { now: () => now, config })).sync
    const [small, large] = ['x'.repeat(length), 'y'.repeat(300_000)]
    while (figure(db, 'evicted_keys') === 0) for (let i = 0; i < 1000; i++) db.set(`small:${count++}`, small)
    const hot = Array.from({ length: count / 60 }, (_, i) => `small:${i * 60}`)
    for (let n = 0; n < 400; n++) {
      now += 2000
      // TIME has the store look at the clock.
      db.time()
      if (n % 4 === 0) db.touch(hot)
      db.set(`large:${n}`, large)
    }
    assertWithinLimit(db.info('memory'))
    assert.ok(db.exists(hot) > 0.7 * hot.length)
  })
}
