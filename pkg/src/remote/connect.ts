import type { ConnectOptions, Minium } from '../api.js'
import { kindOf } from '../client/arguments.js'
import { createClient } from '../client/client.js'
import { isWebSocket, parseAddress } from '../net/address.js'
import type { Platform } from '../platform.js'
import { MAX_TIMEOUT_MS } from '../sleep.js'
import type { Link, Route } from './link.js'
import { RemoteConnection } from './remote-connection.js'

const DEFAULT_TIMEOUT_MS = 10_000

export async function connectOn(
  dial: Platform['dial'],
  address: string,
  options: ConnectOptions = {},
): Promise<Minium> {
  if (kindOf(options) !== 'Object') throw new TypeError('The options of connect() must be an object')
  const url = parseAddress(address)
  const given = optionsIn(url)
  const {
    username = given.username,
    password = given.password,
    db = given.db,
    timeout = DEFAULT_TIMEOUT_MS,
    tls,
    onStatus,
    ...unknown
  } = options
  for (const stray of Object.keys(unknown)) throw new TypeError(`connect() has no option "${stray}"`)
  check(
    'username',
    username,
    typeof username === 'string' && password !== undefined,
    'a string, with a "password"',
  )
  check('password', password, typeof password === 'string', 'a string')
  check('db', db, Number.isSafeInteger(db) && Number(db) >= 0, 'a whole number')
  check('timeout', timeout, typeof timeout === 'number' && timeout > 0, 'a number of milliseconds')
  check('tls', tls, kindOf(tls) === 'Object', 'an object')
  check('onStatus', onStatus, typeof onStatus === 'function', 'a function')

  const route: Route = {
    dial: (signal) => dial(url, { signal, tls }),
    timeout: Math.min(timeout, MAX_TIMEOUT_MS),
    report: reporterFor(onStatus),
  }
  const login = password === undefined ? undefined : ['AUTH', ...(username ? [username] : []), password]
  return createClient(
    await RemoteConnection.open(route, { login, select: db ? ['SELECT', `${db}`] : undefined }),
  )
}

function check(option: string, value: unknown, isValid: boolean, expected: string): void {
  if (value !== undefined && !isValid) throw new TypeError(`The option "${option}" must be ${expected}`)
}

/** A redis:// URL is never sent anywhere, so it may have a login and a database, as is the custom. */
function optionsIn(url: URL): ConnectOptions {
  if (isWebSocket(url)) return {}
  if (url.search || !/^\/?\d*$/.test(url.pathname)) {
    throw new TypeError("After its port, a redis:// URL can only have a database's number")
  }
  const decode = (part: string): string | undefined => (part ? decodeURIComponent(part) : undefined)
  return { username: decode(url.username), password: decode(url.password), db: Number(url.pathname.slice(1)) }
}

/** A client counts as connected while none of its links is trying to come back. */
function reporterFor(onStatus: ConnectOptions['onStatus']): Route['report'] {
  const down = new Set<Link>()
  let isConnected = true
  let hasComeBack = false
  return (link, state) => {
    if (typeof state !== 'string') down.add(link)
    else down.delete(link)
    hasComeBack = state === 'connected' || (hasComeBack && state === 'unwanted')
    if (isConnected === (down.size === 0) || (down.size === 0 && !hasComeBack)) return
    isConnected = !isConnected
    // The listener may throw, or call the client, so it runs apart.
    queueMicrotask(() =>
      typeof state !== 'string' ? onStatus?.('reconnecting', state) : onStatus?.('connected'),
    )
  }
}
