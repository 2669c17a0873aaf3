import { ConnectionError, ReplyError, StoreClosedError } from '../errors.js'
import { valueNamed } from '../resp/maps.js'
import type { Word } from '../resp/words.js'
import type { Session } from '../session/session.js'
import { specNamed } from '../table/spec.js'
import { mapKey } from '../text.js'

/** A run of a query. It hears of one change, and is then forgotten. */
export interface Dependent {
  /** It must not call the store. */
  onChange(): void
}

/** A connection that hears of every key with certain prefixes. */
interface Broadcast {
  readonly session: Session
  readonly dependents: Set<Dependent>
  started?: Promise<unknown> | undefined
}

type Command = readonly Word[]

/** Starts the name of a pretend key. A real key of such a name would only cause a needless run. */
const SEARCH = '\0search:'

const isSearch = ([name]: Command): unknown => specNamed(name)?.search

const refusesTrack = ({ message }: Error): boolean =>
  /^(ERR unknown command|NOPERM .*run the) .minium\.track/i.test(message)

/**
 * Runs reads on a connection that has CLIENT TRACKING on, and tells those who made them of changes. A dependent
 * is noted before its read is sent, so no change can fall between the two.
 *
 * A search names no keys. MINIUM.TRACK gives it a pretend key, which changes when the result may have. A server that
 * lacks that command is asked for every change under the index's prefixes.
 */
export class Tracker {
  readonly #owner: Session
  readonly #session: Session
  readonly #isTracking: Promise<unknown>
  readonly #byKey = new Map<string, Set<Dependent>>()
  readonly #keysOf = new Map<Dependent, Set<string>>()
  /** By their prefixes. */
  readonly #broadcasts = new Map<string, Broadcast>()
  /** Using a pretend key again makes the store forget its last search, so that stopped ones do not pile up. */
  readonly #spareNames = new Set<string>()
  #names = 0
  #hasTrack = true
  #hasEnded = false
  #isRetired = false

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

  /** It has ended although nothing failed. */
  get isRetired(): boolean {
    return this.#isRetired
  }

  #companion(onKeys: (keys: Uint8Array[]) => void): Session {
    const onMessage = (message: unknown): void => {
      const [, keys] = message as [unknown, unknown]
      // Null stands for all, as after a flush or a handover between tabs.
      if (Array.isArray(keys)) onKeys(keys)
      else this.#tell(this.#keysOf.keys())
    }
    return this.#owner.companion(onMessage, (isPlanned) => this.end(isPlanned))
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
      this.#hear(dependent, [])
      return
    }
    for (const key of keys.map(mapKey)) {
      own.add(key)
      this.#byKey.set(key, (this.#byKey.get(key) ?? new Set()).add(dependent))
    }
  }

  /** No prefixes stand for all keys. */
  #hear(dependent: Dependent, prefixes: string[]): void {
    const name = JSON.stringify(prefixes)
    const broadcast: Broadcast = this.#broadcasts.get(name) ?? {
      session: this.#companion(() => this.#onBroadcast(broadcast)),
      dependents: new Set(),
    }
    this.#broadcasts.set(name, broadcast)
    const options = prefixes.flatMap((prefix) => ['PREFIX', prefix])
    broadcast.started ??= this.#startTracking(broadcast.session, 'BCAST', ...options)
    broadcast.dependents.add(dependent)
  }

  /** Broadcasts stop until a query runs again, or a burst would bring a message for each of its writes. */
  #onBroadcast(broadcast: Broadcast): void {
    if (!broadcast.started) return
    broadcast.started = undefined
    this.#tell(broadcast.dependents)
    queueMicrotask(() => {
      if (!broadcast.started) broadcast.session.ask(['CLIENT', 'TRACKING', 'OFF']).catch(() => this.end())
    })
  }

  async #hearOfIndex(dependent: Dependent, index: Word): Promise<void> {
    let all: string[] = []
    try {
      const info = await this.#session.ask(['FT.INFO', index])
      all = [...new Set(valueNamed(valueNamed(info, 'index_definition'), 'prefixes') as string[])]
    } catch (error) {
      // If the index is missing, the search will say so itself.
      if (!(error instanceof ReplyError)) throw error
    }
    // A server refuses prefixes that overlap.
    const shortest = all.filter((it) => !all.some((other) => other !== it && it.startsWith(other)))
    if (this.#keysOf.has(dependent)) this.#hear(dependent, shortest)
  }

  /** A name is chosen as its search is sent, so that no earlier search can take it over afterwards. */
  #tracked(dependent: Dependent, search: Command): Command {
    if (!this.#keysOf.has(dependent)) return search
    const [name = SEARCH + this.#names++] = this.#spareNames
    this.#spareNames.delete(name)
    this.depend(dependent, [name])
    return ['MINIUM.TRACK', name, ...search]
  }

  /** Sends the commands with none between them, and gives the last one's reply. */
  async read(dependent: Dependent, commands: Command[], binary: boolean): Promise<unknown> {
    const hasTrack = this.#hasTrack
    try {
      if (!hasTrack) {
        for (const [, index = ''] of commands.filter(isSearch)) await this.#hearOfIndex(dependent, index)
      }
      await Promise.all([this.#isTracking, ...[...this.#broadcasts.values()].map((it) => it.started)])
      const replies = commands.map((command) =>
        this.#session.ask(
          hasTrack && isSearch(command) ? this.#tracked(dependent, command) : command,
          binary,
        ),
      )
      for (const reply of replies) reply.catch(() => {})
      const isRefused = hasTrack && (await Promise.all(replies).then(() => false, refusesTrack))
      if (!isRefused) return await replies.at(-1)
    } catch (cause) {
      // If the client is closed too, the next tracker will find that out.
      throw cause instanceof StoreClosedError ? new ConnectionError(cause.message, { cause }) : cause
    }
    this.#hasTrack = false
    return this.read(dependent, commands, binary)
  }

  forget(dependent: Dependent): void {
    for (const key of this.#keysOf.get(dependent) ?? []) {
      const dependents = this.#byKey.get(key)
      dependents?.delete(dependent)
      if (dependents?.size === 0) this.#byKey.delete(key)
      if (key.startsWith(SEARCH)) this.#spareNames.add(key)
    }
    this.#keysOf.delete(dependent)
    for (const { dependents } of this.#broadcasts.values()) dependents.delete(dependent)
  }

  #tell(dependents: Iterable<Dependent>): void {
    for (const dependent of [...dependents]) {
      this.forget(dependent)
      dependent.onChange()
    }
  }

  /** From here on changes would go unheard, so it counts as one. */
  end(isPlanned = false): void {
    if (this.#hasEnded) return
    this.#hasEnded = true
    this.#isRetired = isPlanned
    this.#tell(this.#keysOf.keys())
    queueMicrotask(() => {
      for (const { session } of [{ session: this.#session }, ...this.#broadcasts.values()])
        session.close().catch(() => {})
    })
  }
}
