import type { ConnectOptions, Minium, SentinelGroup } from './api.js'
import { checkOption, kindOf, rejectUnknownOptions } from './checks.js'
import { createClient } from './client/client.js'
import { BY_NAME } from './client/connection.js'
import { ReplyError } from './errors.js'
import { parseAddress } from './net/address.js'
import type { Dial } from './net/dial.js'
import type { Link, Route } from './remote/link.js'
import { DEFAULT_TIMEOUT_MS, loginOf, optionsIn } from './remote/options.js'
import type { Reach } from './remote/reach.js'
import { fieldsOf } from './remote/reach.js'
import { RemoteConnection } from './remote/remote-connection.js'
import { MAX_TIMEOUT_MS } from './sleep.js'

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
    tls,
    cluster,
    onStatus,
    ...unknown
  } = options
  rejectUnknownOptions('connect()', unknown)
  const login = loginOf({ username, password })
  checkOption('db', db, Number.isSafeInteger(db) && Number(db) >= 0, 'a whole number')
  checkOption('timeout', timeout, typeof timeout === 'number' && timeout > 0, 'a number of milliseconds')
  checkOption('tls', tls, kindOf(tls) === 'Object', 'an object')
  checkOption('cluster', cluster, typeof cluster === 'boolean', 'true or false')
  checkOption('onStatus', onStatus, typeof onStatus === 'function', 'a function')

  const reach: Reach = {
    dial: (to, signal) => dial(to, { signal, tls }),
    timeout: Math.min(timeout, MAX_TIMEOUT_MS),
    report: reporterFor(onStatus),
    identity: { login, select: db ? ['SELECT', `${db}`] : undefined },
  }
  if (!url)
    return createClient(await (await loadDiscovery()).connectToPrimary(target as SentinelGroup, reach))
  const connection = await RemoteConnection.open(
    { ...reach, dial: (signal) => reach.dial(url, signal) },
    reach.identity,
  )
  try {
    if (cluster === false || !(await isClusterNode(connection))) return createClient(connection)
  } catch (error) {
    await connection.close()
    throw error
  }
  await connection.close()
  return createClient(await (await loadDiscovery()).connectToCluster(url, reach))
}

/** Every user may send HELLO, unlike CLUSTER or INFO. */
async function isClusterNode(connection: RemoteConnection): Promise<boolean> {
  try {
    return fieldsOf(await connection.send(BY_NAME, ['HELLO'], false)).mode === 'cluster'
  } catch (error) {
    if (error instanceof ReplyError) return false
    throw error
  }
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
