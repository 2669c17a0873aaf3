import type { Connection, Home } from '../client/connection.js'
import { StoreClosedError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { type Command, keysOf, named } from './reads.js'
import type { Dependent, Tracker } from './tracker.js'

/** One run of a query: the connection that it reads through, which notes the keys. */
export class Run implements Connection, Dependent {
  readonly synchronous = false
  readonly home: Home
  /** Resolves once the result is out of date, or no longer wanted. */
  readonly outdated: Promise<void>
  #onOutdated!: () => void
  #isOutdated = false
  #isOver = false
  readonly #tracker: Tracker
  /** Held back until EXEC, since other queries share the connection. */
  #transaction: Command[] | undefined

  constructor(tracker: Tracker, home: Home) {
    this.#tracker = tracker
    this.home = home
    this.outdated = new Promise((resolve) => {
      this.#onOutdated = resolve
    })
    tracker.depend(this, [])
  }

  get isOutdated(): boolean {
    return this.#isOutdated
  }

  onChange(): void {
    this.#isOutdated = true
    this.#onOutdated()
  }

  /** Also ends a query that is still reading, such as a long SCAN. */
  end(): void {
    this.#isOver = true
    this.#tracker.forget(this)
    this.onChange()
  }

  send(number: number, words: readonly Word[], binary: boolean): unknown {
    if (this.#isOver) throw new StoreClosedError('This run of the live query is over')
    const command = named(number, words)
    const name = keyword(command[0])
    const transaction = this.#transaction
    if (name === 'multi') {
      this.#transaction = [command]
      return 'OK'
    }
    if (transaction && (name === 'exec' || name === 'discard')) {
      this.#transaction = undefined
      return name === 'exec' ? this.#tracker.read([...transaction, command], binary) : 'OK'
    }
    const keys = keysOf(command)
    if (!this.#isOutdated) this.#tracker.depend(this, keys)
    if (!transaction) return this.#tracker.read([command], binary)
    transaction.push(command)
    return 'QUEUED'
  }

  readonly duplicate = refuse
  readonly companion = refuse
  readonly expose = refuse
  readonly close = refuse
}

function refuse(): never {
  throw new TypeError('A live query can only read')
}
