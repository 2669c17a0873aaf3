import type { Cluster as RealCluster, Redis as RealRedis, RedisOptions } from 'ioredis'
import type { MockOptions } from '../mock/options.js'
import { inherit } from '../prototypes.js'
import { Batch } from './batch.js'
import { type ClusterClass, clusterOn } from './cluster.js'
import { Connector } from './connector.js'
import { addMethod, addShortcuts, type Method } from './methods.js'
import { loadPart } from './peer.js'
import { type Connection, hasPlainOptions } from './shortcut.js'

type Options = RedisOptions & MockOptions

const Base: new (...args: unknown[]) => RealRedis = loadPart('Redis')

/** ioredis's client, connected to a store in this process. Clients of one host and port share its data. */
export class Redis extends Base {
  constructor(options?: Options)
  constructor(portOrUrl: number | string, options?: Options)
  constructor(port: number, host: string, options?: Options)
  constructor(...args: unknown[]) {
    // ioredis reads three arguments, in any order, and of two that set an option the first wins.
    const given = args.filter((arg) => arg !== undefined && arg !== null)
    const extended = given.map((arg) => (typeof arg === 'object' ? { ...arg, Connector } : arg))
    super(...extended, { Connector })
  }

  // The class inherits ioredis's exports, and these three would reach the network.
  static get default(): typeof Redis {
    return Redis
  }

  static get Redis(): typeof Redis {
    return Redis
  }

  static get Cluster(): typeof Cluster {
    return Cluster
  }

  static createClient(...args: ConstructorParameters<typeof RealRedis> | [Options]): Redis {
    return new Redis(...(args as []))
  }

  override duplicate(override?: Partial<Options>): Redis {
    return new Redis({ ...(this.options as Options), ...override })
  }
}

inherit(Redis.prototype, addShortcuts)
for (const name of ['pipeline', 'multi']) {
  addMethod(Redis.prototype, name, function (this: Connection & RealRedis, ...args: unknown[]): unknown {
    const make = () => (Base.prototype[name] as Method).apply(this, args) as Record<string, unknown>
    const isPlain = args.length === 0 && !this.isCluster && hasPlainOptions(this)
    return isPlain ? new Batch(this, name === 'multi', make) : make()
  })
}

/** Stands in for ioredis's `Cluster`: a client of the one store at the first node's address. */
export const Cluster: ClusterClass = clusterOn(Redis as typeof Base, loadPart('Command'))
export type Cluster = RealCluster
