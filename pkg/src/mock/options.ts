import type { Minium, Value } from '../api.js'

/** Where a client believes its server to be. The default is `localhost:6379`. */
export interface Address {
  host?: string | undefined
  port?: number | undefined
  path?: string | undefined
}

/**
 * Keys with their values, in ioredis-mock's shapes. An array is a list, an array of `[id, fields]` a stream, a `Set` a
 * set, a `Map` of scores a sorted set and an object a hash. What is nested deeper is stored as JSON.
 */
export type Data = Readonly<Record<string, Value | boolean | object | null>>

/** The options that ioredis and node-redis themselves do not have. */
export interface MockOptions {
  /** Keys to set before any command runs. Other keys stay. */
  data?: Data | undefined
  /** Connect to this store from `open()`, whatever the address. */
  store?: Minium | undefined
  /** From now on the clock of the store at this address, in Unix milliseconds. The default is `Date.now`. */
  now?: (() => number) | undefined
  /** Sets `notify-keyspace-events`. */
  notifyKeyspaceEvents?: string | undefined
}
