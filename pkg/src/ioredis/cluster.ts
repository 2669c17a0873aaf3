// ioredis's own Cluster cannot be used: it asks for slots, and makes its subscriber with no way to give a connector.
import type { EventEmitter } from 'node:events'
import type * as ioredis from 'ioredis'
import type { MockOptions } from '../mock/options.js'
import { ONLY_ONCE } from '../mock/target.js'
import { SLOTS } from '../routing/slots.js'

type Options = ioredis.ClusterOptions & MockOptions

export type ClusterClass = new (nodes?: ioredis.ClusterNode[], options?: Options) => ioredis.Cluster

type RedisClass = new (...args: unknown[]) => ioredis.Redis

/** What the stand-in uses of `Redis`. It leaves out `duplicate`, which has another signature in a cluster. */
interface Inherited
  extends EventEmitter,
    Pick<ioredis.Redis, 'options' | 'status' | 'isCluster' | 'connect'> {
  pipeline(...args: unknown[]): object
  multi(...args: unknown[]): object
  sendCommand(command: ioredis.Command, stream?: unknown): unknown
}

const MESSAGE_EVENTS = ['message', 'pmessage', 'smessage'].flatMap((name) => [name, `${name}Buffer`])

/** A batch that took itself for a cluster's would look for the node of its slot. */
const forOneNode = <T extends object>(batch: T): T =>
  'isCluster' in batch ? Object.assign(batch, { isCluster: false }) : batch

/** A stand-in for `Cluster`: a client of the one store at the first node's address. `Redis` must reach such stores. */
export function clusterOn(Redis: RedisClass, Command: typeof ioredis.Command): ClusterClass {
  const Base: new (...args: unknown[]) => Inherited = Redis

  class Cluster extends Base {
    override isCluster = true
    /** Automatic pipelining groups commands by their slot's nodes. */
    readonly slots: string[][] = Array(SLOTS).fill([`${this.options.host}:${this.options.port}`])
    readonly startupNodes: ioredis.ClusterNode[]
    readonly #given: Options
    #node: ioredis.Redis | undefined
    #subscriber: ioredis.Redis | undefined

    constructor(nodes: ioredis.ClusterNode[] = [], options: Options = {}) {
      const [first = {}] = nodes
      // Reads that were pipelined apart could pass the writes before them.
      const merged = { ...options.redisOptions, ...options, scaleReads: 'master' }
      super(...(typeof first === 'object' ? [{ ...merged, ...first }] : [first, merged]))
      this.startupNodes = nodes
      this.#given = options
    }

    /** A plain client of the same store, which ends with this one. */
    #companion(forget: () => void): ioredis.Redis {
      const own = { lazyConnect: true, enableOfflineQueue: true, enableAutoPipelining: false }
      const client = new Redis({ ...this.options, ...own })
      client.on('error', (error) => this.emit('node error', error, this.slots[0]?.[0]))
      this.once('end', () => {
        forget()
        client.disconnect()
      })
      return client
    }

    nodes(role: ioredis.NodeRole = 'all'): ioredis.Redis[] {
      if (role === 'slave') return []
      this.#node ??= this.#companion(() => {
        this.#node = undefined
      })
      return [this.#node]
    }

    duplicate(nodes: ioredis.ClusterNode[] = [], override: Options = {}): Cluster {
      const redisOptions = { ...this.#given.redisOptions, ...ONLY_ONCE }
      const options = { ...this.#given, ...ONLY_ONCE, redisOptions, ...override }
      return new Cluster(nodes.length > 0 ? nodes : [...this.startupNodes], options)
    }

    refreshSlotsCache(callback?: () => void): void {
      if (callback) queueMicrotask(callback)
    }

    /** A cluster subscribes on a connection of its own, and so takes other commands meanwhile. */
    override sendCommand(command: ioredis.Command, stream?: unknown): unknown {
      const isForSubscriber = (['ENTER_SUBSCRIBER_MODE', 'EXIT_SUBSCRIBER_MODE'] as const).some((flag) =>
        Command.checkFlag(flag, command.name),
      )
      if (!isForSubscriber || stream || this.status === 'end') return super.sendCommand(command, stream)
      if (this.status === 'wait') this.connect().catch(() => {})
      if (!this.#subscriber) {
        this.#subscriber = this.#companion(() => {
          this.#subscriber = undefined
        })
        for (const event of MESSAGE_EVENTS) this.#subscriber.on(event, (...args) => this.emit(event, ...args))
      }
      return this.#subscriber.sendCommand(command)
    }

    override pipeline(...args: unknown[]): object {
      return forOneNode(super.pipeline(...args))
    }

    override multi(...args: unknown[]): object {
      return forOneNode(super.multi(...args))
    }
  }
  return Cluster as unknown as ClusterClass
}
