import { checkOption } from '../checks.js'
import type { Answer, Question } from '../engine/instance.js'
import type { Engine, Store } from '../engine/store.js'
import { type AccessSettings, readLogin } from './options.js'

/** A hook that answers at once would otherwise let one long pipeline keep the event loop from turning. */
const CALLS_PER_TURN = 256
const NO_REASON = 'the server does not allow this write'

export interface HooksHost {
  /** Tells the operator of a fault in a hook. */
  report(line: string): void
  /** The rights of this connection may be about to change. */
  onLogin?(connection: number): void
}

/** Puts the engine's questions to an app's `authenticate` and `validate`: see src/access. */
export class Hooks {
  readonly #store: Store
  readonly #settings: AccessSettings
  readonly #host: HooksHost
  /** For each call of `authenticate` that is under way: resolves once the engine has its answer. */
  readonly #logins = new Set<Promise<void>>()
  /** For each call of a hook that is under way: ends the wait for it. */
  readonly #waits = new Set<(answer: Answer) => void>()
  #calls = 0
  /** How often `reauthenticate` has been called. */
  #rounds = 0

  /** It must come before the store's first connection from outside. */
  constructor(store: Store, settings: AccessSettings, host: HooksHost) {
    this.#store = store
    this.#settings = settings
    this.#host = host
    const { validate, reauthenticateEvery, hookTimeout } = settings
    store.engine.bindings.take_tokens(validate !== undefined, reauthenticateEvery, hookTimeout)
    store.ended.then(() => {
      for (const settle of this.#waits) settle('timedOut')
    })
  }

  /** For each round of the store's work. */
  poll({ bindings }: Engine): void {
    for (let question = bindings.next_question(); question; question = bindings.next_question()) {
      const answered = this.#answer(question)
      if (question.token === undefined) continue
      this.#logins.add(answered)
      answered.then(() => this.#logins.delete(answered))
    }
  }

  /** Resolves once the connections of the user, or of all users, have their new rights or have ended. */
  async reauthenticate(user: string | undefined): Promise<void> {
    checkOption('user', user, typeof user === 'string', 'a string')
    this.#store.pump(({ bindings }) => bindings.reauthenticate(user))
    this.#rounds++
    // A later call may ask again in the place of these questions.
    for (let round = 0; round !== this.#rounds; ) {
      round = this.#rounds
      await Promise.all(this.#logins)
    }
  }

  async #answer(question: Question): Promise<void> {
    // A hook may call the store, so it runs apart from the round that has brought the question.
    await (++this.#calls % CALLS_PER_TURN === 0 ? new Promise((resolve) => setTimeout(resolve)) : undefined)
    if (!this.#store.accepting) return
    const { connection, id, token } = question
    const answer = await (token === undefined
      ? this.#inTime('validate', this.#validate(question))
      : this.#inTime('authenticate', this.#authenticate(token)))
    if (!this.#store.accepting) return
    if (token !== undefined) this.#host.onLogin?.(connection)
    this.#store.pump(({ bindings }) => bindings.answer_question(connection, id, answer))
  }

  #inTime(hook: string, answer: Promise<Answer>): Promise<Answer> {
    const { hookTimeout } = this.#settings
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        this.#host.report(`minium: ${hook} did not answer within ${hookTimeout} ms`)
        settle('timedOut')
      }, hookTimeout)
      const settle = (result: Answer): void => {
        clearTimeout(timer)
        this.#waits.delete(settle)
        resolve(result)
      }
      this.#waits.add(settle)
      answer.then(settle)
    })
  }

  async #authenticate(token: string): Promise<Answer> {
    const { authenticate, limits } = this.#settings
    // What it throws may quote the token, and so goes nowhere.
    const login = await (async () => authenticate(token))().catch(() => undefined)
    try {
      if (login) return { login: readLogin(login, limits) }
    } catch (error) {
      this.#host.report(`minium: a login was refused for the answer of authenticate. ${messageOf(error)}`)
    }
    return { refused: '' }
  }

  async #validate({ user, commands }: Question): Promise<Answer> {
    const { validate } = this.#settings
    try {
      return (await validate?.({ user, commands })) === false ? { refused: NO_REASON } : 'passed'
    } catch (error) {
      return { refused: messageOf(error) }
    }
  }
}

/** Anything can be thrown. */
function messageOf(error: unknown): string {
  const message: unknown = typeof error === 'string' ? error : Object(error).message
  return typeof message === 'string' && message !== '' ? message : NO_REASON
}
