import type { SyncOptions, SyncServer } from '../api.js'
import { checkOption, kindOf, rejectUnknownOptions } from '../checks.js'
import { parseAddress } from '../net/address.js'
import { SERVING } from '../session/transport.js'

export interface Settings {
  /** It has no credentials, since the store keeps it. */
  url: string
  /** Gives the server, if that is a store in this process. The URL is then made up. */
  route: (() => unknown) | undefined
  local: readonly string[]
  /** The words of a login that never changes, or the function that gives a token. */
  login: readonly string[] | (() => unknown)
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== ''

let routesMade = 0

function routeTo(server: SyncServer | URL): Settings['route'] {
  if (typeof server === 'function') return server
  return Object(server)[SERVING] && (() => server)
}

export function readSettings(server: SyncServer | URL, options: SyncOptions = {}): Settings {
  const route = routeTo(server)
  const url = parseAddress(route ? `ws://store-${++routesMade}.invalid` : (server as string | URL))
  if (kindOf(options) !== 'Object') throw new TypeError('The options of syncWith must be an object')
  const {
    token,
    username = decodeURIComponent(url.username) || undefined,
    password = decodeURIComponent(url.password) || undefined,
    local = [],
    ...unknown
  } = options
  rejectUnknownOptions('syncWith', unknown)
  checkOption('token', token, isText(token) || typeof token === 'function', 'a string or a function')
  checkOption('username', username, isText(username), 'a string')
  checkOption('password', password, typeof password === 'string', 'a string')
  checkOption(
    'local',
    local,
    Array.isArray(local) && local.every(isText),
    "an array of patterns, such as ['ui:*']",
  )
  const hasAccount = username !== undefined || password !== undefined
  if (token !== undefined && hasAccount)
    throw new TypeError('syncWith takes a token, or a username and a password, but not both')
  url.username = url.password = ''
  const fixed = hasAccount ? ['AUTH', username ?? 'default', password ?? ''] : []
  return {
    url: url.href,
    route,
    local: [...local],
    login: isText(token) ? ['TOKEN', token] : (token ?? fixed),
  }
}
