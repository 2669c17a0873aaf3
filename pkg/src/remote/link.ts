import type { MessageHandler } from '../client/connection.js'
import { ConnectionError, connectionClosed, ReplyError, UnknownOutcomeError } from '../errors.js'
import { Backoff } from '../net/backoff.js'
import { DIAL_TIMEOUT_MS } from '../net/dial.js'
import type { Wire } from '../net/wire.js'
import type { Word } from '../resp/words.js'
import { type Call, keepWords, newCall, outcomeOf, type Role } from './call.js'
import { Line } from './line.js'
import { type Identity, Session } from './session.js'
import { TransactionGuard } from './transaction-guard.js'

/** A read that is under way at so many losses is probably their cause. */
const MAX_LOSSES = 3
/** How long the reply to a blocked call may take to arrive once its link is ending. */
const LAST_REPLY_MS = 1000

/** Trying again would not help the calls that wait. */
const REFUSED = /^(WRONGPASS|NOAUTH|NOPERM|DENIED)/

/** How to reach a server. */
export interface Route {
  /** Called anew for each attempt, so it may look the server up. */
  dial(signal: AbortSignal): Promise<Wire>
  /** How long calls wait for a connection, in milliseconds. */
  timeout: number
  /** The server must say that it is a primary. */
  needsPrimary?: boolean
  /** A connection keeps the server in memory, so one that is idle and holds nothing is closed until the next call. */
  closesWhenIdle?: boolean
  /** Kept up to date with the open lines, for an owner that learns from others when the server is gone. */
  lines?: Set<Line>
  /** A link is trying again after this error, or has stopped trying. */
  report(link: Link, state: Error | 'connected' | 'unwanted'): void
}

export interface Manner {
  /** When a lost connection is replaced. By default, once a call or a subscription needs it. */
  redials?: 'always' | 'never' | undefined
  onMessage?: MessageHandler | undefined
}

/** One of the server's connections, kept up through one line after another. It dials at its first call. */
export class Link {
  readonly #route: Route
  readonly #manner: Manner
  readonly #inheritance: Promise<Identity>
  #session: Session | undefined
  readonly #guard = new TransactionGuard()
  /** Set while it is ready for calls. */
  #line: Line | undefined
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

  constructor(route: Route, inheritance: Promise<Identity>, manner: Manner) {
    this.#route = route
    this.#inheritance = inheritance
    this.#manner = manner
  }

  assertOpen(): void {
    if (this.#closedBecause) throw this.#closedBecause
  }

  send(call: Call): Promise<unknown> {
    this.assertOpen()
    const outcome = outcomeOf(call)
    if (!this.#line || call.role !== 'write') keepWords(call)
    if (this.#line) this.#write(this.#line, call)
    else {
      this.#wait(call)
      this.#redial(false)
    }
    return outcome
  }

  /** Resolves once the calls so far are settled, to the login and database that they leave. */
  identity(): Promise<Identity> {
    return new Promise((resolve) => {
      const marker = newCall(undefined, [], false, 'marker')
      marker.resolve = marker.reject = () => resolve(this.#session?.identity ?? this.#inheritance)
      if (this.#line) this.#line.write(marker)
      else this.#wait(marker)
    })
  }

  #write(line: Line, call: Call): void {
    try {
      if (this.#guard.admit(call)) line.write(call)
    } catch (error) {
      call.reject(error)
    }
  }

  #wait(call: Call): void {
    if (call.role === 'marker' && this.#waiting.length === 0) {
      call.resolve(undefined)
      return
    }
    // With no line there is nothing to leave, unless one is subscribing at this moment.
    if (call.role === 'unsubscribe' && !this.#isRestoring) {
      this.#session?.apply(call)
      call.resolve(undefined)
      return
    }
    this.#waiting.push(call)
    this.#deadline ??= setTimeout(() => {
      const cause = this.#lastFailure
      const message = `No connection within ${this.#route.timeout} ms${cause ? `: ${cause.message}` : ''}`
      this.#refuseWaiting(new ConnectionError(message, { cause }))
    }, this.#route.timeout)
  }

  #takeWaiting(): Call[] {
    clearTimeout(this.#deadline)
    this.#deadline = undefined
    return this.#waiting.splice(0)
  }

  /** All at once, so that no pipeline runs without its beginning. */
  #refuseWaiting(error: Error): void {
    for (const call of this.#takeWaiting()) {
      call.reject(error)
      this.#guard.admit(call)
    }
    this.#guard.lose()
  }

  /** Makes one attempt. */
  async open(): Promise<void> {
    const { signal } = this.#closing
    this.#session ??= new Session(await this.#inheritance, this.#manner.onMessage !== undefined)
    const session = this.#session
    let loss: Error | undefined
    const line: Line = new Line(await this.#route.dial(signal), {
      onMessage: this.#manner.onMessage,
      answered: (call, reply) => {
        if (this.#line !== line) return
        session.answered(call, reply)
        if (call.role === 'quit') this.#stop(connectionClosed())
      },
      mayPing: () => !this.#guard.isInMulti,
      mayClose: () =>
        this.#route.closesWhenIdle === true &&
        this.#manner.redials === undefined &&
        !this.#guard.isInMulti &&
        !session.listens &&
        !session.tracks,
      lost: (unanswered, cause) => {
        this.#route.lines?.delete(line)
        loss = new ConnectionError(`The connection was lost: ${cause.message}`, { cause })
        if (this.#line === line) this.#lose(unanswered, loss)
        else for (const call of unanswered) call.reject(loss)
      },
    })
    this.#route.lines?.add(line)
    const giveUp = (): void => line.drop(new Error('no answer came'))
    const timer = setTimeout(giveUp, DIAL_TIMEOUT_MS)
    signal.addEventListener('abort', giveUp)
    this.#isRestoring = true
    try {
      signal.throwIfAborted()
      await restore(line, session, this.#route)
      if (loss) throw loss
    } catch (error) {
      giveUp()
      throw error
    } finally {
      this.#isRestoring = false
      clearTimeout(timer)
      signal.removeEventListener('abort', giveUp)
    }
    this.#line = line
    this.#lastFailure = undefined
    this.#backoff.connected()
    for (const call of this.#takeWaiting()) this.#write(line, call)
  }

  #lose(unanswered: Call[], loss: Error): void {
    this.#line = undefined
    this.#lastFailure = loss
    this.#guard.lose()
    for (const call of unanswered) {
      if (this.#isAborting) call.reject(this.#closedBecause)
      else if (call.role === 'quit') {
        call.resolve('OK')
        this.#stop(connectionClosed())
      } else if (call.role === 'write' || call.isQueued) {
        const message = 'The connection was lost before the reply came: the command may have run'
        call.reject(new UnknownOutcomeError(message, { cause: loss }))
      } else if (call.role !== 'marker' && ++call.losses >= MAX_LOSSES) call.reject(loss)
      else this.#wait(call)
    }
    if (this.#isAborting || this.#closing.signal.aborted || this.#manner.redials === 'never') this.#stop(loss)
    else this.#redial(true)
  }

  #isWanted(): boolean {
    const isNeeded = this.#manner.redials === 'always' || this.#waiting.length > 0 || this.#session?.listens
    return Boolean(isNeeded) && !this.#line && !this.#closing.signal.aborted
  }

  async #redial(afterLoss: boolean): Promise<void> {
    if (this.#isDialing) return
    this.#isDialing = true
    for (let hasFailed = afterLoss; this.#isWanted(); hasFailed = true) {
      if (hasFailed) {
        this.#route.report(this, this.#lastFailure as Error)
        await this.#backoff.pause(this.#closing.signal)
      }
      if (!this.#isWanted()) break
      await this.open().catch((error: Error) => {
        this.#lastFailure = error
        if (error instanceof ReplyError && REFUSED.test(error.message)) this.#refuseWaiting(error)
      })
    }
    this.#isDialing = false
    this.#route.report(this, this.#line ? 'connected' : 'unwanted')
  }

  /** Ends after the calls so far, which may have to wait for a connection. */
  close(): Promise<void> {
    this.#closedBecause ??= connectionClosed()
    this.identity().then(() => this.#stop(connectionClosed()))
    return this.closed
  }

  /** Ends without waiting for a blocked call, but takes its reply if that is on its way. */
  abort(): Promise<void> {
    const line = this.#line
    this.#isAborting = true
    this.#closedBecause ??= connectionClosed()
    if (line) {
      const timer = setTimeout(() => this.#stop(connectionClosed()), LAST_REPLY_MS)
      this.closed.then(() => clearTimeout(timer))
      line.end()
    } else this.#stop(connectionClosed())
    return this.closed
  }

  #stop(reason: Error): void {
    this.#closedBecause ??= reason
    this.#closing.abort()
    this.#refuseWaiting(reason)
    // Later, because the line may be in the middle of settling a call.
    queueMicrotask(() => {
      this.#line?.drop(reason)
      this.#onClosed()
    })
  }
}

/** Brings a new line to the state of the session, and makes sure that a server is behind it. */
async function restore(line: Line, session: Session, route: Route): Promise<void> {
  const ask = (words: readonly Word[], role: Role, isHarmless?: RegExp): Promise<unknown> => {
    const call = newCall(undefined, words, false, role)
    const outcome = outcomeOf(call)
    line.write(call)
    return outcome.catch((error: Error) => {
      if (!(error instanceof ReplyError && isHarmless?.test(error.message))) throw error
    })
  }
  const setup = session.setup()
  const checkRole = async (): Promise<void> => {
    const [role] = (await ask(['ROLE'], 'read')) as unknown[]
    if (role !== 'master') throw new ConnectionError('The server that the sentinels name is not a primary')
  }
  await Promise.all([
    ...setup.map((command) => ask(command, 'setting')),
    // A server that is busy or loading is still there, and says so to each call.
    ...(setup.length === 0 ? [ask(['PING'], 'read', /^(BUSY|LOADING|MASTERDOWN|MISCONF|NOPERM)/)] : []),
    route.needsPrimary && checkRole(),
    // A channel that the user has lost must not cost it the others.
    ...session.subscriptions().map((command) => ask(command, 'subscribe', /^NOPERM/)),
    ...(session.isMonitoring ? [ask(['MONITOR'], 'setting')] : []),
  ])
}
