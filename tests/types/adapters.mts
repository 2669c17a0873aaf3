import { createAsyncStoragePersister } from '@tanstack/query-async-storage-persister'
import type * as ioredis from 'ioredis'
import Keyv5 from 'keyv'
import Keyv6 from 'keyv6'
import { open } from 'minium'
import { Cluster } from 'minium/ioredis'
import { createKeyvStore } from 'minium/keyv'
import { createClient, ErrorReply, type RedisClientType } from 'minium/node-redis'
import { serve } from 'minium/server'
import { createAsyncStorage } from 'minium/storage'
import * as svelte from 'minium/svelte'
import { createUnstorageDriver } from 'minium/unstorage'
import { storeAt } from 'minium/vitest'
import * as vue from 'minium/vue'
import type { Readable } from 'svelte/store'
import { createStorage } from 'unstorage'
import { ref } from 'vue'
import { createJSONStorage } from 'zustand/middleware'

const db = open()

createAsyncStoragePersister({ storage: createAsyncStorage(db) })
createJSONStorage(() => createAsyncStorage(db))
createStorage({ driver: createUnstorageDriver(db) })
export const keyvs = [new Keyv5({ store: createKeyvStore(db) }), new Keyv6({ store: createKeyvStore(db) })]

const key = ref('k')
export const count: number | undefined = vue.useLive(db, (db) => db.llen(key.value), [key]).data.value
export const store: Readable<svelte.LiveState<string | null>> = svelte.useLive(db, (db) => db.get('k'))

export const cluster: ioredis.Cluster = new Cluster([6379], { data: { on: true, none: null, a: { b: {} } } })
export const client: RedisClientType = createClient({ url: 'redis://localhost' })
export const text: string | null = await createClient({ data: { k: 1 }, store: await storeAt() }).get('k')
export const error: Error = new ErrorReply('ERR')

await using server = await serve({ port: 0, config: { maxmemory: '1mb' } })
export const url: string = server.url
// @ts-expect-error: a port is a number
await serve({ port: '1' })
