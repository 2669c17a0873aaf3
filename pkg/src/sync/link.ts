// The page's side of sync. The engine runs the protocol while someone listens to its status: this gives it
// credentials, and turns what it publishes into events and promises.
import type {
  Minium,
  Rejection,
  SyncErrorCode,
  SyncLink,
  SyncOptions,
  SyncServer,
  SyncStatus,
  Value,
} from '../api.js'
import { checkOption, rejectUnknownOptions } from '../checks.js'
import { asyncDispose } from '../dispose.js'
import { connectionClosed, SyncError } from '../errors.js'
import { routes } from '../net/routes.js'
import type { Session } from '../session/session.js'
import { decodeText } from '../text.js'
import { Listeners } from './listeners.js'
import { Logins } from './logins.js'
import { readSettings, type Settings } from './options.js'
import { Rejections } from './rejections.js'
import { CHANNEL, parseReport, type Report } from './report.js'

/** The client that has made a link. */
interface Owner {
  db: Pick<Minium, 'isPending'>
  session: Session
}

/** These mend with no help from the app, so `confirmed` waits through them. */
const PASSING: readonly SyncErrorCode[] = ['NETWORK', 'SERVER', 'STORAGE']

/** The running links of each client, oldest first. Only the newest gives credentials. */
const linksOf = new WeakMap<Session, Link[]>()

const errorOf = (code: SyncErrorCode, message: string): SyncError =>
  Object.assign(new SyncError(message), { code })

/** It sends its first command before it returns, so the client's later writes are queued. */
export async function startLink(
  db: Owner['db'],
  session: Session,
  server: SyncServer | URL,
  options?: SyncOptions,
): Promise<SyncLink> {
  const link = new Link({ db, session }, readSettings(server, options))
  await link.started
  // The compiler does not know `asyncDispose` for the symbol that it is.
  return link as unknown as SyncLink
}

class Link {
  readonly started: Promise<unknown>
  readonly #owner: Owner
  readonly #url: string
  /** It has the subscription, and makes the calls whose order among the app's does not matter. */
  readonly #session: Session
  readonly #logins: Logins
  readonly #rejections: Rejections
  readonly #statusListeners = new Listeners<SyncStatus>()
  /** Its reason is what later calls reject with. */
  readonly #ending = new AbortController()
  readonly #waiters = new Set<() => void>()
  #report = parseReport('- 0 0 0 0 0 -')
  #status: SyncStatus = { online: false, pending: 0, error: undefined }
  #isNewsDue = false
  #stopped: Promise<void> | undefined

  constructor(owner: Owner, { url, route, local, login }: Settings) {
    const { signal } = this.#ending
    this.#owner = owner
    this.#url = url
    this.#session = owner.session.companion((message) => {
      const line = (message as Uint8Array[]).at(-1) as Uint8Array
      this.#follow(parseReport(decodeText(line, 0, line.length)))
    })
    this.#logins = new Logins(this.#session, login, signal, () => linksOf.get(owner.session)?.at(-1) === this)
    this.#rejections = new Rejections(this.#session)
    this.#session.ended.then((cause) => {
      routes.delete(url)
      this.#end(cause ?? connectionClosed())
    })
    if (route) routes.set(url, route)

    // The store has one server, and another's credentials must not be sent to it.
    for (const other of linksOf.get(owner.session) ?? []) if (other.#url !== url) other.stop()
    linksOf.set(owner.session, [...(linksOf.get(owner.session) ?? []), this])

    globalThis.addEventListener?.('online', () => this.#retry(), { signal })
    globalThis.document?.addEventListener('visibilitychange', () => this.#deliverRejections(), { signal })
    this.started = this.#start(local).catch(async (error: unknown) => {
      await this.stop()
      throw error
    })
  }

  async #start(local: readonly string[]): Promise<void> {
    this.#follow(parseReport((await this.#ask('START', this.#url, ...local)) as string))
    // In RESP3 a connection that has subscribed can still make calls.
    await Promise.all([this.#session.ask(['HELLO', '3']), this.#session.ask(['SUBSCRIBE', CHANNEL])])
  }

  get status(): SyncStatus {
    return this.#status
  }

  /** It runs in the middle of the engine's turn, so whatever calls the store or the app is put off. */
  #follow(report: Report): void {
    if (this.#ending.signal.aborted) return
    const before = this.#report
    this.#report = report
    const { online, pending, code, message } = report
    const old = this.#status.error
    const error = code && (old?.code === code && old.message === message ? old : errorOf(code, message))
    this.#show({ online, pending, error })
    if (code === 'LEFT') {
      this.#end(error as Error)
      queueMicrotask(() => this.stop())
      return
    }
    this.#logins.follow(report)
    // One may have been forgotten and another added, so an equal count does not mean that there is no news.
    if (report.rejected !== before.rejected || pending < before.pending || report.run !== before.run)
      this.#deliverRejections()
    this.#wakeWaiters()
  }

  #deliverRejections(): void {
    if (this.#report.rejected > 0 && !this.#ending.signal.aborted) this.#rejections.deliver()
  }

  #wakeWaiters(): void {
    for (const wake of this.#waiters) wake()
  }

  #show(status: SyncStatus): void {
    const { online, pending, error } = this.#status
    if (status.online === online && status.pending === pending && status.error === error) return
    this.#status = Object.freeze(status)
    if (this.#isNewsDue || this.#statusListeners.isEmpty) return
    this.#isNewsDue = true
    queueMicrotask(() => {
      this.#isNewsDue = false
      this.#statusListeners.tell(this.#status)
    })
  }

  onStatus(listener: (status: SyncStatus) => unknown): () => void {
    return this.#statusListeners.add(listener)
  }

  onRejected(listener: (rejection: Rejection) => unknown): () => void {
    const remove = this.#rejections.listeners.add(listener)
    this.#deliverRejections()
    return remove
  }

  isPending(key: Value): Promise<boolean> {
    return this.#owner.db.isPending(key)
  }

  async confirmed(): Promise<void> {
    // A ticket is good only with the engine that gave it.
    for (let isMet = false; !isMet; ) {
      const known = this.#report.run
      const [run, ticket] = (await this.#ask('CONFIRM')) as [string | number, string | number]
      isMet = await this.#outcomeOf(`${run}`, Number(ticket), known)
    }
    await this.#rejections.settled
  }

  /** Gives false if another engine has taken over. The status may still be that of `known`, an earlier one. */
  #outcomeOf(run: string, ticket: number, known: string): Promise<boolean> {
    const { signal } = this.#ending
    return new Promise((resolve, reject) => {
      const look = (): void => {
        const { error } = this.#status
        const isCurrent = this.#report.run === run
        if (isCurrent && this.#report.confirmed >= ticket) resolve(true)
        else if (signal.aborted) reject(signal.reason)
        else if (!isCurrent && this.#report.run !== known) resolve(false)
        else if (isCurrent && error && !PASSING.includes(error.code)) reject(error)
        else return
        this.#waiters.delete(look)
      }
      this.#waiters.add(look)
      look()
    })
  }

  async recover(choice: unknown): Promise<void> {
    if (choice !== 'upload' && choice !== 'discard')
      throw new TypeError("recover takes 'upload' or 'discard'")
    await this.#ask('RECOVER', choice)
  }

  async logout(options: { force?: unknown } = {}): Promise<void> {
    const { force, ...unknown } = options
    rejectUnknownOptions('logout', unknown)
    checkOption('force', force, typeof force === 'boolean', 'true or false')
    // A link that has stopped can still log out, and another tab may have done so already.
    if (this.#status.error?.code === 'LEFT') return this.stop()
    await this.#owner.session.ask(['MINIUM', 'LINK', 'LEAVE', ...(force ? ['FORCE'] : [])])
    const error =
      this.#report.code === 'LEFT' ? this.#status.error : errorOf('LEFT', 'The user has logged out')
    this.#show({ online: false, pending: 0, error })
    this.#end(error as Error)
    await this.stop()
  }

  /** It goes in turn with the client's writes. */
  async #ask(...words: string[]): Promise<unknown> {
    this.#ending.signal.throwIfAborted()
    return this.#owner.session.ask(['MINIUM', 'LINK', ...words])
  }

  /** Has the engine look at who listens, and dial now if it is waiting to. */
  #retry(): Promise<unknown> {
    return this.#session.ask(['MINIUM', 'LINK', 'RETRY']).catch(() => {})
  }

  stop(): Promise<void> {
    this.#end(errorOf('STOPPED', 'The link has been stopped'))
    this.#stopped ??= this.#leave()
    return this.#stopped
  }

  /** It cannot fail: a store that has ended has no link left to stop. */
  async #leave(): Promise<void> {
    await this.#rejections.settled
    await Promise.allSettled([this.#session.ask(['UNSUBSCRIBE', CHANNEL]), this.#retry()])
    await this.#session.close().catch(() => {})
  }

  #end(reason: Error): void {
    if (this.#ending.signal.aborted) return
    this.#ending.abort(reason)
    const { pending, error } = this.#status
    this.#show({ online: false, pending, error: error?.code === 'LEFT' ? error : undefined })
    this.#wakeWaiters()
    const others = linksOf.get(this.#owner.session)?.filter((link) => link !== this) ?? []
    linksOf.set(this.#owner.session, others)
    for (const other of others) other.#logins.follow(other.#report)
  }

  [asyncDispose](): Promise<void> {
    return this.stop()
  }
}
