import { createClient, ErrorReply, storeAt } from 'redis'
import { expect, test, vi } from 'vitest'

vi.mock('redis', () => import('minium/node-redis'))

test('minium/node-redis as a module mock, beside the setup file', async () => {
  const url = process.env.REDIS_URL
  const client = await createClient({ url, data: { name: 'Ada' } }).connect()
  await expect(client.incr('name')).rejects.toBeInstanceOf(ErrorReply)
  expect(await (await storeAt(url)).get('name')).toBe('Ada')
})
