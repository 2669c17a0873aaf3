import type { AccessOptions } from '../access/api.js'
import type { Minium } from '../api.js'

type Setting = string | number

export interface ServeOptions extends AccessOptions {
  /** Keep the data in this directory, which is created if need be. With no `dir` or `configFile` it is in memory. */
  dir?: string | undefined
  /** Be a gateway through which devices sync with the Redis at this URL, which may hold a user and a password. */
  upstream?: string | undefined
  /** The port for Redis clients. The default is 6379, and 0 picks a free one. */
  port?: number | undefined
  /** The port for WebSockets, REST and the playground. There is none by default, and 0 picks a free one. */
  httpPort?: number | undefined
  /** The addresses to listen on. The default is 127.0.0.1, and any but loopback needs a password or `authenticate`. */
  bind?: string | readonly string[] | undefined
  /** The origins whose pages may connect. */
  allowOrigin?: string | readonly string[] | undefined
  /** The DNS names that clients call the server by. */
  allowHost?: string | readonly string[] | undefined
  /** Settings under Redis's names, such as `requirepass`. An array has the words of one that takes several. */
  config?: Readonly<Record<string, Setting | readonly Setting[]>> | undefined
  /** A redis.conf, which the other options override. The data is then kept on disk, as by `minium serve`. */
  configFile?: string | undefined
}

export interface Server extends AsyncDisposable {
  /** Such as `redis://127.0.0.1:6379`. If a `configFile` has turned TCP off, it is a `unix://` URL or else `wsUrl`. */
  readonly url: string
  /** For `connect()` in a browser, if there is an `httpPort`. */
  readonly wsUrl: string | undefined
  /** For Upstash's clients, if there is an `httpPort`. */
  readonly restUrl: string | undefined
  /** The program's own client, which needs no password. Closing it closes the server. */
  readonly db: Minium
  /** Resolves once the server has ended and its ports are free: with the failure, if one ended it. */
  readonly closed: Promise<Error | undefined>
  /** Asks `authenticate` again about the open connections of a user, or of all. Resolves once that has taken effect. */
  reauthenticate(user?: string): Promise<void>
  /** Stores what is pending, ends the connections and frees the ports. Rejects if a failure ended the store. */
  close(): Promise<void>
}
