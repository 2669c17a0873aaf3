// A dependency may have its own copy of a client, of another version, so each copy is changed where it lies.
import { createRequire } from 'node:module'
import { clusterOn } from '../ioredis/cluster.js'
import { Connector } from '../ioredis/connector.js'
import type { Address } from '../mock/options.js'
import { Target } from '../mock/target.js'
import { localFactories } from '../node-redis/factories.js'
import { isLocal, socketTo } from '../node-redis/socket.js'

type Load = NodeJS.Require

function redirectIoredis(load: Load): void {
  const Redis = load('./Redis.js').default
  // The constructor calls this just before it chooses its connector.
  const { parseOptions } = Redis.prototype
  Redis.prototype.parseOptions = function (...args: unknown[]): void {
    parseOptions.apply(this, args)
    this.options.Connector = Connector
  }
  // The package's export is a getter that reads this one.
  load('./cluster/index.js').default = clusterOn(Redis, load('./Command.js').default)
}

/** `redis` and other packages make their clients with these functions of `@redis/client`. */
function redirectNodeRedis(load: Load): void {
  const exports = load('./index.js')
  Object.assign(exports, localFactories(exports, load('./lib/client/index.js').default.parseURL))

  // A client can be made in other ways, such as `RedisClient.create`. It then keeps its login, but does not dial.
  const sockets = load('./lib/client/socket.js')
  const Socket: new (...args: unknown[]) => object = sockets.default
  sockets.default = class extends Socket {
    constructor(...args: unknown[]) {
      const options = args.at(-1) as Address | undefined
      const local = isLocal(options) ? {} : socketTo(new Target({ ...options }), () => {})
      super(...args.slice(0, -1), { ...options, ...local })
    }
  }
}

/** If this is the main file of a Redis client, makes that reach stores in this process. */
export function redirect(filename: string, exports: unknown): void {
  // By what it exports, since a package can be installed under another name.
  const isIoredis =
    /[\\/]built[\\/]index\.js$/.test(filename) &&
    typeof exports === 'function' &&
    'SentinelConnector' in exports
  if (isIoredis) redirectIoredis(createRequire(filename))
  else if (/[\\/]@redis[\\/]client[\\/]dist[\\/]index\.js$/.test(filename))
    redirectNodeRedis(createRequire(filename))
}
