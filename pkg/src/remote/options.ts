import type { ConnectOptions, Credentials } from '../api.js'
import { checkOption } from '../checks.js'
import { isWebSocket } from '../net/address.js'
import type { Identity } from './connection-state.js'

export const DEFAULT_TIMEOUT_MS = 10_000

export function loginOf({ username, password }: Credentials): Identity['login'] {
  checkOption(
    'username',
    username,
    typeof username === 'string' && password !== undefined,
    'a string, with a "password"',
  )
  checkOption('password', password, typeof password === 'string', 'a string')
  return password === undefined ? undefined : ['AUTH', ...(username ? [username] : []), password]
}

/** A redis:// URL is never sent anywhere, so it may have a login and a database, as is the custom. */
export function optionsIn(url: URL): ConnectOptions {
  if (isWebSocket(url)) return {}
  if (url.search || !/^\/?\d*$/.test(url.pathname)) {
    throw new TypeError("After its port, a redis:// URL can only have a database's number")
  }
  const decode = (part: string): string | undefined => (part ? decodeURIComponent(part) : undefined)
  return { username: decode(url.username), password: decode(url.password), db: Number(url.pathname.slice(1)) }
}
