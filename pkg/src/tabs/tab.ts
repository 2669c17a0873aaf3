import type { Instance, TabRole } from '../engine/instance.js'
import { storageError } from '../engine/storage.js'
import { type Engine, Store } from '../engine/store.js'
import { LoadError, StorageError, StoreCrashedError } from '../errors.js'
import { ALL, Channels } from './channels.js'
import { Fenced } from './database.js'
import type { Leading } from './leader.js'
import { hold, type Names } from './locks.js'

/** After so many leaders of its own have failed to start, one after the other, `open` gives up. */
const MAX_FAILED_STARTS = 4
/**
 * The same for a store that is open, which makes about a minute. Safari loses its connection to IndexedDB in the
 * background, and may take a while to get another.
 */
const MAX_FAILED_RESTARTS = 24
/** Leaders that fail sooner than this, one after the other, are started ever more slowly. */
const SHORT_TERM_MS = 2000
const MAX_PAUSE_MS = 500
const MAX_PAUSE_AFTER_FAILED_START_MS = 5000

export function newTabId(): number {
  const [high = 0, low = 0] = crypto.getRandomValues(new Uint32Array(2))
  return (high >>> 12) * 2 ** 32 + low + 1
}

/** Starts the tab's own leader. `creates` says whether a database that is missing should be made. */
export type NewLeader = (role: TabRole, creates: boolean, until: AbortSignal) => Leading

/** A tab's part in a shared store: its member's channels, and its part in the election of a leader. */
export class Tab {
  readonly member: Store
  readonly #names: Names
  readonly #role: TabRole
  readonly #newLeader: NewLeader
  readonly #channels: Channels
  /** Aborted when the page is put aside, or the store is closed. */
  #tabLock = new AbortController()
  /** Aborted when the tab gives up the lock, or its place in the queue for it. */
  #leaderLock = new AbortController()
  #leader: Leading | undefined
  /** Aborted once the tab has no upgrade left to run. */
  #upgradeLock: AbortController | undefined
  #hasUpgradeLock = false
  /** The request for the lead that it made for an upgrade. */
  #takenForUpgrade: AbortController | undefined
  readonly #pageEvents = new AbortController()
  /** Whether the tab holds its own lock, without which a leader would take it for dead. */
  #hasTabLock = false
  #isOpen = false
  #failedStarts = 0
  #shortTerms = 0

  constructor(names: Names, role: TabRole, instance: Instance, newLeader: NewLeader) {
    this.#names = names
    this.#role = role
    this.#newLeader = newLeader
    this.member = new Store(instance, {
      sendPosts: (engine) => this.#sendPosts(engine),
      release: () => this.#release(),
    })
    this.#channels = new Channels(this.member, this.#names, {
      localInstance: (address) => (address === ALL ? undefined : this.#leader?.store),
    })
  }

  get isLeader(): boolean {
    return this.#leader?.hasServed === true
  }

  /** Resolves once a leader serves the tab. */
  async join(): Promise<void> {
    const { signal } = this.#pageEvents
    const on = (target: EventTarget | undefined, event: string, action: () => unknown): void =>
      target?.addEventListener(event, action, { signal })
    // Locks and channels would keep the page out of the back-forward cache.
    on(globalThis, 'pagehide', () => this.#disconnect())
    on(globalThis, 'pageshow', () => this.#tabLock.signal.aborted && this.#reconnect())
    on(globalThis.document, 'freeze', () => this.#releaseLeadership())
    on(globalThis.document, 'resume', () => this.#leaderLock.signal.aborted && this.#requestLeadership(false))
    await this.#connect()
    await this.member.start()
    this.#isOpen = true
  }

  async #connect(): Promise<void> {
    const { signal } = this.#tabLock
    const locked = hold(this.#names.tab(this.#role.id), {}, signal)
    this.#requestLeadership(false)
    try {
      await locked
      this.#hasTabLock = true
      this.member.pump((engine) =>
        [ALL, this.#role.id].map((address) => this.#channels.listen(engine, address)),
      )
    } catch (error) {
      if (!signal.aborted) this.#fail(error)
    }
  }

  #reconnect(): void {
    this.#tabLock = new AbortController()
    this.member.pump(({ exports }) => exports.come_back())
    this.#connect()
  }

  #disconnect(): void {
    this.#hasTabLock = false
    this.#tabLock.abort()
    this.#releaseUpgradeLock()
    this.#channels.close()
    this.#releaseLeadership()
  }

  #sendPosts(engine: Engine): void {
    if (!this.#hasTabLock) return
    this.#channels.sendAll(engine)
    if (engine.exports.wants_lock()) queueMicrotask(() => this.#leader || this.#requestLeadership(true))
    if (!this.#isOpen && engine.exports.wants_upgrade()) queueMicrotask(() => this.#leadForUpgrade())
    else if (this.#upgradeLock && this.#isOpen && !engine.exports.is_upgrading()) this.#releaseUpgradeLock()
  }

  #leadForUpgrade(): void {
    if (!this.#upgradeLock && this.#hasTabLock) {
      this.#upgradeLock = new AbortController()
      const onGranted = (): void => {
        this.#hasUpgradeLock = true
        // The member says again whether it is needed.
        this.member.pump()
      }
      // It rejects only if it is given up.
      hold(this.#names.upgrade, {}, this.#upgradeLock.signal).then(onGranted, () => {})
    } else if (this.#hasUpgradeLock && !this.#leader && this.#takenForUpgrade !== this.#leaderLock) {
      this.#requestLeadership(true)
      this.#takenForUpgrade = this.#leaderLock
    }
  }

  #releaseUpgradeLock(): void {
    this.#upgradeLock?.abort()
    this.#upgradeLock = undefined
    this.#hasUpgradeLock = false
  }

  /** Queues for the lock, or takes it from its holder. */
  #requestLeadership(steal: boolean): void {
    this.#releaseLeadership()
    if (this.#tabLock.signal.aborted) return
    this.#leaderLock = new AbortController()
    const { signal } = this.#leaderLock
    hold(this.#names.store, { steal }, signal, () => this.#requestLeadership(false)).then(
      () => (signal.aborted ? undefined : this.#lead(signal)),
      (error: unknown) => signal.aborted || this.#fail(error),
    )
  }

  async #lead(until: AbortSignal): Promise<void> {
    const { member } = this
    const started = performance.now()
    member.pump(({ exports, bindings }) => {
      const role = { ...this.#role, succession: bindings.take_lead() }
      this.#leader = this.#newLeader(role, !exports.knows_store(), until)
    })
    const leader = this.#leader
    const failure = await leader?.ended
    if (!leader || until.aborted) return

    this.#shortTerms = performance.now() - started < SHORT_TERM_MS ? this.#shortTerms + 1 : 0
    const fault = isFault(failure, this.#shortTerms) ? failure : undefined
    const counts = fault !== undefined && !(this.#isOpen && globalThis.document?.hidden)
    this.#failedStarts = leader.hasServed ? 0 : this.#failedStarts + Number(counts)
    const mayPass = fault instanceof StorageError || fault instanceof LoadError
    const isUpgrading = member.accepting && member.engine.exports.is_upgrading() !== 0
    const isTransient = (mayPass || fault instanceof StoreCrashedError) && !isUpgrading
    const maxFailures = this.#isOpen && mayPass ? MAX_FAILED_RESTARTS : MAX_FAILED_STARTS
    if (fault && (!isTransient || this.#failedStarts >= maxFailures)) return this.#fail(fault)
    // A part that this tab cannot fetch is no reason for the next leader to distrust storage.
    this.#releaseLeadership(fault instanceof LoadError ? undefined : fault)
    const longestPause = fault && !leader.hasServed ? MAX_PAUSE_AFTER_FAILED_START_MS : MAX_PAUSE_MS
    const pause = Math.min(longestPause, 2 ** this.#shortTerms)
    const released = this.#leaderLock
    setTimeout(() => this.#leaderLock === released && this.#requestLeadership(false), pause)
  }

  /** Gives up the lock at once. A leader starts its last commit first, and the epoch fences that. */
  #releaseLeadership(fault?: Error): void {
    const leader = this.#leader
    this.#leader = undefined
    leader?.resign()
    this.#leaderLock.abort()
    if (leader)
      this.member.pump(({ bindings }) =>
        bindings.lose_lead(leader.id, fault?.message, fault instanceof StoreCrashedError),
      )
  }

  #fail(error: unknown): void {
    this.#releaseLeadership()
    this.member.end(storageError(error))
  }

  /** The member has ended. A leader here stores and answers what it has begun. */
  async #release(): Promise<void> {
    this.#pageEvents.abort()
    this.#tabLock.abort()
    try {
      await this.#leader?.close()
    } finally {
      this.#disconnect()
    }
  }
}

/** It is no fault to be fenced, to be stopped by the browser, or to lose the connection to IndexedDB once. */
function isFault(failure: Error | undefined, shortTerms: number): boolean {
  const { name } = Object(failure?.cause) as Partial<Error>
  // The second is WebKit's name for it.
  const isLost = (name === 'InvalidStateError' || name === 'UnknownError') && shortTerms < MAX_FAILED_STARTS
  return failure !== undefined && !(failure.cause instanceof Fenced) && name !== 'InterruptedError' && !isLost
}
