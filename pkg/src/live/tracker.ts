import { ConnectionError, StoreClosedError } from '../errors.js'
import type { Word } from '../resp/words.js'
import type { Session } from '../session/session.js'
import { mapKey } from '../text.js'

/** A run of a query. It hears of one change, and is then forgotten. */
export interface Dependent {
  /** It must not call the store. */
  onChange(): void
}

/**
 * Runs reads on a connection that has CLIENT TRACKING on, and tells those who made them of changes. A dependent
 * is noted before its read is sent, so no change can fall between the two.
 */
export class Tracker {
  readonly #owner: Session
  readonly #session: Session
  readonly #isTracking: Promise<unknown>
  readonly #byKey = new Map<string, Set<Dependent>>()
  readonly #keysOf = new Map<Dependent, Set<string>>()
  /** Hears of every key, for the dependents in `#onAnyKey`. */
  #broadcasts: Session | undefined
  #isHearingAll: Promise<unknown> | undefined
  readonly #onAnyKey = new Set<Dependent>()
  #hasEnded = false

  /** Throws if the owner is closed. */
  constructor(owner: Session) {
    this.#owner = owner
    this.#session = this.#companion((keys) => {
      for (const key of keys) this.#tell(this.#byKey.get(mapKey(key)) ?? [])
    })
    this.#isTracking = this.#startTracking(this.#session)
  }

  get hasEnded(): boolean {
    return this.#hasEnded
  }

  #companion(onKeys: (keys: Uint8Array[]) => void): Session {
    const onMessage = (message: unknown): void => {
      const [, keys] = message as [unknown, unknown]
      // Null stands for all, as after a flush or a handover between tabs.
      if (Array.isArray(keys)) onKeys(keys)
      else this.#tell(this.#keysOf.keys())
    }
    return this.#owner.companion(onMessage, () => this.end())
  }

  #startTracking(session: Session, ...mode: Word[]): Promise<unknown> {
    const commands = [
      ['HELLO', '3'],
      ['CLIENT', 'TRACKING', 'ON', ...mode],
    ]
    const started = Promise.all(commands.map((command) => session.ask(command)))
    started.catch(() => this.end())
    return started
  }

  depend(dependent: Dependent, keys: readonly Word[] | 'any'): void {
    if (this.#hasEnded) {
      dependent.onChange()
      return
    }
    const own = this.#keysOf.get(dependent) ?? new Set()
    this.#keysOf.set(dependent, own)
    if (keys === 'any') {
      this.#broadcasts ??= this.#companion(() => this.#hearOfAny())
      this.#isHearingAll ??= this.#startTracking(this.#broadcasts, 'BCAST')
      this.#onAnyKey.add(dependent)
      return
    }
    for (const key of keys.map(mapKey)) {
      own.add(key)
      this.#byKey.set(key, (this.#byKey.get(key) ?? new Set()).add(dependent))
    }
  }

  /** Broadcasts stop until a query runs again, or a burst would bring a message for each of its writes. */
  #hearOfAny(): void {
    if (!this.#isHearingAll) return
    this.#isHearingAll = undefined
    this.#tell(this.#onAnyKey)
    queueMicrotask(() => {
      if (this.#isHearingAll) return
      this.#broadcasts?.ask(['CLIENT', 'TRACKING', 'OFF']).catch(() => this.end())
    })
  }

  /** Sends the commands with none between them, and gives the last one's reply. */
  async read(commands: (readonly Word[])[], binary: boolean): Promise<unknown> {
    try {
      await Promise.all([this.#isTracking, this.#isHearingAll])
      const replies = commands.map((command) => this.#session.ask(command, binary))
      for (const reply of replies) reply.catch(() => {})
      return await replies.at(-1)
    } catch (cause) {
      // If the client is closed too, the next tracker will find that out.
      throw cause instanceof StoreClosedError ? new ConnectionError(cause.message, { cause }) : cause
    }
  }

  forget(dependent: Dependent): void {
    for (const key of this.#keysOf.get(dependent) ?? []) {
      const dependents = this.#byKey.get(key)
      dependents?.delete(dependent)
      if (dependents?.size === 0) this.#byKey.delete(key)
    }
    this.#keysOf.delete(dependent)
    this.#onAnyKey.delete(dependent)
  }

  #tell(dependents: Iterable<Dependent>): void {
    for (const dependent of [...dependents]) {
      this.forget(dependent)
      dependent.onChange()
    }
  }

  /** From here on changes would go unheard, so it counts as one. */
  end(): void {
    if (this.#hasEnded) return
    this.#hasEnded = true
    this.#tell(this.#keysOf.keys())
    queueMicrotask(() => {
      for (const session of [this.#session, this.#broadcasts]) session?.close().catch(() => {})
    })
  }
}
