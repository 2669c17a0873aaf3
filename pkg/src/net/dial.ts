import { ConnectionError } from '../errors.js'
import type { Wire } from './wire.js'

export interface DialOptions {
  /** Gives the attempt up. It has no effect on a wire that is open. */
  signal?: AbortSignal | undefined
  /** In Node: options of `tls.connect`, such as `ca`. */
  tls?: object | undefined
}

/** Rejects with a `TypeError` if the address can never work here, and else with a `ConnectionError`. */
export type Dial = (url: string | URL, options?: DialOptions) => Promise<Wire>

export const DIAL_TIMEOUT_MS = 10_000

/** For messages. The rest of a URL might hold a secret. */
const originOf = (url: URL): string => `${url.protocol}//${url.host}`

/** Starts to open a wire, and returns what abandons it. */
type Attempt = (opened: (wire: Wire) => void, failed: (cause: Error) => void) => () => void

/** Bounds an attempt in time, and words its failure. */
export function attempt(url: URL, signal: AbortSignal | undefined, start: Attempt): Promise<Wire> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    let isSettled = false
    const settle = (): void => {
      isSettled = true
      clearTimeout(timer)
      signal?.removeEventListener('abort', abort)
    }
    const fail = (cause: Error): void => {
      if (isSettled) return
      settle()
      abandon()
      const reason = cause.message || (cause as { code?: string }).code
      reject(new ConnectionError(`Cannot connect to ${originOf(url)}: ${reason}`, { cause }))
    }
    const abort = (): void => fail(new Error('the attempt was given up'))
    const abandon = start((wire) => {
      settle()
      resolve(wire)
    }, fail)
    const timer = setTimeout(() => fail(new Error('no answer came')), DIAL_TIMEOUT_MS)
    signal?.addEventListener('abort', abort)
  })
}
