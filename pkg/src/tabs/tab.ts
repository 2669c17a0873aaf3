import type { Instance, TabRole } from '../engine/instance.js'
import { storageError } from '../engine/storage.js'
import { type Engine, Store } from '../engine/store.js'
import { StorageError, StoreCrashedError } from '../errors.js'
import type { Platform } from '../platform.js'
import { Fenced } from './database.js'
import { hold, Names } from './locks.js'
import { ALL, Mail } from './mail.js'
import { Reign } from './reign.js'

/** After so many leaders of its own have failed to start, one after the other, `open` gives up. */
const MAX_FAILED_STARTS = 4
/**
 * The same for a store that is open, which makes about a minute. Safari loses its connection to IndexedDB in the
 * background, and may take a while to get another.
 */
const MAX_FAILED_RESTARTS = 24
/** Leaders that fail sooner than this, one after the other, are started ever more slowly. */
const SHORT_REIGN_MS = 2000
const MAX_PAUSE_MS = 500
const MAX_PAUSE_AFTER_FAILED_START_MS = 5000

export function newTabId(): number {
  const [high = 0, low = 0] = crypto.getRandomValues(new Uint32Array(2))
  return (high >>> 12) * 2 ** 32 + low + 1
}

/** A tab's part in a shared store: its member's channels, and standing for leader. */
export class Tab {
  readonly member: Store
  readonly #names: Names
  readonly #role: TabRole
  readonly #newInstance: (role: TabRole) => Promise<Instance>
  readonly #dial: Platform['dial']
  readonly #mail: Mail
  /** Aborted when the page is put aside, or the store is closed. */
  #presence = new AbortController()
  /** Aborted when the tab gives up the lock, or its place in the queue for it. */
  #candidacy = new AbortController()
  #reign: Reign | undefined
  readonly #pageEvents = new AbortController()
  /** Whether the tab holds its own lock, without which a leader would take it for dead. */
  #isPresent = false
  #isOpen = false
  #failedStarts = 0
  #shortReigns = 0

  constructor(
    name: string,
    role: TabRole,
    instance: Instance,
    newInstance: (role: TabRole) => Promise<Instance>,
    dial: Platform['dial'],
  ) {
    this.#dial = dial
    this.#names = new Names(name)
    this.#role = role
    this.#newInstance = newInstance
    this.member = new Store(instance, {
      sendPosts: (engine) => this.#sendPosts(engine),
      release: () => this.#release(),
    })
    this.#mail = new Mail(this.member, this.#names, {
      shortcut: (address) => (address === ALL ? undefined : this.#reign?.store),
    })
  }

  get isLeader(): boolean {
    return this.#reign?.hasServed === true
  }

  /** Resolves once a leader serves the tab. */
  async join(): Promise<void> {
    const { signal } = this.#pageEvents
    const on = (target: EventTarget | undefined, event: string, action: () => unknown): void =>
      target?.addEventListener(event, action, { signal })
    // Locks and channels would keep the page out of the back-forward cache.
    on(globalThis, 'pagehide', () => this.#depart())
    on(globalThis, 'pageshow', () => this.#presence.signal.aborted && this.#comeBack())
    on(globalThis.document, 'freeze', () => this.#resign())
    on(globalThis.document, 'resume', () => this.#candidacy.signal.aborted && this.#stand(false))
    await this.#arrive()
    await this.member.start()
    this.#isOpen = true
  }

  async #arrive(): Promise<void> {
    const { signal } = this.#presence
    const isHere = hold(this.#names.tab(this.#role.id), {}, signal)
    this.#stand(false)
    try {
      await isHere
      this.#isPresent = true
      this.member.pump((engine) => [ALL, this.#role.id].map((address) => this.#mail.listen(engine, address)))
    } catch (error) {
      if (!signal.aborted) this.#giveUp(error)
    }
  }

  #comeBack(): void {
    this.#presence = new AbortController()
    this.member.pump(({ exports }) => exports.come_back())
    this.#arrive()
  }

  #depart(): void {
    this.#isPresent = false
    this.#presence.abort()
    this.#mail.close()
    this.#resign()
  }

  #sendPosts(engine: Engine): void {
    if (!this.#isPresent) return
    this.#mail.sendAll(engine)
    if (engine.exports.wants_lock()) queueMicrotask(() => this.#reign || this.#stand(true))
  }

  /** Queues for the lock, or takes it from its holder. */
  #stand(steal: boolean): void {
    this.#resign()
    if (this.#presence.signal.aborted) return
    this.#candidacy = new AbortController()
    const { signal } = this.#candidacy
    hold(this.#names.store, { steal }, signal, () => this.#stand(false)).then(
      () => (signal.aborted ? undefined : this.#lead(signal)),
      (error: unknown) => signal.aborted || this.#giveUp(error),
    )
  }

  async #lead(until: AbortSignal): Promise<void> {
    const { member } = this
    const started = performance.now()
    member.pump(({ exports, bindings }) => {
      const role = { ...this.#role, succession: bindings.take_lead() }
      const newLeader = (): Promise<Instance> => this.#newInstance(role)
      this.#reign = new Reign(
        {
          names: this.#names,
          tab: role.id,
          member,
          creates: !exports.knows_store(),
          newLeader,
          dial: this.#dial,
        },
        until,
      )
    })
    const reign = this.#reign
    const failure = await reign?.ended
    if (!reign || until.aborted) return

    this.#shortReigns = performance.now() - started < SHORT_REIGN_MS ? this.#shortReigns + 1 : 0
    const fault = isFault(failure, this.#shortReigns) ? failure : undefined
    const counts = fault !== undefined && !(this.#isOpen && globalThis.document?.hidden)
    this.#failedStarts = reign.hasServed ? 0 : this.#failedStarts + Number(counts)
    const mayPass = fault instanceof StorageError || fault instanceof StoreCrashedError
    const patience = this.#isOpen && fault instanceof StorageError ? MAX_FAILED_RESTARTS : MAX_FAILED_STARTS
    if (fault && (!mayPass || this.#failedStarts >= patience)) return this.#giveUp(fault)
    this.#resign(fault)
    const longestPause = fault && !reign.hasServed ? MAX_PAUSE_AFTER_FAILED_START_MS : MAX_PAUSE_MS
    const pause = Math.min(longestPause, 2 ** this.#shortReigns)
    const resigned = this.#candidacy
    setTimeout(() => this.#candidacy === resigned && this.#stand(false), pause)
  }

  /** Gives up the lock at once. A leader starts its last commit first, and the epoch fences that. */
  #resign(fault?: Error): void {
    const reign = this.#reign
    this.#reign = undefined
    reign?.store?.pump(({ exports }) => exports.shutdown())
    this.#candidacy.abort()
    if (reign)
      this.member.pump(({ bindings }) =>
        bindings.lose_lead(reign.id, fault?.message, fault instanceof StoreCrashedError),
      )
  }

  #giveUp(error: unknown): void {
    this.#resign()
    this.member.end(storageError(error))
  }

  /** The member has ended. A leader here stores and answers what it has begun. */
  async #release(): Promise<void> {
    this.#pageEvents.abort()
    this.#presence.abort()
    try {
      await this.#reign?.store?.close()
    } finally {
      this.#depart()
    }
  }
}

/** It is no fault to be fenced, to be stopped by the browser, or to lose the connection to IndexedDB once. */
function isFault(failure: Error | undefined, shortReigns: number): boolean {
  const { name } = Object(failure?.cause) as Partial<Error>
  // The second is WebKit's name for it.
  const isLost = (name === 'InvalidStateError' || name === 'UnknownError') && shortReigns < MAX_FAILED_STARTS
  return failure !== undefined && !(failure.cause instanceof Fenced) && name !== 'InterruptedError' && !isLost
}
