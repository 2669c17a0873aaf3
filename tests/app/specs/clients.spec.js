import { createRequire } from 'node:module'
import * as ioredis5 from 'ioredis'
import * as ioredis6 from 'ioredis6'
import { storeAt } from 'minium/vitest'
import { createClient, createCluster, RedisClient } from 'redis'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'

const url = process.env.REDIS_URL
const db = await storeAt(url)

beforeEach(() => db.flushall())
afterEach(() => vi.useRealTimers())

test.each([ioredis5, ioredis6])('ioredis %#', async ({ Redis, Cluster }) => {
  const redis = new Redis(url, { password: 'secret', tls: {}, data: { n: 1 } })
  expect(await redis.incr('n')).toBe(2)
  expect(await redis.duplicate().incr('n')).toBe(3)
  expect(Redis.Cluster).toBe(Cluster)
  const cluster = new Cluster([url], { enableAutoPipelining: true })
  await cluster.subscribe('news')
  expect(await cluster.multi().incr('n').exec()).toEqual([[null, 4]])
  expect(await cluster.duplicate().incr('n')).toBe(5)
  expect(await db.get('n')).toBe('5')
})

test('node-redis, imported or required', async () => {
  const required = createRequire(import.meta.url)('redis')
  const clients = [
    createClient({ url }),
    RedisClient.create({ url }),
    required.createClient({ url }),
    createCluster({ rootNodes: [{ url }] }),
  ]
  for (const client of clients) await (await client.connect()).incr('n')
  expect(await db.get('n')).toBe('4')
})

test('node-redis under fake timers', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'setTimeout', 'clearTimeout'] })
  const client = await createClient({ url }).connect()
  await client.setEx('code', 60, '1234')
  vi.advanceTimersByTime(60_001)
  expect(await client.get('code')).toBe(null)
})
