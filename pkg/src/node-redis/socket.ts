// node-redis takes no stream. But it hands its `socket` option to `net.createConnection`, which is wrapped here to know
// a mark in that option. Any other call goes through as it came.
import net from 'node:net'
import { StoreClosedError } from '../errors.js'
import { LocalSocket } from '../mock/local-socket.js'
import type { Target } from '../mock/target.js'

/** Registered, as each entry is a bundle of its own. */
const OPEN = Symbol.for('minium.node-redis.open')

/** May put another command in the place of one that node-redis writes. */
export type Rewrite = (command: string) => string | Uint8Array

interface Marked {
  [OPEN]?: unknown
}

/** The errors of connections that would fail in the same way on every try. */
const fatal = new WeakSet<Error>()

export type Strategy = false | number | ((retries: number, cause: Error) => false | number | Error)

/** node-redis tries again for ever by default, which would hang a test whose `data` is wrong. */
export const stoppingIfFatal =
  (strategy: Strategy = (retries) => Math.min(retries * 50, 500)): Strategy =>
  (retries, cause) => {
    if (fatal.has(cause)) return cause
    return typeof strategy === 'function' ? strategy(retries, cause) : strategy
  }

class DialledSocket extends LocalSocket {
  readonly #target: Target
  readonly #rewrite: Rewrite | undefined

  constructor(target: Target, rewrite: Rewrite | undefined) {
    super()
    this.#target = target
    this.#rewrite = rewrite
  }

  protected override connect(): void {
    this.#target
      .acceptor()
      .then((accept) => {
        if (!this.connecting) return
        if (accept) {
          accept(this.wire)
          super.connect()
          return
        }
        const error = new StoreClosedError('The store is closed')
        if (this.#target.isGone) throw error
        // The address will have a new store by the next try.
        this.destroy(error)
      })
      .catch((error: Error) => {
        fatal.add(error)
        this.destroy(error)
      })
  }

  /** node-redis writes each command that has no binary argument as one string. */
  override write(chunk: string | Uint8Array): boolean {
    return super.write(typeof chunk === 'string' && this.#rewrite ? this.#rewrite(chunk) : chunk)
  }
}

function wrap(name: 'createConnection' | 'connect'): void {
  const original = net[name] as ((...args: unknown[]) => unknown) & Marked
  if (original[OPEN]) return
  const wrapper = (...args: unknown[]): unknown => {
    const open = (args[0] as Marked | undefined)?.[OPEN]
    return typeof open === 'function' ? open() : original(...args)
  }
  Object.assign(net, { [name]: Object.assign(wrapper, { [OPEN]: true }) })
}

export const isLocal = (socket: object | undefined): boolean => socket !== undefined && OPEN in socket

/** The part of the `socket` option that leads to the target. `onGone` is called if that has closed for good. */
export function socketTo(target: Target, onGone: () => void, rewrite?: Rewrite): object {
  wrap('createConnection')
  // node-redis 4 calls it by this name.
  wrap('connect')
  const open = (): LocalSocket => {
    const socket = new DialledSocket(target, rewrite)
    // With `once`, this would make the connection before node-redis listens.
    return socket.on('connect', () => socket.prependListener('close', () => target.isGone && onGone()))
  }
  // Should a test's own mock of `net` remove the wrapper, the path fails where a host would be dialled.
  return { tls: false, path: '/minium/in-process', [OPEN]: open }
}
