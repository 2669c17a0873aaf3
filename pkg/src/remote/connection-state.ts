import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import type { Call } from '../session/call.js'
import { wholeCommand } from '../session/call.js'
import type { Setting } from '../table/spec.js'
import type { RespSocket } from './resp-socket.js'
import type { TokenLogin } from './token-login.js'

type Command = readonly Word[]

/** What a duplicate inherits. It is replaced, never changed. */
export interface Identity {
  /** These two are from the options of `connect`. */
  readonly token?: ((socket: RespSocket) => TokenLogin) | undefined
  readonly login: Command | undefined
  /** A later one. Both are needed where a relay or bridge takes the first. */
  readonly relogin?: Command | undefined
  readonly select: Command | undefined
}

/** What the server has confirmed about a connection, as the commands that bring a new one to the same state. */
export class ConnectionState {
  identity: Identity
  isMonitoring = false
  readonly #settings = new Map<string, Command>()
  readonly #subscriptions = new Map<string, Command>()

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
    if (reply instanceof ReplyError) return
    const { role, transaction } = call
    if (!transaction || role === 'reset') this.apply(call)
    else if (role === 'multi') transaction.queued = []
    else if (role !== 'exec') transaction.queued.push(call)
    else if (Array.isArray(reply)) {
      for (const [index, queued] of transaction.queued.entries())
        if (!(reply[index] instanceof ReplyError)) this.apply(queued)
    }
  }

  apply(call: Call): void {
    const command = wholeCommand(call)
    if (call.spec.sets) this.#set(call.spec.sets, command)
    else if (call.role === 'subscribe') this.#subscriptions.set(topicOf(command), command)
    else if (call.role === 'unsubscribe') this.#subscriptions.delete(topicOf(command))
    else if (call.role === 'reset') {
      this.identity = { ...this.identity, relogin: undefined, select: undefined }
      this.#settings.clear()
    }
  }

  #set(setting: Setting, command: Command): void {
    if (setting === 'database') this.identity = { ...this.identity, select: command }
    else if (setting === 'login') this.identity = { ...this.identity, relogin: command }
    else if (setting === 'monitor') this.isMonitoring = true
    else if (setting === 'protocol') this.#hello(command)
    // CLIENT SETINFO sets one of several attributes.
    else this.#settings.set(setting === 'info' ? `info ${keyword(command[2])}` : setting, command)
  }

  #hello(command: Command): void {
    if (command.length > 1) this.#settings.set('protocol', command.slice(0, 2))
    for (let at = 2; at < command.length; ) {
      const isLogin = keyword(command[at]) === 'auth'
      const option = command.slice(at, at + (isLogin ? 3 : 2))
      if (isLogin) this.#set('login', option)
      else this.#set('name', ['client', ...option])
      at += option.length
    }
  }
}

/** The client subscribes to one name at a time, and gives it as bytes. */
function topicOf([verb, name]: Command): string {
  return `${keyword(verb).replace('unsub', 'sub')} ${name}`
}
