import { ReplyError } from '../errors.js'
import { keyword } from '../resp/words.js'
import { newCall, outcomeOf } from '../session/call.js'
import { MAX_TIMEOUT_MS } from '../sleep.js'
import { BY_NAME } from '../table/spec.js'
import type { RespSocket } from './resp-socket.js'

type TokenSource = string | (() => string | Promise<string>)

/** A login is renewed when a quarter of its time is left, or this much if that is less. */
const MAX_LEAD_MS = 60_000
/** A source may give the same token until that has all but expired. */
const MIN_PAUSE_MS = 100

export const loginsWith = (source: TokenSource) => (socket: RespSocket) => new TokenLogin(source, socket)

/** Logs one socket in with a token, and keeps it logged in. */
export class TokenLogin {
  readonly #source: TokenSource
  readonly #socket: RespSocket
  #timer: ReturnType<typeof setTimeout> | undefined
  #loss: Error | undefined
  #interrupt: ((loss: Error) => void) | undefined

  constructor(source: TokenSource, socket: RespSocket) {
    this.#source = source
    this.#socket = socket
  }

  async logIn(): Promise<void> {
    const source = this.#source
    const token = await new Promise((resolve, reject) => {
      this.#interrupt = reject
      Promise.resolve(typeof source === 'string' ? source : source()).then(resolve, reject)
    })
    if (this.#loss) throw this.#loss
    if (typeof token !== 'string' || token === '')
      throw new TypeError('A token must be a string that is not empty')
    const call = newCall(BY_NAME, ['MINIUM', 'TOKEN', token])
    const outcome = outcomeOf(call)
    this.#socket.write(call)
    const life = Number(await outcome.catch(withoutToken))
    if (life >= 0) this.#renewBefore(Date.now() + life)
  }

  /** Returns whether a message was the server's request for the token, which hibernation has made it forget. */
  takeRequest(message: unknown): boolean {
    const isRequest = Array.isArray(message) && keyword(message[0]) === 'token'
    if (isRequest) this.logIn().catch(() => {})
    return isRequest
  }

  /** If every attempt fails, the server ends the connection, and the next one tells why. */
  #renewBefore(end: number): void {
    clearTimeout(this.#timer)
    if (this.#loss) return
    const life = end - Date.now()
    const delay = Math.max(life - Math.min(life / 4, MAX_LEAD_MS), MIN_PAUSE_MS)
    const renew = (): unknown => this.logIn().catch(() => this.#renewBefore(end))
    this.#timer = setTimeout(renew, Math.min(delay, MAX_TIMEOUT_MS))
  }

  stop(loss: Error): void {
    this.#loss = loss
    clearTimeout(this.#timer)
    this.#interrupt?.(loss)
  }
}

/** A server that does not know the command quotes its arguments. */
function withoutToken(error: Error): never {
  if (!/^ERR unknown/.test(error.message)) throw error
  throw new ReplyError('ERR this server takes no tokens: give it a "password"')
}
