// The console's connection to a store, and what its commands have done to it.
import { type Minium, ReplyError } from 'minium'
import { textOf } from '../words.ts'
import { formatReply } from './format.ts'
import { isListening, Listening } from './listening.ts'
import { findCommand, isMarked } from './table.ts'

/** What it takes to stop a command. One that is `plain` cannot be stopped once it has been sent. */
export type Kind = 'blocking' | 'script' | 'plain'

function isScript(words: string[]): boolean {
  const { group, flags = [] } = findCommand(words) ?? {}
  return group === 'scripting' && flags.includes('movablekeys')
}

export class Connection {
  readonly db: Minium
  readonly listening: Listening
  database: number
  /** The commands since MULTI. */
  transaction: string[][] | undefined
  /** A command has set something that the store's first connection lacks, such as a login. */
  hasOwnSettings: boolean

  /** A successor has the login of the connection before it. */
  constructor(root: Minium, onMessage: (text: string) => void, before?: Connection) {
    // Only if need be, since a duplicate may have to wait for the very command that is being left behind.
    const original = before?.hasOwnSettings ? before : undefined
    this.db = (original?.db ?? root).duplicate()
    this.database = original?.database ?? 0
    this.hasOwnSettings = original !== undefined
    this.listening = new Listening(this.db, onMessage)
  }

  kindOf(words: string[]): Kind {
    if (this.transaction)
      return isMarked(words, 'exec') && this.transaction.some(isScript) ? 'script' : 'plain'
    if (isScript(words)) return 'script'
    return findCommand(words)?.flags.includes('blocking') && !isMarked(words, 'waits') ? 'blocking' : 'plain'
  }

  async select(database: number): Promise<void> {
    await this.db.select(database)
    this.database = database
  }

  /** Gives the reply as redis-cli prints it. */
  async run(args: Uint8Array[]): Promise<string> {
    const words = args.map(textOf)
    const queued = this.transaction
    if (isListening(words)) {
      if (queued) throw new ReplyError(`ERR this console cannot queue ${words[0].toUpperCase()}`)
      return this.listening.run(args)
    }
    if (isMarked(words, 'exec', 'discard', 'reset') && words.length === 1) this.transaction = undefined
    const reply = await this.db.callBuffer(words[0], args.slice(1))
    if (this.transaction) {
      this.transaction.push(words)
      return 'QUEUED'
    }
    if (isMarked(words, 'multi')) this.transaction = []
    const results = isMarked(words, 'exec') && Array.isArray(reply) ? reply : []
    const executed = (queued ?? [])
      .slice(0, results.length)
      .filter((_, at) => !(results[at] instanceof Error))
    for (const done of [words, ...executed]) this.#note(done)
    return formatReply(reply, words, queued)
  }

  #note(words: string[]): void {
    if (isMarked(words, 'sets:database', 'reset')) this.database = Number(words[1] ?? 0)
    else this.hasOwnSettings ||= findCommand(words)?.client.some((mark) => mark.startsWith('sets:')) ?? false
  }
}
