import type { ConnectOptions, Minium, SentinelGroup } from './api.js'
import { checkOption, kindOf, rejectUnknownOptions } from './checks.js'
import { createClient } from './client/client.js'
import { ReplyError } from './errors.js'
import { parseAddress } from './net/address.js'
import type { Dial } from './net/dial.js'
import { onDemand } from './on-demand.js'
import { DEFAULT_TIMEOUT_MS, loginOf, optionsIn } from './remote/options.js'
import type { Endpoint, ReconnectingSocket } from './remote/reconnecting-socket.js'
import { RemoteTransport } from './remote/remote-transport.js'
import type { ConnectSettings } from './remote/settings.js'
import { fieldsOf } from './remote/settings.js'
import { Session } from './session/session.js'
import { MAX_TIMEOUT_MS } from './sleep.js'

const loadTokenLogin = onDemand(() => import('./remote/token-login.js'))

export async function connectOn(
  dial: Dial,
  loadDiscovery: () => Promise<typeof import('./routing/discovery.js')>,
  target: string | SentinelGroup,
  options: ConnectOptions = {},
): Promise<Minium> {
  if (kindOf(options) !== 'Object') throw new TypeError('The options of connect() must be an object')
  const url = kindOf(target) === 'Object' ? undefined : parseAddress(target as string)
  const given = url ? optionsIn(url) : {}
  const {
    username = given.username,
    password = given.password,
    db = given.db,
    timeout = DEFAULT_TIMEOUT_MS,
    token,
    tls,
    cluster,
    onStatus,
    ...unknown
  } = options
  rejectUnknownOptions('connect()', unknown)
  const login = loginOf({ username, password })
  const isToken = typeof token === 'string' || typeof token === 'function'
  checkOption('token', token, isToken && !login, 'a string or a function, with no "password"')
  checkOption('db', db, Number.isSafeInteger(db) && Number(db) >= 0, 'a whole number')
  checkOption('timeout', timeout, typeof timeout === 'number' && timeout > 0, 'a number of milliseconds')
  checkOption('tls', tls, kindOf(tls) === 'Object', 'an object')
  checkOption('cluster', cluster, typeof cluster === 'boolean', 'true or false')
  checkOption('onStatus', onStatus, typeof onStatus === 'function', 'a function')

  const settings: ConnectSettings = {
    dial: (to, signal) => dial(to, { signal, tls }),
    timeout: Math.min(timeout, MAX_TIMEOUT_MS),
    report: reporterFor(onStatus),
    identity: {
      token: isToken ? (await loadTokenLogin()).loginsWith(token) : undefined,
      login,
      select: db ? ['SELECT', `${db}`] : undefined,
    },
  }
  if (!url)
    return createClient(await (await loadDiscovery()).connectToPrimary(target as SentinelGroup, settings))
  const transport = await RemoteTransport.open(
    { ...settings, dial: (signal) => settings.dial(url, signal) },
    settings.identity,
  )
  const session = new Session(transport)
  try {
    if (cluster === false || !(await isClusterNode(session))) return createClient(session)
  } catch (error) {
    await session.close()
    throw error
  }
  await session.close()
  return createClient(await (await loadDiscovery()).connectToCluster(url, settings))
}

/** Every user may send HELLO, unlike CLUSTER or INFO. */
async function isClusterNode(session: Session): Promise<boolean> {
  try {
    return fieldsOf(await session.ask(['HELLO'])).mode === 'cluster'
  } catch (error) {
    if (error instanceof ReplyError) return false
    throw error
  }
}

/** A client counts as connected while none of its sockets is trying to come back. */
function reporterFor(onStatus: ConnectOptions['onStatus']): Endpoint['report'] {
  const down = new Set<ReconnectingSocket>()
  let isConnected = true
  let hasComeBack = false
  return (socket, state) => {
    if (typeof state !== 'string') down.add(socket)
    else down.delete(socket)
    hasComeBack = state === 'connected' || (hasComeBack && state === 'unwanted')
    if (isConnected === (down.size === 0) || (down.size === 0 && !hasComeBack)) return
    isConnected = !isConnected
    // The listener may throw, or call the client, so it runs apart.
    queueMicrotask(() =>
      typeof state !== 'string' ? onStatus?.('reconnecting', state) : onStatus?.('connected'),
    )
  }
}
