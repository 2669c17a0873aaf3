// Unmodified Redis clients against `minium serve`.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { Redis as Ioredis5 } from 'ioredis'
import { Redis as Ioredis6 } from 'ioredis6'
import { createClient } from 'redis'
import { HOST, startMinium } from '../../scripts/lib/servers.mjs'
import { eventually } from '../support/stores.mjs'

const password = 'open sesame'

async function serve(t) {
  const { port, kill } = await startMinium({ config: { requirepass: password } })
  const closers = []
  t.after(async () => {
    for (const close of closers) close()
    await kill()
  })
  return { port, closers }
}

for (const [name, Redis] of Object.entries({ 'ioredis 5': Ioredis5, 'ioredis 6': Ioredis6 })) {
  test(`${name} runs commands, transactions, blocking reads, subscriptions and MONITOR`, async (t) => {
    const { port, closers } = await serve(t)
    const [db, other] = [1, 2].map(
      () => new Redis({ host: HOST, port, password, db: 2, connectionName: 'app' }),
    )
    closers.push(
      () => db.disconnect(),
      () => other.disconnect(),
    )
    await db.hset('user', { name: 'Zoë' })
    assert.deepEqual(await db.multi().hgetall('user').incr('n').exec(), [
      [null, { name: 'Zoë' }],
      [null, 1],
    ])
    assert.deepEqual(
      await db
        .scanStream()
        .toArray()
        .then((pages) => pages.flat().sort()),
      ['n', 'user'],
    )

    const read = other.xread('BLOCK', 0, 'STREAMS', 'events', '0')
    await db.xadd('events', '1-1', 'a', 'b')
    assert.deepEqual(await read, [['events', [['1-1', ['a', 'b']]]]])

    await other.subscribe('news')
    const monitor = await db.monitor()
    closers.push(() => monitor.disconnect())
    const [message, seen] = await Promise.all([
      once(other, 'message'),
      once(monitor, 'monitor'),
      db.publish('news', 'hi'),
    ])
    assert.deepEqual(
      [message, seen[1]],
      [
        ['news', 'hi'],
        ['publish', 'news', 'hi'],
      ],
    )
  })
}

for (const RESP of [2, 3]) {
  test(`node-redis works in RESP${RESP}, with its own cache in RESP3`, async (t) => {
    const { port, closers } = await serve(t)
    const options = { socket: { host: HOST, port }, password, RESP }
    const db = await createClient({ ...options, ...(RESP === 3 && { clientSideCache: {} }) }).connect()
    const other = await createClient(options).connect()
    closers.push(
      () => db.destroy(),
      () => other.destroy(),
    )
    assert.deepEqual(
      await db.multi().zAdd('z', { score: 1.5, value: 'a' }).zRangeWithScores('z', 0, -1).exec(),
      [1, [{ score: 1.5, value: 'a' }]],
    )

    assert.equal(await db.get('k'), null)
    await other.set('k', 'new')
    await eventually(async () => (await db.get('k')) === 'new')

    const popped = other.blPop('jobs', 0)
    await db.rPush('jobs', 'a')
    assert.deepEqual(await popped, { key: 'jobs', element: 'a' })

    const heard = []
    await other.pSubscribe('n*', (...parts) => heard.push(parts))
    await db.publish('news', 'hi')
    assert.deepEqual(await eventually(() => heard[0]), ['hi', 'news'])
  })
}
