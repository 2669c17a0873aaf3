import type { SentinelGroup } from '../api.js'
import { BY_NAME } from '../client/connection.js'
import { ConnectionError } from '../errors.js'
import { parseAddress } from '../net/address.js'
import type { Wire } from '../net/wire.js'
import type { Word } from '../resp/words.js'
import { decodeText, encoder } from '../text.js'
import type { Line } from './line.js'
import type { Route } from './link.js'
import { loginOf, optionsIn } from './options.js'
import { fieldsOf, type Reach, reportedUrl } from './reach.js'
import { RemoteConnection } from './remote-connection.js'

/** How long a question waits for a sentinel that is not connected. */
const PATIENCE_MS = 2000
/** How often the sentinels are asked anyway, in case that an announcement was missed. */
const POLL_MS = 5000

interface Sentinel {
  url: URL
  connection: RemoteConnection
  isSubscribed: boolean
}

/** Knows where the primary is, and drops the connections to one that has been replaced. */
class Lookout {
  /** Those to the primary. */
  readonly lines = new Set<Line>()
  readonly #name: string
  readonly #reach: Reach
  readonly #sentinels: Sentinel[]
  readonly #poll: ReturnType<typeof setInterval>
  #primary: URL | undefined
  /** That of the failover which made it the primary. A sentinel that was cut off reports a lower one. */
  #epoch = -1
  #dialing = new AbortController()

  constructor(group: SentinelGroup, reach: Reach) {
    const { sentinels, name, username, password, ...unknown } = group
    for (const stray of Object.keys(unknown))
      throw new TypeError(`"${stray}" belongs in the options of connect(), if anywhere`)
    if (!Array.isArray(sentinels) || sentinels.length === 0 || typeof name !== 'string')
      throw new TypeError('connect() takes a URL, or { sentinels, name } with an array of URLs')
    this.#name = name
    this.#reach = reach
    this.#sentinels = sentinels.map((address: string) => {
      const url = parseAddress(address)
      const login = loginOf(password === undefined && username === undefined ? optionsIn(url) : group)
      const route: Route = {
        dial: (signal) => reach.dial(url, signal),
        timeout: PATIENCE_MS,
        report: (_, state) => state === 'connected' && sentinel.isSubscribed && this.#recheck(sentinel),
      }
      const onMessage = (message: unknown): void => {
        const payload = (message as Uint8Array[])[2] as Uint8Array
        if (decodeText(payload, 0, payload.length).startsWith(`${name} `))
          queueMicrotask(() => this.#recheck(sentinel))
      }
      const connection = RemoteConnection.onDemand(route, Promise.resolve({ login, select: undefined }), {
        onMessage,
      })
      const sentinel: Sentinel = { url, connection, isSubscribed: false }
      return sentinel
    })
    this.#poll = setInterval(() => {
      for (const sentinel of this.#sentinels) this.#recheck(sentinel)
    }, POLL_MS)
  }

  /** One that does not answer is asked again later. */
  #recheck(sentinel: Sentinel): void {
    this.#consult(sentinel).catch(() => {})
  }

  async #consult(sentinel: Sentinel): Promise<void> {
    const ask = (...words: Word[]): Promise<unknown> => sentinel.connection.send(BY_NAME, words, false)
    // The epoch first: the address is then at least as new.
    const [, state, address] = await Promise.all([
      sentinel.isSubscribed || ask('subscribe', encoder.encode('+switch-master')),
      ask('SENTINEL', 'MASTER', this.#name),
      ask('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', this.#name),
    ])
    sentinel.isSubscribed = true
    const epoch = Number(fieldsOf(state)['config-epoch'])
    if (epoch <= this.#epoch) return
    const [host, port] = address as [string, string]
    const [old, primary] = [this.#primary, reportedUrl(sentinel.url, host, port)]
    this.#primary = primary
    this.#epoch = epoch
    if (!old || old.href === primary.href) return
    this.#dialing.abort()
    this.#dialing = new AbortController()
    for (const line of this.lines) line.drop(new Error('the sentinels have named another primary'))
  }

  async dial(signal: AbortSignal): Promise<Wire> {
    // With no line to it, the primary is in doubt.
    if (this.lines.size === 0) {
      this.#epoch = -1
      await Promise.any(this.#sentinels.map((sentinel) => this.#consult(sentinel))).catch(
        ({ errors }: AggregateError) => {
          // The sentinels may be down while the primary is not.
          if (!this.#primary) throw errors.find((error) => !(error instanceof ConnectionError)) ?? errors[0]
        },
      )
    }
    const attempt = new AbortController()
    const causes = [signal, this.#dialing.signal]
    const giveUp = (): void => attempt.abort()
    signal.throwIfAborted()
    for (const cause of causes) cause.addEventListener('abort', giveUp)
    try {
      return await this.#reach.dial(this.#primary as URL, attempt.signal)
    } finally {
      for (const cause of causes) cause.removeEventListener('abort', giveUp)
    }
  }

  close(): void {
    clearInterval(this.#poll)
    for (const { connection } of this.#sentinels) connection.abort()
  }
}

/** Rejects if the first attempt fails. */
export async function connectToPrimary(group: SentinelGroup, reach: Reach): Promise<RemoteConnection> {
  const lookout = new Lookout(group, reach)
  const route: Route = {
    ...reach,
    dial: (signal) => lookout.dial(signal),
    lines: lookout.lines,
    needsPrimary: true,
  }
  try {
    const connection = await RemoteConnection.open(route, reach.identity)
    connection.closed.then(() => lookout.close())
    return connection
  } catch (error) {
    lookout.close()
    throw error
  }
}
