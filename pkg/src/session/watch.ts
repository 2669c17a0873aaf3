import type { Word } from '../resp/words.js'
import { specOf } from '../table/spec.js'
import { mapKey } from '../text.js'

const SHARED =
  'watch: this client is watching that key already, and one EXEC would end both watches. ' +
  'Use db.transaction(), or call unwatch() first'

/**
 * The keys that `db.watch` has named since the last EXEC. WATCH belongs to the connection, so two tasks that watch a
 * key on one client would lose an update.
 */
export class Watch {
  readonly #keys = new Set<string>()
  readonly #onEnd: () => void

  constructor(onEnd: () => void) {
    this.#onEnd = onEnd
  }

  /** Returns the function that takes them back. */
  add(keys: readonly Word[]): () => void {
    const names = keys.map(mapKey)
    if (names.some((name) => this.#keys.has(name))) throw new TypeError(SHARED)
    for (const name of names) this.#keys.add(name)
    return () => {
      for (const name of names) this.#keys.delete(name)
    }
  }

  /** To be told of each call. After SELECT, the same names are other keys. */
  follow(command: number, words: readonly Word[]): void {
    const { role, sets } = specOf(command, words)
    if (
      role === 'exec' ||
      role === 'discard' ||
      role === 'unwatch' ||
      role === 'reset' ||
      sets === 'database'
    )
      this.#onEnd()
  }
}
