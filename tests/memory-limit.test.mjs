import assert from 'node:assert/strict'
import { test } from 'node:test'
import { openFor } from './support/stores.mjs'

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
      assert.equal(figure(db, 'evicted_keys'), 20_101 - db.dbsize())
      if (scope === 'volatile') assert.equal(db.exists('lasting'), 1)
      assert.ok(order === 'random' ? db.exists(hot) < 50 : db.exists(hot) > 95)
    })
  }
}

test('a request for a huge reply is an error and the store goes on', async (t) => {
  const db = (await openFor(t, { config: { maxmemory: LIMIT } })).sync
  db.sadd('s', 'x'.repeat(1e6))
  assert.throws(() => db.srandmember('s', -1e7), /^ReplyError/)
  assert.equal(db.scard('s'), 1)
})
