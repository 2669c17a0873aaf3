import { afterEventLoop, MAX_TIMEOUT_MS } from '../sleep.js'

/** What wakes an engine. */
export type Timer = Pick<Alarm, 'set' | 'clear'>

/** Calls back once, no later than after the delay that was set last. */
export class Alarm {
  readonly #ring: () => void
  #timer: ReturnType<typeof setTimeout> | undefined
  /** A test may swap real and fake timers, and the old ones may then never fire. */
  #madeBy: unknown
  #delay = 0
  #keepsAlive = false
  #yielding = false

  constructor(ring: () => void) {
    this.#ring = ring
  }

  /** A negative delay means never. Zero means as soon as the event loop has had a turn. */
  set(delay: number, keepAlive: boolean): void {
    const isSet = this.#timer !== undefined && this.#madeBy === setTimeout
    if (isSet && this.#delay <= delay && this.#keepsAlive === keepAlive) return
    this.clear()
    if (delay < 0 || this.#yielding) return
    if (delay === 0) {
      this.#yielding = true
      afterEventLoop(() => {
        this.#yielding = false
        this.#ring()
      })
      return
    }
    this.#madeBy = setTimeout
    this.#delay = delay
    this.#keepsAlive = keepAlive
    this.#timer = setTimeout(this.#onTimeout, Math.min(delay, MAX_TIMEOUT_MS))
    // A browser's timers are numbers.
    if (!keepAlive) this.#timer.unref?.()
  }

  readonly #onTimeout = (): void => {
    this.#timer = undefined
    this.#ring()
  }

  clear(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
  }
}
