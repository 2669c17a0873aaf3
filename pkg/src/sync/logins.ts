import type { Session } from '../session/session.js'
import { sleep } from '../sleep.js'
import type { Settings } from './options.js'
import type { Report } from './report.js'

/** How long the app's function has to give a token. It doubles each time that it runs out, for slow networks. */
const FIRST_LIMIT_MS = 10_000
const LONGEST_LIMIT_MS = 80_000
/** The engine takes the first answer. After a refusal, a random wait gives a tab with a better token its turn. */
const MAX_WAIT_MS = 100

/** Gives the engine credentials whenever it asks. They are never stored. */
export class Logins {
  readonly #session: Session
  readonly #login: Settings['login']
  readonly #signal: AbortSignal
  readonly #isInCharge: () => boolean
  #latest: Report | undefined
  #answered = ''
  #isBusy = false
  #limitMs = FIRST_LIMIT_MS

  constructor(session: Session, login: Settings['login'], signal: AbortSignal, isInCharge: () => boolean) {
    this.#isInCharge = isInCharge
    this.#session = session
    this.#login = login
    this.#signal = signal
  }

  follow(report: Report): void {
    this.#latest = report
    if (report.login === 0 || this.#isBusy || this.#answered === `${report.run} ${report.login}`) return
    if (this.#isInCharge()) this.#answer(report)
  }

  async #answer(report: Report): Promise<void> {
    this.#isBusy = true
    // Also so that the app's function does not run in the middle of the engine's turn.
    await (report.code === 'LOGIN' || report.code === 'OTHER_USER'
      ? sleep(Math.random() * MAX_WAIT_MS, this.#signal)
      : undefined)
    const words = typeof this.#login === 'function' ? await this.#fetchToken(this.#login) : this.#login
    this.#isBusy = false
    // The engine may have asked again meanwhile, and the token is good for that too.
    const { run, login } = this.#latest ?? report
    if (login === 0 || !this.#isInCharge()) return
    this.#answered = `${run} ${login}`
    // It fails only as the store ends, or as its engine is replaced by one that asks again.
    this.#session.ask(['MINIUM', 'LINK', 'LOGIN', `${login}`, ...words]).catch(() => {})
  }

  async #fetchToken(give: () => unknown): Promise<string[]> {
    const [timer, signal] = [new AbortController(), this.#signal]
    const stopTimer = (): void => timer.abort()
    signal.addEventListener('abort', stopTimer)
    try {
      signal.throwIfAborted()
      const token = await Promise.race([give(), sleep(this.#limitMs, timer.signal).then(() => timer)])
      if (token === timer) {
        const seconds = this.#limitMs / 1000
        this.#limitMs = Math.min(2 * this.#limitMs, LONGEST_LIMIT_MS)
        return ['FAILED', `The function "token" gave nothing within ${seconds} seconds`]
      }
      if (typeof token === 'string' && token !== '') return ['TOKEN', token]
      return ['FAILED', 'The function "token" must give a string that is not empty']
    } catch (error) {
      return ['FAILED', `The function "token" failed: ${Object(error).message ?? error}`]
    } finally {
      signal.removeEventListener('abort', stopTimer)
      stopTimer()
    }
  }
}
