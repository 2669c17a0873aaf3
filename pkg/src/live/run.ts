import { StoreClosedError } from '../errors.js'
import type { Word } from '../resp/words.js'
import type { Call } from '../session/call.js'
import { statusReply, wholeCommand } from '../session/call.js'
import type { CallTransport, StorageInfo } from '../session/transport.js'
import { findKeys } from '../table/keys.js'
import { displayName, mayBlock, specNamed } from '../table/spec.js'
import type { Dependent, Tracker } from './tracker.js'

/** One run of a query: the transport that it reads through, which notes the keys. */
export class Run implements CallTransport, Dependent {
  readonly storage: StorageInfo | undefined
  /** Resolves once the result is out of date, or no longer wanted. */
  readonly outdated: Promise<void>
  hasRead = false
  #onOutdated!: () => void
  #isOutdated = false
  #isOver = false
  readonly #tracker: Tracker

  constructor(tracker: Tracker, storage: StorageInfo | undefined) {
    this.#tracker = tracker
    this.storage = storage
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

  /** Other queries share the connection, so a transaction is sent whole. */
  queue(call: Call): void {
    this.#assertRunning()
    const keys = keysOf(call)
    this.hasRead = true
    if (!this.#isOutdated) this.#tracker.depend(this, keys)
  }

  send(call: Call): void {
    const { role, transaction, binary, resolve, reject } = call
    if (transaction) this.#assertRunning()
    else this.queue(call)
    const commands = transaction
      ? [['MULTI'], ...transaction.queued.map(wholeCommand), ['EXEC']]
      : [wholeCommand(call)]
    if (role === 'discard') resolve(statusReply('OK', call))
    else this.#tracker.read(this, commands, binary).then(resolve, reject)
  }

  #assertRunning(): void {
    if (this.#isOver) throw new StoreClosedError('This run of the live query is over')
  }

  readonly duplicate = refuse
  readonly companion = refuse
  readonly close = refuse
}

/** Throws for a command that a live query may not run. */
function keysOf(call: Call): readonly Word[] | 'any' {
  const { spec } = call
  const words = wholeCommand(call)
  if (!spec.live) {
    const twin = specNamed(`${spec.name}_ro`)
    const advice = twin ? `: use ${displayName(twin)}` : ''
    throw new TypeError(`A live query can only read, so it cannot run ${displayName(spec)}${advice}`)
  }
  if (mayBlock(spec, words)) throw new TypeError('A live query cannot block')
  return spec.live === 'any' ? 'any' : findKeys(spec.live, words).map((at) => words[at] as Word)
}

function refuse(): never {
  throw new TypeError('A live query can only read')
}
