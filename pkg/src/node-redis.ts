// minium/node-redis: node-redis itself, connected to stores in this process.
import type * as redis from 'redis'
import { storeAt } from './mock/addresses.js'
import type { MockOptions } from './mock/options.js'
import { peer } from './node-redis/peer.js'

export * from 'redis'
export type { Address, Data, MockOptions } from './mock/options.js'
export { storeAt }

type Exports = typeof redis

/** node-redis's own signature comes first. The second takes Minium's options too, and infers no modules or scripts. */
type WithMockOptions<Create extends (...args: never[]) => unknown, Options, Client> = Create &
  ((options: Options & MockOptions) => Client)

const local = peer as Exports

/** node-redis's client, connected to a store in this process. Clients of one host and port share its data. */
export const createClient = local.createClient as WithMockOptions<
  Exports['createClient'],
  redis.RedisClientOptions,
  redis.RedisClientType
>
export const createClientPool: Exports['createClientPool'] = local.createClientPool
/** A client of a cluster whose one node is the store at the first root node's address. */
export const createCluster = local.createCluster as WithMockOptions<
  Exports['createCluster'],
  redis.RedisClusterOptions,
  redis.RedisClusterType
>
/** A client of a group whose primary is the store at `localhost:6379`. */
export const createSentinel: Exports['createSentinel'] = local.createSentinel

// These throw. Without them here, `export *` would give the real ones, which reach the network.
export const createMultiDbClient: unknown = peer.createMultiDbClient
export const createMultiDbClientPool: unknown = peer.createMultiDbClientPool
export const createMultiDbCluster: unknown = peer.createMultiDbCluster
export const createMultiDbSentinel: unknown = peer.createMultiDbSentinel

export default { ...local, storeAt } as Exports & {
  createClient: typeof createClient
  storeAt: typeof storeAt
}
