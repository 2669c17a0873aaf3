import { ONLY_ONCE } from '../mock/target.js'
import {
  type Context,
  type Options,
  type Redirect,
  redirectClient,
  redirectCluster,
  redirectSentinel,
} from './options.js'

interface Client {
  /** The object behind the views that `withTypeMapping` and its like give. */
  _self?: Client
  isOpen: boolean
  duplicate?(overrides?: object): Client
  destroy?(): unknown
  disconnect(): unknown
}

export type Factory = (options?: Options, ...rest: unknown[]) => Client

const REDIRECTS: Record<string, Redirect> = {
  createClient: redirectClient,
  createClientPool: redirectClient,
  createCluster: redirectCluster,
  createSentinel: redirectSentinel,
}

type Way = Pick<Context, 'parseUrl'> & { redirect: Redirect }

/** `create` gets the options that replace those given. */
function redirected(way: Way, options: Options, create: (replaced: object) => Client): Client {
  // Left open, it would report an error and try to reconnect for ever. node-redis 4 has no `destroy`.
  const onGone = (): unknown => client.isOpen && (client.destroy ?? client.disconnect).call(client)
  const client = create(way.redirect(options, { parseUrl: way.parseUrl, onGone }))
  const { duplicate } = client
  if (!duplicate) return client
  // A duplicate may be given another address.
  Object.defineProperty(client._self ?? client, 'duplicate', {
    configurable: true,
    writable: true,
    value(this: Client, overrides?: Options): Client {
      const merged = { ...options, ...ONLY_ONCE, ...overrides }
      return redirected(way, merged, (replaced) => duplicate.call(this, { ...overrides, ...replaced }))
    },
  })
  return client
}

/** What to put in the place of the functions of `@redis/client` that make clients. */
export function localFactories(
  exports: Record<string, unknown>,
  parseUrl: Context['parseUrl'],
): Record<string, Factory> {
  const factories: Record<string, Factory> = {}
  for (const [name, redirect] of Object.entries(REDIRECTS).filter(([name]) => name in exports)) {
    const create = exports[name] as Factory
    factories[name] = (options = {}, ...rest) =>
      redirected({ redirect, parseUrl }, options, (replaced) => create({ ...options, ...replaced }, ...rest))
  }
  return factories
}
