import type { Minium } from 'minium'
import { acquireLock, createCache, withLock } from 'minium/recipes'

declare const db: Minium

await using lock = await acquireLock(db, 'a', { signal: AbortSignal.timeout(5) })
export const token: number = await withLock(db, 'b', async ({ token }) => token + lock.token)

const users = createCache(db, 'users', { ttl: 5, load: async (id) => ({ id }) })
export const user: { id: string } = await users.get('1')
// @ts-expect-error: not what `load` gives
await users.set('1', 5)
