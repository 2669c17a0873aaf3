// Runs the console's lines on a store.
import { type Minium, ReplyError } from 'minium'
import { formatReply } from './format.ts'
import { help } from './hints.ts'
import { splitWords, textOf } from './words.ts'

export interface Outcome {
  text: string
  isError: boolean
}

export class Session {
  readonly #db: Minium
  #database = '0'

  constructor(db: Minium) {
    this.#db = db
  }

  get prompt(): string {
    return this.#database === '0' ? 'minium>' : `minium[${this.#database}]>`
  }

  /** Throws if the store has failed, as opposed to refusing the command. */
  async run(line: string): Promise<Outcome> {
    const args = splitWords(line)
    if (!args) return { text: 'Invalid argument(s): check the quotes', isError: true }
    const words = args.map(textOf)
    const [name = '', ...rest] = words
    if (name.toUpperCase() === 'HELP') return { text: help(rest), isError: false }
    try {
      const reply = await this.#db.callBuffer(name, args.slice(1))
      if (/^(SELECT|RESET)$/i.test(name)) this.#database = rest[0] ?? '0'
      return { text: formatReply(words, reply), isError: false }
    } catch (error) {
      if (error instanceof ReplyError || error instanceof TypeError)
        return { text: `(error) ${error.message}`, isError: true }
      throw error
    }
  }
}
