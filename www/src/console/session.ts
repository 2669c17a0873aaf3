// Runs the console's lines on a store, one after another, so that each reply is printed under its command.
import { isClosedError } from '../health.ts'
import { endScript } from '../scripts.ts'
import type { Store } from '../stores.ts'
import { preview, splitWords, textOf } from '../words.ts'
import { setDatabase, workspace } from '../workspace.ts'
import { Connection, type Kind } from './connection.ts'
import { help } from './help.ts'
import { isComment } from './lines.ts'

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
  /** The lines behind a command that is awaited. */
  waiting: string[]
}

export interface Screen {
  add(block: Block): void
  clear(): void
  onState(state: SessionState): void
  /** Gets the lines that were waiting, and will not run. */
  onReturned(lines: string[]): void
}

/** A database that is chosen in the header takes its turn too, so that earlier lines run where they were entered. */
type Step = { line: string; onEnd(): void } | { database: number }

interface Turn {
  line: string
  /** Both are set once the command has been sent. */
  name?: string
  kind?: Kind
  isSlow?: boolean
  /** Its script has been told to end. */
  isEnding?: boolean
}

/** A reply that takes longer is shown as awaited. */
const PATIENCE_MS = 200

const linesOf = (steps: Step[]): string[] => steps.flatMap((step) => ('line' in step ? [step.line] : []))

export class Session {
  readonly #store: Store
  readonly #screen: Screen
  readonly #unsubscribe: () => void
  /** It is made by the first line that needs it. */
  #connection: Connection | undefined
  readonly #steps: Step[] = []
  #turn: Turn | undefined
  /** Where the next line runs, unless a transaction is open. */
  #database = workspace.get().database
  /** The header's database, as last seen or set. */
  #shown = this.#database

  constructor(store: Store, screen: Screen) {
    this.#store = store
    this.#screen = screen
    this.#unsubscribe = workspace.subscribe(() => {
      const { store: current, database } = workspace.get()
      if (current !== store || database === this.#shown) return
      this.#shown = database
      this.#add({ database })
    })
    this.#report()
  }

  /** Whether there is anything to interrupt. */
  get isActive(): boolean {
    return this.#turn !== undefined || Boolean(this.#connection?.listening.commands.length)
  }

  /** Resolves once the line has run, or has been returned. */
  enter(line: string): Promise<void> {
    return new Promise((onEnd) => this.#add({ line, onEnd }))
  }

  interrupt(): void {
    const turn = this.#turn
    if (turn?.kind === 'script' && !turn.isEnding) this.#endScript(turn)
    else {
      // A blocked command ends only with its connection. It says itself whether it was served at the last moment.
      this.#leaveTurn()
      if (!turn?.kind) this.#note('Stopped.')
      this.#reconnect()
    }
    this.#report()
  }

  close(): void {
    this.#unsubscribe()
    this.#leaveTurn()
    const connection = this.#connection
    this.#connection = undefined
    connection?.db.close()
  }

  get #prompt(): string {
    const { transaction, database: own } = this.#connection ?? {}
    const database = transaction ? own : this.#database
    return `minium${database ? `[${database}]` : ''}${transaction ? '(TX)' : ''}>`
  }

  #note(text: string): void {
    this.#screen.add({ kind: 'note', text })
  }

  #report(): void {
    const { isSlow, isEnding, name = 'the store' } = this.#turn ?? {}
    const awaited = isEnding ? ['ending the script'] : isSlow ? [`waiting for ${name}`] : []
    this.#screen.onState({
      prompt: this.#prompt,
      activities: [...(this.#connection?.listening.commands ?? []), ...awaited],
      waiting: awaited.length > 0 ? linesOf(this.#steps) : [],
    })
  }

  #choose(database: number): void {
    this.#database = database
    // A later choice in the header has yet to take its turn, and stays.
    if (this.#steps.some((step) => 'database' in step)) return
    this.#shown = database
    setDatabase(database)
  }

  #add(step: Step): void {
    this.#steps.push(step)
    if (!this.#turn) this.#runSteps()
    else if (this.#turn.isSlow) this.#report()
  }

  async #runSteps(): Promise<void> {
    for (let step = this.#steps.shift(); step; step = this.#steps.shift()) {
      if ('database' in step) {
        this.#choose(step.database)
        continue
      }
      const turn: Turn = { line: step.line }
      this.#turn = turn
      await this.#run(turn)
      step.onEnd()
      if (this.#turn !== turn) return
      this.#turn = undefined
      if (turn.isSlow || turn.isEnding) this.#report()
    }
    this.#report()
  }

  #returnLines(unsent: string[] = []): void {
    const steps = this.#steps.splice(0)
    for (const step of steps) if ('line' in step) step.onEnd()
    this.#database = this.#shown
    const lines = [...unsent, ...linesOf(steps)].filter((line) => !isComment(line))
    if (lines.length > 0) this.#screen.onReturned(lines)
  }

  /** Stops waiting for the command that is under way. */
  #leaveTurn(): void {
    const turn = this.#turn
    this.#turn = undefined
    if (turn?.kind && turn.kind !== 'blocking')
      this.#note(`${turn.name} has been sent, and may still run. Its reply will appear here.`)
    this.#returnLines(turn && !turn.kind ? [turn.line] : [])
  }

  #endScript(turn: Turn): void {
    turn.isEnding = true
    this.#returnLines()
    const isAwaited = (): boolean => this.#turn === turn
    endScript(this.#store, { mayLeaveWrites: false, isAwaited }).catch(({ message }: Error) => {
      this.#note(message)
      turn.kind = 'plain'
      turn.isEnding = false
      this.#report()
    })
  }

  #connect(before?: Connection): Connection {
    const connection = new Connection(
      this.#store.db,
      (text) => this.#screen.add({ kind: 'message', text }),
      before,
    )
    // A command that is under way reports the loss after its own error.
    connection.db.onClose(() => this.#turn || this.#lose(connection))
    return connection
  }

  #reconnect(): void {
    const before = this.#connection
    this.#connection = undefined
    if (before?.transaction) this.#note('The transaction has ended.')
    try {
      this.#connection = this.#connect(before)
    } catch {
      // The store has closed, as the next line will say.
    }
    before?.db.close()
  }

  /** After SHUTDOWN or CLIENT KILL. The lines behind may rely on its login or its transaction, so they do not run. */
  #lose(connection: Connection): void {
    if (connection !== this.#connection) return
    this.#connection = undefined
    this.#note('The connection has closed, which ends any login, transaction or subscription.')
    this.#returnLines()
    this.#report()
  }

  async #run(turn: Turn): Promise<void> {
    const { line } = turn
    const screen = this.#screen
    if (/^ *clear *$/i.test(line)) return screen.clear()
    if (isComment(line)) return this.#note(line)
    screen.add({ kind: 'command', text: line, prompt: this.#prompt })
    const args = splitWords(line)
    if (!args) return screen.add({ kind: 'reply error', text: 'Invalid argument(s): check the quotes' })
    const timer = setTimeout(() => {
      turn.isSlow = true
      if (this.#turn === turn) this.#report()
    }, PATIENCE_MS)
    const outcome = await this.#answer(turn, args).catch((error: Error) => error)
    clearTimeout(timer)

    const hasClosed = outcome instanceof Error && isClosedError(outcome)
    if (this.#turn !== turn) {
      if (!turn.kind) return
      if (hasClosed && turn.kind === 'blocking') return this.#note('Stopped.')
      this.#note(`The reply to ${turn.name}:`)
    }
    screen.add(
      outcome instanceof Error
        ? { kind: 'reply error', text: `(error) ${outcome.message}` }
        : { kind: 'reply', text: outcome },
    )
    if (hasClosed && this.#turn === turn && this.#connection) this.#lose(this.#connection)
  }

  async #answer(turn: Turn, args: Uint8Array[]): Promise<string> {
    const words = args.map(textOf)
    const name = preview(args[0]).toUpperCase()
    if (name === 'HELP') return help(words.slice(1))
    if (name === 'QUIT' || name === 'EXIT') return 'This console stays open. Close the tab to leave.'

    this.#connection ??= this.#connect()
    const connection = this.#connection
    if (!connection.transaction && connection.database !== this.#database) {
      await connection.select(this.#database)
      if (this.#turn !== turn) return ''
    }
    const before = connection.database
    turn.name = name
    turn.kind = connection.kindOf(words)
    const reply = await connection.run(args)
    if (this.#turn === turn && connection.database !== before) this.#choose(connection.database)
    return reply
  }
}
