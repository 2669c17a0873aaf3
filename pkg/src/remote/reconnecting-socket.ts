import { ConnectionError, connectionClosed, ReplyError, UnknownOutcomeError } from '../errors.js'
import { Backoff } from '../net/backoff.js'
import { DIAL_TIMEOUT_MS } from '../net/dial.js'
import type { Wire } from '../net/wire.js'
import type { MessageHandler } from '../resp/reply-queue.js'
import type { Word } from '../resp/words.js'
import { copyWords } from '../resp/words.js'
import type { Call } from '../session/call.js'
import { newBarrier, newCall, outcomeOf } from '../session/call.js'
import { BY_NAME } from '../table/spec.js'
import type { Identity } from './connection-state.js'
import { ConnectionState } from './connection-state.js'
import { RespSocket } from './resp-socket.js'
import type { TokenLogin } from './token-login.js'
import { TransactionGuard } from './transaction-guard.js'

/** A read that is under way at so many losses is probably their cause. */
const MAX_LOSSES = 3
/** How long the reply to a blocked call may take to arrive once its socket is ending. */
const LAST_REPLY_MS = 1000

/** Trying again would not help the calls that wait. */
const REFUSED = /^(WRONGPASS|NOAUTH|NOPERM|DENIED)/

/** How to reach a server. */
export interface Endpoint {
  /** Called anew for each attempt, so it may look the server up. */
  dial(signal: AbortSignal): Promise<Wire>
  /** How long calls wait for a connection, in milliseconds. */
  timeout: number
  /** The server must say that it is a primary. */
  needsPrimary?: boolean
  /** A connection keeps the server in memory, so one that is idle and holds nothing is closed until the next call. */
  closesWhenIdle?: boolean
  /** Kept up to date with the open sockets, for an owner that learns from others when the server is gone. */
  sockets?: Set<RespSocket>
  /** A socket is trying again after this error, or has stopped trying. */
  report(socket: ReconnectingSocket, state: Error | 'connected' | 'unwanted'): void
}

export interface ReconnectOptions {
  /** When a lost connection is replaced. By default, once a call or a subscription needs it. */
  reconnects?: 'always' | 'never' | undefined
  onMessage?: MessageHandler | undefined
}

/** One of the server's connections, kept up across losses. It dials at its first call. */
export class ReconnectingSocket {
  readonly #endpoint: Endpoint
  readonly #options: ReconnectOptions
  readonly #inherited: Promise<Identity>
  #state: ConnectionState | undefined
  readonly #guard = new TransactionGuard()
  /** Set while it is ready for calls. */
  #socket: RespSocket | undefined
  #waiting: Call[] = []
  #deadline: ReturnType<typeof setTimeout> | undefined
  #lastFailure: Error | undefined
  readonly #backoff = new Backoff()
  #isDialing = false
  #isRestoring = false
  readonly #closing = new AbortController()
  /** From here on it takes no calls. */
  #closedBecause: Error | undefined
  #isAborting = false
  #onClosed!: () => void
  /** Resolves once it has ended for good. */
  readonly closed = new Promise<void>((resolve) => {
    this.#onClosed = resolve
  })

  constructor(endpoint: Endpoint, inherited: Promise<Identity>, options: ReconnectOptions) {
    this.#endpoint = endpoint
    this.#inherited = inherited
    this.#options = options
  }

  assertOpen(): void {
    if (this.#closedBecause) throw this.#closedBecause
  }

  send(call: Call): void {
    this.assertOpen()
    if (!this.#socket || call.role !== 'write') call.words = copyWords(call.words)
    if (this.#socket) this.#write(this.#socket, call)
    else {
      this.#wait(call)
      this.#reconnect(false)
    }
  }

  /** Resolves once the calls so far are settled, to the login and database that they leave. */
  identity(): Promise<Identity> {
    return new Promise((resolve) => {
      const barrier = newBarrier(() => resolve(this.#state?.identity ?? this.#inherited))
      if (this.#socket) this.#socket.write(barrier)
      else this.#wait(barrier)
    })
  }

  #write(socket: RespSocket, call: Call): void {
    try {
      if (this.#guard.admit(call)) socket.write(call)
    } catch (error) {
      call.reject(error)
    }
  }

  #wait(call: Call): void {
    if (call.isBarrier && this.#waiting.length === 0) {
      call.resolve(undefined)
      return
    }
    // With no socket there is nothing to leave, unless one is subscribing at this moment.
    if (call.role === 'unsubscribe' && !this.#isRestoring) {
      this.#unsubscribe(call)
      return
    }
    this.#waiting.push(call)
    this.#deadline ??= setTimeout(() => {
      const cause = this.#lastFailure
      const message = `No connection within ${this.#endpoint.timeout} ms${cause ? `: ${cause.message}` : ''}`
      this.#refuseWaiting(new ConnectionError(message, { cause }))
    }, this.#endpoint.timeout)
  }

  #takeWaiting(): Call[] {
    clearTimeout(this.#deadline)
    this.#deadline = undefined
    return this.#waiting.splice(0)
  }

  /** All at once, so that no pipeline runs without its beginning. */
  #refuseWaiting(error: Error): void {
    for (const call of this.#takeWaiting()) {
      // If it failed, the next socket would subscribe again.
      if (call.role === 'unsubscribe') this.#wait(call)
      else call.reject(error)
      this.#guard.admit(call)
    }
    this.#guard.lose()
  }

  /** Makes one attempt. */
  async open(): Promise<void> {
    const { signal } = this.#closing
    this.#state ??= new ConnectionState(await this.#inherited, this.#options.onMessage !== undefined)
    const state = this.#state
    let loss: Error | undefined
    const socket: RespSocket = new RespSocket(await this.#endpoint.dial(signal), {
      onMessage: (message) => login?.takeRequest(message) || this.#options.onMessage?.(message),
      answered: (call, reply) => {
        if (this.#socket !== socket) return
        state.answered(call, reply)
        if (call.role === 'quit') this.#stop(connectionClosed())
      },
      mayPing: () => !this.#guard.isInMulti,
      mayClose: () =>
        this.#endpoint.closesWhenIdle === true &&
        this.#options.reconnects === undefined &&
        !this.#guard.isInMulti &&
        !state.listens &&
        !state.tracks,
      lost: (unanswered, cause) => {
        this.#endpoint.sockets?.delete(socket)
        loss = new ConnectionError(`The connection was lost: ${cause.message}`, { cause })
        login?.stop(loss)
        if (this.#socket === socket) this.#lose(unanswered, loss)
        else for (const call of unanswered) call.reject(loss)
      },
    })
    const login: TokenLogin | undefined = state.identity.token?.(socket)
    this.#endpoint.sockets?.add(socket)
    const giveUp = (): void => socket.drop(new Error('no answer came'))
    const timer = setTimeout(giveUp, DIAL_TIMEOUT_MS)
    signal.addEventListener('abort', giveUp)
    this.#isRestoring = true
    try {
      signal.throwIfAborted()
      if (login) await login.logIn()
      if (loss) throw loss
      await restore(socket, state, this.#endpoint)
      if (loss) throw loss
    } catch (error) {
      giveUp()
      this.#forgetUnsubscribed()
      throw error
    } finally {
      this.#isRestoring = false
      clearTimeout(timer)
      signal.removeEventListener('abort', giveUp)
    }
    this.#socket = socket
    this.#lastFailure = undefined
    this.#backoff.connected()
    for (const call of this.#takeWaiting()) this.#write(socket, call)
  }

  /** Answers the calls that only waited to undo what a failed attempt was subscribing to. */
  #forgetUnsubscribed(): void {
    const calls = this.#waiting.filter(({ role }) => role === 'unsubscribe')
    this.#waiting = this.#waiting.filter(({ role }) => role !== 'unsubscribe')
    for (const call of calls) this.#unsubscribe(call)
    if (this.#waiting.every(({ isBarrier }) => isBarrier))
      for (const barrier of this.#takeWaiting()) barrier.resolve(undefined)
  }

  #unsubscribe(call: Call): void {
    this.#state?.apply(call)
    call.resolve(undefined)
  }

  #lose(unanswered: Call[], loss: Error): void {
    this.#socket = undefined
    this.#lastFailure = loss
    this.#guard.lose()
    for (const call of unanswered) {
      if (this.#isAborting) call.reject(this.#closedBecause)
      else if (call.role === 'quit') {
        call.resolve('OK')
        this.#stop(connectionClosed())
      } else if (call.role === 'write' || call.transaction) {
        const message = 'The connection was lost before the reply came: the command may have run'
        call.reject(new UnknownOutcomeError(message, { cause: loss }))
      } else if (!call.isBarrier && ++call.losses >= MAX_LOSSES) call.reject(loss)
      else this.#wait(call)
    }
    if (this.#isAborting || this.#closing.signal.aborted || this.#options.reconnects === 'never')
      this.#stop(loss)
    else this.#reconnect(true)
  }

  #isWanted(): boolean {
    const isNeeded = this.#options.reconnects === 'always' || this.#waiting.length > 0 || this.#state?.listens
    return Boolean(isNeeded) && !this.#socket && !this.#closing.signal.aborted
  }

  async #reconnect(afterLoss: boolean): Promise<void> {
    if (this.#isDialing) return
    this.#isDialing = true
    for (let hasFailed = afterLoss; this.#isWanted(); hasFailed = true) {
      if (hasFailed) {
        this.#endpoint.report(this, this.#lastFailure as Error)
        await this.#backoff.pause(this.#closing.signal)
      }
      if (!this.#isWanted()) break
      await this.open().catch((error: Error) => {
        this.#lastFailure = error
        if (error instanceof ReplyError && REFUSED.test(error.message)) this.#refuseWaiting(error)
      })
    }
    this.#isDialing = false
    this.#endpoint.report(this, this.#socket ? 'connected' : 'unwanted')
  }

  /** Ends after the calls so far, which may have to wait for a connection. */
  close(): Promise<void> {
    this.#closedBecause ??= connectionClosed()
    this.identity().then(() => this.#stop(connectionClosed()))
    return this.closed
  }

  /** Ends without waiting for a blocked call, but takes its reply if that is on its way. */
  abort(): Promise<void> {
    const socket = this.#socket
    this.#isAborting = true
    this.#closedBecause ??= connectionClosed()
    if (socket) {
      const timer = setTimeout(() => this.#stop(connectionClosed()), LAST_REPLY_MS)
      this.closed.then(() => clearTimeout(timer))
      socket.end()
    } else this.#stop(connectionClosed())
    return this.closed
  }

  #stop(reason: Error): void {
    this.#closedBecause ??= reason
    this.#closing.abort()
    this.#refuseWaiting(reason)
    // Later, because the socket may be in the middle of settling a call.
    queueMicrotask(() => {
      this.#socket?.drop(reason)
      this.#onClosed()
    })
  }
}

/** Brings a new socket to the state of the last one, and makes sure that a server is behind it. */
async function restore(socket: RespSocket, state: ConnectionState, endpoint: Endpoint): Promise<void> {
  const ask = (words: readonly Word[], isHarmless?: RegExp): Promise<unknown> => {
    const call = newCall(BY_NAME, words)
    const outcome = outcomeOf(call)
    socket.write(call)
    return outcome.catch((error: Error) => {
      if (!(error instanceof ReplyError && isHarmless?.test(error.message))) throw error
    })
  }
  const setup = state.setup()
  const checkRole = async (): Promise<void> => {
    const [role] = (await ask(['ROLE'])) as unknown[]
    if (role !== 'master') throw new ConnectionError('The server that the sentinels name is not a primary')
  }
  await Promise.all([
    ...setup.map((command) => ask(command)),
    // A server that is busy or loading is still there, and says so to each call.
    ...(setup.length === 0 ? [ask(['PING'], /^(BUSY|LOADING|MASTERDOWN|MISCONF|NOPERM)/)] : []),
    endpoint.needsPrimary && checkRole(),
    // A channel that the user has lost must not cost it the others.
    ...state.subscriptions().map((command) => ask(command, /^NOPERM/)),
    ...(state.isMonitoring ? [ask(['MONITOR'])] : []),
  ])
}
