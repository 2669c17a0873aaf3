import type { Rejection } from '../api.js'
import { ReplyError, UnknownOutcomeError } from '../errors.js'
import type { Session } from '../session/session.js'
import { decodeText } from '../text.js'
import { Listeners } from './listeners.js'

type Stored = [id: number | Uint8Array, error: Uint8Array, commands: Uint8Array[][]]

const strictDecoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

const textOf = (bytes: Uint8Array): string => decodeText(bytes, 0, bytes.length)

const idOf = ([id]: Stored): string => (typeof id === 'number' ? `${id}` : textOf(id))

function wordOf(bytes: Uint8Array): string | Uint8Array {
  try {
    return strictDecoder.decode(bytes)
  } catch {
    return bytes
  }
}

function rejectionOf([, error, commands]: Stored): Rejection {
  const message = textOf(error)
  return {
    commands: commands.map((words) => words.map(wordOf)),
    error: message.startsWith('UNKNOWN') ? new UnknownOutcomeError(message) : new ReplyError(message),
  }
}

/**
 * Hands the stored rejections to listeners, and only then lets the engine forget them. A hidden page leaves them
 * stored, so that the tab which the user is looking at gets them too.
 */
export class Rejections {
  readonly listeners = new Listeners<Rejection>()
  readonly #session: Session
  /** The ids of those that the listeners have had, and that may still be stored. */
  readonly #told = new Set<string>()
  #running: Promise<void> | undefined
  #isDue = false

  constructor(session: Session) {
    this.#session = session
  }

  /** Resolves once what is under way has been handed over. */
  get settled(): Promise<void> | undefined {
    return this.#running
  }

  deliver(): void {
    if (this.listeners.isEmpty) return
    this.#isDue = true
    this.#running ??= this.#run()
  }

  async #run(): Promise<void> {
    // Not in the middle of the engine's turn.
    await undefined
    while (this.#isDue) {
      this.#isDue = false
      // After a failure they are still stored, and the next change of the status tries again.
      await this.#deliverAll().catch(() => {})
    }
    this.#running = undefined
  }

  async #deliverAll(): Promise<void> {
    let forgotten: string[] = []
    do {
      const page = (await this.#session.ask(['MINIUM', 'LINK', 'REJECTED', ...forgotten], true)) as Stored[]
      for (const id of forgotten) this.#told.delete(id)
      for (const stored of page) {
        if (this.listeners.isEmpty || this.#told.has(idOf(stored))) continue
        this.#told.add(idOf(stored))
        this.listeners.tell(rejectionOf(stored))
      }
      forgotten = globalThis.document?.hidden ? [] : page.map(idOf).filter((id) => this.#told.has(id))
    } while (forgotten.length > 0)
  }
}
