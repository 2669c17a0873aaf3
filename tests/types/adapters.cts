import { Cluster } from 'minium/ioredis'
import { createClient } from 'minium/node-redis'
import { type Server, serve } from 'minium/server'
import { createAsyncStorage } from 'minium/storage'
import { storeAt } from 'minium/vitest'

export const cluster: Cluster = new Cluster().duplicate()
export const text: Promise<string | null> = createClient().get('k')
export const server: Promise<Server> = serve()
export const item: Promise<string | null> = createAsyncStorage(storeAt()).getItem('k')
