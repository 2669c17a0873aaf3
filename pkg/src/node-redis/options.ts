// Each function here gives the options that replace a client's own, so that it reaches a store in this process.
import type { Address, MockOptions } from '../mock/options.js'
import { Target } from '../mock/target.js'
import { isLocal, type Strategy, socketTo, stoppingIfFatal } from './socket.js'
import { asCluster, asSentinel } from './topology.js'

/** The options of node-redis that matter here. */
export interface Options extends MockOptions {
  url?: string | undefined
  socket?: (Address & { reconnectStrategy?: Strategy }) | undefined
  database?: number | undefined
  keyPrefix?: string | undefined
  rootNodes?: Options[]
  defaults?: Options
  nodeClientOptions?: Options
  sentinelClientOptions?: Options
}

export interface Context {
  /** node-redis's own `RedisClient.parseURL`. */
  parseUrl(url: string): Options
  /** The store that was given has closed. */
  onGone(): void
}

export type Redirect = (options: Options, context: Context) => object

const NO_LOGIN = { username: undefined, password: undefined, credentialsProvider: undefined }

function withoutUrl(options: Options, { parseUrl }: Context): Options {
  const parsed = options.url ? parseUrl(options.url) : {}
  return { ...options, ...parsed, socket: { ...options.socket, ...parsed.socket }, url: undefined }
}

function connection(options: Options, socket: object, { store }: MockOptions): Options {
  // Only a store that the test made can have users. The notifications would have node-redis look the host up.
  const replaced = { ...(store ? {} : NO_LOGIN), maintNotifications: 'disabled' }
  const reconnectStrategy = stoppingIfFatal(options.socket?.reconnectStrategy)
  return { ...options, ...replaced, socket: { ...options.socket, ...socket, reconnectStrategy } }
}

function targetOf(options: Options, { socket, database }: Options): Target {
  const { data, store, now, notifyKeyspaceEvents, keyPrefix } = options
  const { host, port, path } = socket ?? {}
  return new Target({ data, store, now, notifyKeyspaceEvents, keyPrefix, host, port, path, db: database })
}

export const redirectClient: Redirect = (given, context) => {
  // They are the options of a client that has been redirected.
  if (isLocal(given.socket) && !given.url) return {}
  const options = withoutUrl(given, context)
  return connection(options, socketTo(targetOf(options, options), context.onGone), options)
}

/** The whole cluster is the store at the first node's address. */
export const redirectCluster: Redirect = (options, context) => {
  if (isLocal(options.defaults?.socket)) return {}
  const first = withoutUrl(options.rootNodes?.[0] ?? {}, context)
  const { host = 'localhost', port = 6379 } = first.socket ?? {}
  const socket = socketTo(targetOf(options, first), context.onGone, asCluster(host, port))
  const defaults = withoutUrl(options.defaults ?? {}, context)
  return { rootNodes: [connection(first, socket, options)], defaults: connection(defaults, socket, options) }
}

/** The primary is the store at the default address, as it is for ioredis. */
export const redirectSentinel: Redirect = (options, context) => {
  if (isLocal(options.nodeClientOptions?.socket)) return {}
  const node = withoutUrl(options.nodeClientOptions ?? {}, context)
  const sentinel = withoutUrl(options.sentinelClientOptions ?? {}, context)
  const target = targetOf(options, { database: node.database })
  return {
    nodeClientOptions: connection(node, socketTo(target, context.onGone), options),
    sentinelClientOptions: connection(sentinel, socketTo(target, context.onGone, asSentinel), options),
  }
}
