import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import type { Call } from './call.js'
import { wholeCommand } from './call.js'

type Command = readonly Word[]

/** What a duplicate inherits. It is replaced, never changed. */
export interface Identity {
  /** From the options of `connect`. */
  readonly login: Command | undefined
  /** A later one. Both are needed where a relay or bridge takes the first. */
  readonly relogin?: Command | undefined
  readonly select: Command | undefined
}

/** What the server has confirmed about a connection, as the commands that bring a new one to the same state. */
export class Session {
  identity: Identity
  isMonitoring = false
  readonly #settings = new Map<string, Command>()
  readonly #subscriptions = new Map<string, Command>()
  /** The calls of the open transaction, which take effect only at EXEC. */
  #queued: Call[] = []

  /** Only in RESP3 can messages be told from replies. */
  constructor(identity: Identity, takesMessages: boolean) {
    this.identity = identity
    if (takesMessages) this.#hello(['HELLO', '3'])
  }

  get listens(): boolean {
    return this.isMonitoring || this.#subscriptions.size > 0
  }

  get tracks(): boolean {
    return keyword(this.#settings.get('tracking')?.[2]) === 'on'
  }

  setup(): Command[] {
    const { login, relogin, select } = this.identity
    return [login, relogin, select, ...this.#settings.values()].filter((command) => command !== undefined)
  }

  subscriptions(): Command[] {
    return [...this.#subscriptions.values()]
  }

  /** To be told of each call that is not a plain read or write, or that is queued. */
  answered(call: Call, reply: unknown): void {
    const isRefused = reply instanceof ReplyError
    if (call.role === 'exec' && Array.isArray(reply)) {
      for (const [index, queued] of this.#queued.entries())
        if (!(reply[index] instanceof ReplyError)) this.apply(queued)
    } else if (call.role === 'multi' && !isRefused) this.#queued = []
    else if (call.isQueued && call.role !== 'reset' && !isRefused) this.#queued.push(call)
    else if (!isRefused) this.apply(call)
  }

  apply(call: Call): void {
    const command = wholeCommand(call)
    if (call.role === 'setting') this.#set(command)
    else if (call.role === 'subscribe') this.#subscriptions.set(topicOf(command), command)
    else if (call.role === 'unsubscribe') this.#subscriptions.delete(topicOf(command))
    else if (call.role === 'reset') {
      this.identity = { login: this.identity.login, select: undefined }
      this.#settings.clear()
    }
  }

  #set(command: Command): void {
    const [name, first, second] = command.slice(0, 3).map(keyword)
    if (name === 'select') this.identity = { ...this.identity, select: command }
    else if (name === 'auth') this.identity = { ...this.identity, relogin: command }
    else if (name === 'monitor') this.isMonitoring = true
    else if (name === 'hello') this.#hello(command)
    else if (name !== 'client') this.#settings.set('readonly', command)
    else this.#settings.set(first === 'setinfo' ? `${first} ${second}` : `${first}`, command)
  }

  #hello(command: Command): void {
    if (command.length > 1) this.#settings.set('hello', command.slice(0, 2))
    for (let at = 2; at < command.length; ) {
      const isLogin = keyword(command[at]) === 'auth'
      const option = command.slice(at, at + (isLogin ? 3 : 2))
      this.#set(isLogin ? option : ['client', ...option])
      at += option.length
    }
  }
}

/** The client subscribes to one name at a time, and gives it as bytes. */
function topicOf([verb, name]: Command): string {
  return `${keyword(verb).replace('unsub', 'sub')} ${name}`
}
