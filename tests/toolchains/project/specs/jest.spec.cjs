jest.mock('ioredis', () => require('minium/ioredis'))

const Redis = require('ioredis')
const exercise = require('../src/exercise.cjs')

afterEach(() => jest.useRealTimers())

test('the entries load', async () => {
  expect(await exercise(require('minium'), require('minium/lite'), require('minium/client'))).toBe(
    'Åda 42 null',
  )
})

test('the mock follows fake timers', async () => {
  jest.useFakeTimers()
  const redis = new Redis('redis://cache.invalid', { data: { name: 'Ada' } })
  await redis.expire('name', 60)
  const clone = await (await Redis.storeAt({ host: 'cache.invalid' })).clone()
  jest.advanceTimersByTime(59_000)
  expect(await new Redis.Redis({ host: 'cache.invalid' }).ttl('name')).toBe(1)
  expect(await new Redis({ store: clone }).getBuffer('name')).toEqual(Buffer.from('Ada'))
  jest.advanceTimersByTime(1001)
  expect(await redis.get('name')).toBe(null)
  expect(await redis.quit()).toBe('OK')
})
