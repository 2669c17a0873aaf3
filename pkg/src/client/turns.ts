/** How many of a client's transactions run at once. Each needs a connection of its own. */
const MAX_RUNNING = 16
/** If none ends for so long, more start, since those that run may be waiting for them. */
const STUCK_MS = 250

export interface Turn {
  isAlone: boolean
}

/**
 * Decides when a client's transactions run. One that has met a conflict runs again alone and ahead of the rest, so
 * any number on one key take at most about two runs each.
 */
export class Turns {
  readonly #running = new Set<Turn>()
  /** Each with the function that starts it, in the order of their coming. */
  readonly #retries = new Map<Turn, () => void>()
  readonly #firstRuns = new Map<Turn, () => void>()
  #alone = 0
  #timer: ReturnType<typeof setTimeout> | undefined

  /** Resolves when the turn has come. A turn that is running gives up its place first. */
  take(turn: Turn, isAlone: boolean): Promise<void> {
    this.#leave(turn)
    turn.isAlone = isAlone
    return new Promise((start) => {
      const queue = isAlone ? this.#retries : this.#firstRuns
      queue.set(turn, start)
      this.#start()
    })
  }

  end(turn: Turn): void {
    this.#leave(turn)
    this.#start()
  }

  #leave(turn: Turn): void {
    if (!this.#running.delete(turn)) return
    this.#alone -= Number(turn.isAlone)
    clearTimeout(this.#timer)
    this.#timer = undefined
  }

  /** Starts those that fit, and `forced` more. */
  #start(forced = 0): void {
    for (const queue of [this.#retries, this.#firstRuns]) {
      for (const [turn, start] of queue) {
        const fits = this.#running.size < (turn.isAlone || this.#alone > 0 ? 1 : MAX_RUNNING)
        if (!fits && forced-- <= 0) {
          this.#timer ??= setTimeout(this.#onStuck, STUCK_MS)
          return
        }
        queue.delete(turn)
        this.#running.add(turn)
        this.#alone += Number(turn.isAlone)
        start()
      }
    }
  }

  readonly #onStuck = (): void => {
    this.#timer = undefined
    // Doubling gets past any number of nested transactions in a few steps.
    this.#start(this.#running.size)
  }
}
