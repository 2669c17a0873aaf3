import { ConnectionError } from '../errors.js'
import type { Call } from '../session/call.js'
import { endsTransaction, statusReply } from '../session/call.js'

/** MULTI and WATCH die with their connection. This keeps what follows them from running as if they had not. */
export class TransactionGuard {
  /** A MULTI has gone out on the present socket, and has not been ended. */
  isInMulti = false
  #watch: 'none' | 'open' | 'lost' = 'none'

  lose(): void {
    this.isInMulti = false
    if (this.#watch === 'open') this.#watch = 'lost'
  }

  /** Sees each call in order, as it is about to go out. Returns false if it has settled the call instead. */
  admit(call: Call): boolean {
    const { role, transaction } = call
    if (call.isBarrier || role === 'quit') return true
    const watch = this.#watch
    const isLost = transaction !== undefined && !this.isInMulti && role !== 'multi' && role !== 'reset'
    if (role === 'multi') this.isInMulti = true
    else if (role === 'reset' || (transaction && endsTransaction(call))) {
      this.isInMulti = false
      this.#watch = 'none'
    } else if (!transaction && role === 'unwatch') this.#watch = 'none'
    else if (!transaction && role === 'watch' && watch === 'none') this.#watch = 'open'

    if (isLost) {
      if (role === 'discard') call.resolve(statusReply('OK', call))
      else
        call.reject(new ConnectionError('The connection was lost after MULTI: the transaction has not run'))
      return false
    }
    if (role === 'exec' && transaction && watch === 'lost') {
      // A watched key may have changed unseen.
      const { resolve } = call
      Object.assign(call, { name: 'discard', words: [], role: 'discard', resolve: () => resolve(null) })
    }
    return true
  }
}
