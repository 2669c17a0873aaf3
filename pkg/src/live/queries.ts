import type { LiveOptions } from '../api.js'
import { rejectUnknownOptions } from '../checks.js'
import { isStoreError, ReplyError, StoreClosedError } from '../errors.js'
import { TABLE } from '../generated/table.js'
import { Backoff } from '../net/backoff.js'
import { Session } from '../session/session.js'
import { afterEventLoop, sleep } from '../sleep.js'
import { BY_NAME, changesIdentity, specNamed } from '../table/spec.js'
import { isSameResult } from './equality.js'
import { Run } from './run.js'
import { Tracker } from './tracker.js'

interface Query {
  run(reader: Session): unknown
  /** Whether its function has a parameter for the client. */
  takesClient: boolean
}

const NOT_FOLLOWED =
  'This live query would never update: it must read through the client that it is given, as in (db) => db.get(key)'

/** Whether a query may get past this error with no change to its keys. */
function isTransient(error: unknown): boolean {
  if (error instanceof ReplyError)
    return /^(BUSY|LOADING|MASTERDOWN|TRYAGAIN|CLUSTERDOWN) /.test(error.message)
  return (
    isStoreError(error) || (error instanceof Error && /^(Connection|UnknownOutcome)Error$/.test(error.name))
  )
}

/** A client's live queries. They share one tracker, which is replaced when it ends. */
export class LiveQueries {
  readonly #owner: Session
  #tracker: Tracker | undefined
  #count = 0
  /** How many calls the owner has made. */
  #ownersCalls = 0
  #turn: Promise<void> | undefined

  constructor(owner: Session) {
    this.#owner = owner
  }

  add(query: Query, listener: (result: unknown) => void, options: LiveOptions = {}): () => void {
    const { onError = console.error, throttle = 0, ...unknown } = options
    rejectUnknownOptions('live', unknown)
    if (typeof onError !== 'function') throw new TypeError('The option "onError" must be a function')
    if (!(Number.isFinite(throttle) && throttle >= 0))
      throw new TypeError('The option "throttle" must be a number of milliseconds')
    this.#currentTracker()

    const stopping = new AbortController()
    const { signal } = stopping
    // A listener may throw, so it runs apart.
    const tell = <T>(whom: (news: T) => void, news: T): void =>
      queueMicrotask(() => signal.aborted || whom(news))
    this.#count++
    this.#keepRunning(
      query,
      throttle,
      signal,
      (result) => tell(listener, result),
      (error) => tell(onError, error),
    )
      .catch((error: Error) => error instanceof StoreClosedError || tell(onError, error))
      .finally(() => --this.#count === 0 && this.#tracker?.end())
    return () => stopping.abort()
  }

  /** To be told of each of the client's calls, so that its queries have its database and its user. */
  follow({ command }: { command: number }, [first]: unknown[]): void {
    this.#ownersCalls++
    const spec = command === BY_NAME ? typeof first === 'string' && specNamed(first) : TABLE[command]
    if (spec && changesIdentity(spec)) this.#tracker?.end(true)
  }

  #currentTracker(): Tracker {
    if (!this.#tracker || this.#tracker.hasEnded) this.#tracker = new Tracker(this.#owner)
    return this.#tracker
  }

  /** Rejects once the client has ended. */
  async #keepRunning(
    query: Query,
    throttle: number,
    signal: AbortSignal,
    onResult: (result: unknown) => void,
    onError: (error: Error) => void,
  ): Promise<void> {
    let backoff: Backoff | undefined
    let run: Run | undefined
    let last: { result: unknown } | undefined
    signal.addEventListener('abort', () => run?.end())
    // So that the query can use the function that stops it.
    await undefined
    while (!signal.aborted) {
      const tracker = this.#currentTracker()
      run = new Run(tracker, this.#owner.transport.storage)
      try {
        const result = await this.#resultOf(query, run)
        if (!last || !isSameResult(last.result, result)) onResult(result)
        last = { result }
        backoff = undefined
      } catch (error) {
        // A run that a planned end has cut short has not failed, however often that happens.
        if (!(tracker.isRetired && isTransient(error))) {
          // The loss of a tracker is no news if the client has closed, or if the next one does better.
          const hasLostTracker = run.isOutdated || (error as Error)?.cause instanceof StoreClosedError
          if (backoff || !(hasLostTracker && isTransient(error))) {
            onError(error as Error)
            last = undefined
          }
          if (run.isOutdated || isTransient(error)) {
            run.end()
            backoff ??= new Backoff()
            await backoff.pause(signal)
          }
        }
      }
      await Promise.all([run.outdated, throttle > 0 && sleep(throttle, signal)])
      run.end()
      await this.#nextTurn()
    }
  }

  /** A query may have nothing to read. One that has read through the owner instead is a mistake. */
  async #resultOf(query: Query, run: Run): Promise<unknown> {
    const callsBefore = this.#ownersCalls
    const pending = query.run(new Session(run))
    const mayUseOwner = !query.takesClient || this.#ownersCalls > callsBefore
    const result = await pending
    if (mayUseOwner && !run.hasRead) throw new TypeError(NOT_FOLLOWED)
    return result
  }

  /** The writes of one turn of the event loop cause one run. */
  #nextTurn(): Promise<void> {
    this.#turn ??= new Promise<void>(afterEventLoop).then(() => {
      this.#turn = undefined
    })
    return this.#turn
  }
}
