import type { Minium, Pairs, StreamEntry, Value } from '../api.js'

/** Where a client believes its server to be. The default is `localhost:6379`. */
export interface Address {
  host?: string | undefined
  port?: number | undefined
  path?: string | undefined
}

/** Keys with their values, in ioredis-mock's shapes: a string, list, stream, set, sorted set or hash. */
export type Data = Readonly<
  Record<
    string,
    | Value
    | readonly Value[]
    | readonly StreamEntry<Value>[]
    | ReadonlySet<Value>
    | ReadonlyMap<Value, number | { score: number }>
    | Exclude<Pairs, ReadonlyMap<Value, Value>>
  >
>

/** The options that ioredis itself does not have. */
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
