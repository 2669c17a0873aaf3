// minium/ioredis: ioredis itself, connected to stores in this process.
import type * as ioredis from 'ioredis'
import { Redis } from './ioredis/client.js'
import { load, loadPart } from './ioredis/peer.js'

export { Cluster, Redis } from './ioredis/client.js'
export { storeAt } from './mock/addresses.js'
export type { Address, Data, MockOptions } from './mock/options.js'
export { socketFor } from './mock/socket-file.js'

export default Redis

// The rest of what ioredis exports, for code that gets this module in its place.
export const Command: typeof ioredis.Command = loadPart('Command')
export const Pipeline: typeof ioredis.Pipeline = loadPart('Pipeline')
export const ScanStream: typeof ioredis.ScanStream = loadPart('ScanStream')
export const ReplyError: typeof ioredis.ReplyError = load('redis-errors').ReplyError
