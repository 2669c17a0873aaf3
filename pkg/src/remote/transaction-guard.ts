import { ConnectionError } from '../errors.js'
import type { Call } from './call.js'

/** MULTI and WATCH die with their connection. This keeps what follows them from running as if they had not. */
export class TransactionGuard {
  #multi: 'none' | 'open' | 'lost' = 'none'
  #watch: 'none' | 'open' | 'lost' = 'none'

  /** Whether a command would be queued or refused, and not run. */
  get isInMulti(): boolean {
    return this.#multi !== 'none'
  }

  lose(): void {
    if (this.#multi === 'open') this.#multi = 'lost'
    if (this.#watch === 'open') this.#watch = 'lost'
  }

  /** Sees each call in order, as it is about to go out. Returns false if it has settled the call instead. */
  admit(call: Call): boolean {
    const { role } = call
    const multi = this.#multi
    const watch = this.#watch
    if (role === 'marker' || role === 'quit') return true
    if (role === 'multi') this.#multi = 'open'
    else if (role === 'reset' || (multi !== 'none' && (role === 'exec' || role === 'discard'))) {
      this.#multi = this.#watch = 'none'
    } else if (multi === 'none' && role === 'unwatch') this.#watch = 'none'
    else if (multi === 'none' && role === 'watch' && watch === 'none') this.#watch = 'open'
    call.isQueued = multi !== 'none' || role === 'multi'

    if (multi === 'lost' && role !== 'multi' && role !== 'reset') {
      if (role === 'discard') call.resolve('OK')
      else
        call.reject(new ConnectionError('The connection was lost after MULTI: the transaction has not run'))
      return false
    }
    if (role === 'exec' && multi === 'open' && watch === 'lost') {
      // A watched key may have changed unseen.
      const { resolve } = call
      Object.assign(call, { name: 'discard', words: [], role: 'discard', resolve: () => resolve(null) })
    }
    return true
  }
}
