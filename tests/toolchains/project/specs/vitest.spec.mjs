import Redis, { ReplyError } from 'ioredis'
import { afterEach, expect, test, vi } from 'vitest'
import { result } from '../src/result.mjs'

vi.mock('ioredis', () => import('minium/ioredis'))

afterEach(() => vi.useRealTimers())

test('the entries load', async () => {
  expect(await result()).toBe('Åda 42 null')
})

test('the mock follows fake timers', async () => {
  vi.useFakeTimers()
  const redis = new Redis('redis://cache.invalid', { data: { name: 'Ada' } })
  await redis.expire('name', 60)
  await expect(redis.incr('name')).rejects.toBeInstanceOf(ReplyError)
  vi.advanceTimersByTime(60_001)
  expect(await redis.get('name')).toBe(null)
})
