import { sleep } from '../sleep.js'

const FIRST_MS = 50
const LONGEST_MS = 5000
/** A link that lasts less than this does not count as a success, so one that keeps dropping slows down too. */
const STEADY_MS = 2000

/** The pauses between attempts to connect. They are random, so that clients do not come back all at once. */
export class Backoff {
  #failures = 0
  #connectedAt = Infinity

  connected(): void {
    this.#connectedAt = performance.now()
  }

  /** Resolves early if the signal aborts. */
  pause(signal: AbortSignal): Promise<void> {
    if (performance.now() - this.#connectedAt > STEADY_MS) this.#failures = 0
    this.#connectedAt = Infinity
    const ceiling = Math.min(LONGEST_MS, FIRST_MS * 2 ** this.#failures++)
    return sleep((ceiling * (1 + Math.random())) / 2, signal)
  }
}
