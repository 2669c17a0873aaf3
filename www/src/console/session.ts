// Runs the console's lines on a store.
import { type Minium, ReplyError, type Stop } from 'minium'
import { bytesOf, show, splitWords, textOf } from '../words.ts'
import { formatReply } from './format.ts'
import { help } from './hints.ts'
import { isMarked } from './table.ts'

export interface Block {
  kind: 'command' | 'reply' | 'reply error' | 'message' | 'note'
  text: string
  /** Of a command. */
  prompt?: string
}

export interface SessionState {
  prompt: string
  /** What Ctrl+C would end. */
  activities: string[]
}

export interface Screen {
  add(block: Block): void
  clear(): void
  onState(state: SessionState): void
  onDatabase(database: number): void
}

/** A reply that takes longer is shown as awaited. */
const PATIENCE_MS = 200

export class Session {
  readonly #root: Minium
  #db: Minium
  readonly #screen: Screen
  #database = 0
  #transaction: string[][] | undefined
  /** By the command that started each, such as `psubscribe news.*`. */
  readonly #listening = new Map<string, { name: Uint8Array; stop: Stop }>()
  #awaited: string | undefined
  /** Lines run one after another, so that each reply is printed under its command. */
  #queue = Promise.resolve()

  constructor(root: Minium, screen: Screen) {
    this.#root = root
    this.#db = root.duplicate()
    this.#screen = screen
    this.#report()
  }

  get #prompt(): string {
    return `minium${this.#database ? `[${this.#database}]` : ''}${this.#transaction ? '(TX)' : ''}>`
  }

  #report(): void {
    const activities = [...this.#listening.keys(), ...(this.#awaited ? [`waiting for ${this.#awaited}`] : [])]
    this.#screen.onState({ prompt: this.#prompt, activities })
  }

  /** Resolves once the line has run, or has been dropped by an interruption. */
  enter(line: string): Promise<void> {
    const db = this.#db
    this.#queue = this.#queue.then(() => (db === this.#db ? this.#run(line) : undefined))
    return this.#queue
  }

  /** A blocked command ends only with its connection. The next one has the same database and user. */
  interrupt(): void {
    this.#replaceConnection(this.#db, 'Stopped.')
  }

  /** As redis-cli does after SHUTDOWN or CLIENT KILL. */
  #reconnect(): void {
    try {
      this.#noteDatabase(['select', '0'])
      this.#replaceConnection(this.#root, 'Connected again.')
    } catch {
      this.#screen.add({ kind: 'note', text: 'The store has closed. Reload the page to open it again.' })
    }
  }

  #replaceConnection(original: Minium, note: string): void {
    const old = this.#db
    this.#db = original.duplicate()
    old.close()
    this.#queue = Promise.resolve()
    this.#listening.clear()
    this.#transaction = this.#awaited = undefined
    this.#screen.add({ kind: 'note', text: note })
    this.#report()
  }

  close(): void {
    this.#db.close()
  }

  async #run(line: string): Promise<void> {
    const [db, screen] = [this.#db, this.#screen]
    if (/^\s*clear\s*$/i.test(line)) return screen.clear()
    if (line.startsWith('#')) return screen.add({ kind: 'note', text: line })
    screen.add({ kind: 'command', text: line, prompt: this.#prompt })
    const args = splitWords(line)
    if (!args) return screen.add({ kind: 'reply error', text: 'Invalid argument(s): check the quotes' })
    const timer = setTimeout(() => {
      if (db === this.#db) this.#awaited = show(args[0]).toUpperCase()
      this.#report()
    }, PATIENCE_MS)
    let hasEnded = false
    const block = await this.#answer(args).then(
      (text): Block => ({ kind: 'reply', text }),
      (error: Error): Block => {
        hasEnded = /^Store(Closed|Deleted)Error$/.test(error.name)
        return { kind: 'reply error', text: `(error) ${error.message}` }
      },
    )
    clearTimeout(timer)
    // A pop that was served at the last moment must still be shown.
    if (db === this.#db || block.kind === 'reply') screen.add(block)
    if (db !== this.#db) return
    this.#awaited = undefined
    this.#report()
    if (hasEnded) this.#reconnect()
  }

  async #answer(args: Uint8Array[]): Promise<string> {
    const words = args.map(textOf)
    const name = words[0].toLowerCase()
    if (name === 'help') return help(words.slice(1))
    if (name === 'quit' || name === 'exit') return 'This console stays open. Close the tab to leave.'
    if (isMarked(words, 'subscribe', 'unsubscribe', 'sets:monitor')) {
      if (this.#transaction) throw new ReplyError(`ERR this console cannot queue ${name.toUpperCase()}`)
      if (isMarked(words, 'sets:monitor')) return this.#monitor()
      const topic = name.replace(/(un)?subscribe$/, '')
      const isLeaving = isMarked(words, 'unsubscribe')
      return isLeaving ? this.#unsubscribe(topic, args.slice(1)) : this.#subscribe(topic, args.slice(1))
    }

    const queued = this.#transaction
    if (isMarked(words, 'exec', 'discard', 'reset') && words.length === 1) this.#transaction = undefined
    const reply = await this.#db.callBuffer(words[0], args.slice(1))
    if (this.#transaction) {
      this.#transaction.push(words)
      return 'QUEUED'
    }
    if (name === 'multi') this.#transaction = []
    const results = name === 'exec' && Array.isArray(reply) ? reply : []
    for (const done of [
      words,
      ...(queued ?? []).slice(0, results.length).filter((_, at) => !(results[at] instanceof Error)),
    ])
      this.#noteDatabase(done)
    return formatReply(reply, words, queued)
  }

  #noteDatabase([name, number = '0']: string[]): void {
    if (!isMarked([name], 'sets:database', 'reset')) return
    this.#database = Number(number)
    this.#screen.onDatabase(this.#database)
  }

  async #monitor(): Promise<string> {
    if (!this.#listening.has('monitor')) {
      const stop = await this.#db.monitor((text) => this.#screen.add({ kind: 'message', text }))
      this.#listening.set('monitor', { name: new Uint8Array(), stop })
    }
    return 'OK'
  }

  #subscriptions(topic: string): Uint8Array[] {
    return [...this.#listening]
      .filter(([id]) => id.startsWith(`${topic}subscribe `))
      .map(([, { name }]) => name)
  }

  #confirmation(verb: string, topic: string, name: Uint8Array | null): string {
    const total = (topic === 's' ? ['s'] : ['', 'p']).flatMap((each) => this.#subscriptions(each)).length
    return formatReply([bytesOf(topic + verb), name, total])
  }

  async #subscribe(topic: string, names: Uint8Array[]): Promise<string> {
    if (names.length === 0)
      throw new ReplyError(`ERR wrong number of arguments for '${topic}subscribe' command`)
    const onMessage = (...parts: Uint8Array[]): void =>
      this.#screen.add({
        kind: 'message',
        text: formatReply([bytesOf(`${topic}message`), ...parts.reverse()]),
      })
    const confirmations = []
    for (const name of names) {
      const id = `${topic}subscribe ${show(name)}`
      const method = `${topic as '' | 'p' | 's'}subscribeBuffer` as const
      if (!this.#listening.has(id))
        this.#listening.set(id, { name, stop: await this.#db[method](name, onMessage) })
      confirmations.push(this.#confirmation('subscribe', topic, name))
    }
    return confirmations.join('\n')
  }

  async #unsubscribe(topic: string, names: Uint8Array[]): Promise<string> {
    const confirmations = []
    for (const name of names.length > 0 ? names : this.#subscriptions(topic)) {
      const id = `${topic}subscribe ${show(name)}`
      await this.#listening.get(id)?.stop()
      this.#listening.delete(id)
      confirmations.push(this.#confirmation('unsubscribe', topic, name))
    }
    return confirmations.join('\n') || this.#confirmation('unsubscribe', topic, null)
  }
}
