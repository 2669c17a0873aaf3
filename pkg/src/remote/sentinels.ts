import type { SentinelGroup } from '../api.js'
import { ConnectionError } from '../errors.js'
import { parseAddress } from '../net/address.js'
import type { Wire } from '../net/wire.js'
import type { Word } from '../resp/words.js'
import { Session } from '../session/session.js'
import { decodeText, encoder } from '../text.js'
import { loginOf, optionsIn } from './options.js'
import type { Endpoint } from './reconnecting-socket.js'
import { RemoteTransport } from './remote-transport.js'
import type { RespSocket } from './resp-socket.js'
import type { ConnectSettings } from './settings.js'
import { fieldsOf, reportedUrl } from './settings.js'

/** How long a question waits for a sentinel that is not connected. */
const CONNECT_TIMEOUT_MS = 2000
/** How often the sentinels are asked anyway, in case that an announcement was missed. */
const POLL_MS = 5000

interface Sentinel {
  url: URL
  transport: RemoteTransport
  session: Session
  isSubscribed: boolean
}

/** Knows where the primary is, and drops the connections to one that has been replaced. */
class PrimaryFinder {
  /** Those to the primary. */
  readonly sockets = new Set<RespSocket>()
  readonly #name: string
  readonly #settings: ConnectSettings
  readonly #sentinels: Sentinel[]
  readonly #poll: ReturnType<typeof setInterval>
  #primary: URL | undefined
  /** That of the failover which made it the primary. A sentinel that was cut off reports a lower one. */
  #epoch = -1
  readonly #attempts = new Set<AbortController>()

  constructor(group: SentinelGroup, settings: ConnectSettings) {
    const { sentinels, name, username, password, ...unknown } = group
    for (const stray of Object.keys(unknown))
      throw new TypeError(`"${stray}" belongs in the options of connect(), if anywhere`)
    if (!Array.isArray(sentinels) || sentinels.length === 0 || typeof name !== 'string')
      throw new TypeError('connect() takes a URL, or { sentinels, name } with an array of URLs')
    this.#name = name
    this.#settings = settings
    this.#sentinels = sentinels.map((address: string) => {
      const url = parseAddress(address)
      const login = loginOf(password === undefined && username === undefined ? optionsIn(url) : group)
      const endpoint: Endpoint = {
        dial: (signal) => settings.dial(url, signal),
        timeout: CONNECT_TIMEOUT_MS,
        report: (_, state) => state === 'connected' && sentinel.isSubscribed && this.#recheck(sentinel),
      }
      const onMessage = (message: unknown): void => {
        const payload = (message as Uint8Array[])[2] as Uint8Array
        if (decodeText(payload, 0, payload.length).startsWith(`${name} `))
          queueMicrotask(() => this.#recheck(sentinel))
      }
      const transport = new RemoteTransport(endpoint, Promise.resolve({ login, select: undefined }), {
        onMessage,
      })
      const sentinel: Sentinel = { url, transport, session: new Session(transport), isSubscribed: false }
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
    const ask = (...words: Word[]): Promise<unknown> => sentinel.session.ask(words)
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
    for (const attempt of this.#attempts) attempt.abort()
    for (const socket of this.sockets) socket.drop(new Error('the sentinels have named another primary'))
  }

  async dial(signal: AbortSignal): Promise<Wire> {
    // With no socket to it, the primary is in doubt.
    if (this.sockets.size === 0) {
      this.#epoch = -1
      await Promise.any(this.#sentinels.map((sentinel) => this.#consult(sentinel))).catch(
        ({ errors }: AggregateError) => {
          // The sentinels may be down while the primary is not.
          if (!this.#primary) throw errors.find((error) => !(error instanceof ConnectionError)) ?? errors[0]
        },
      )
    }
    const attempt = new AbortController()
    const giveUp = (): void => attempt.abort()
    signal.throwIfAborted()
    signal.addEventListener('abort', giveUp)
    this.#attempts.add(attempt)
    try {
      return await this.#settings.dial(this.#primary as URL, attempt.signal)
    } finally {
      signal.removeEventListener('abort', giveUp)
      this.#attempts.delete(attempt)
    }
  }

  close(): void {
    clearInterval(this.#poll)
    for (const { transport } of this.#sentinels) transport.abort()
  }
}

/** Rejects if the first attempt fails. */
export async function connectToPrimary(
  group: SentinelGroup,
  settings: ConnectSettings,
): Promise<RemoteTransport> {
  const finder = new PrimaryFinder(group, settings)
  const endpoint: Endpoint = {
    ...settings,
    dial: (signal) => finder.dial(signal),
    sockets: finder.sockets,
    needsPrimary: true,
  }
  try {
    const transport = await RemoteTransport.open(endpoint, settings.identity)
    transport.ended.then(() => finder.close())
    return transport
  } catch (error) {
    finder.close()
    throw error
  }
}
