// SUBSCRIBE and MONITOR in the console. The client has methods for them, so their replies are made here.
import { type Minium, ReplyError, type Stop } from 'minium'
import { isHeartbeat } from '../health.ts'
import { bytesOf, show, textOf } from '../words.ts'
import { formatReply } from './format.ts'
import { isMarked } from './table.ts'

export const isListening = (words: string[]): boolean =>
  isMarked(words, 'subscribe', 'unsubscribe', 'sets:monitor')

/** What one connection listens to. It all ends with the connection. */
export class Listening {
  readonly #db: Minium
  readonly #print: (message: string) => void
  /** By the command that started each, such as `psubscribe news.*`. */
  readonly #started = new Map<string, { name: Uint8Array; stop: Stop }>()

  constructor(db: Minium, print: (message: string) => void) {
    this.#db = db
    this.#print = print
  }

  get commands(): string[] {
    return [...this.#started.keys()]
  }

  run([first, ...names]: Uint8Array[]): Promise<string> {
    const name = textOf(first).toLowerCase()
    if (isMarked([name], 'sets:monitor')) return this.#monitor()
    const topic = name.replace(/(un)?subscribe$/, '')
    return isMarked([name], 'unsubscribe') ? this.#unsubscribe(topic, names) : this.#subscribe(topic, names)
  }

  async #monitor(): Promise<string> {
    if (!this.#started.has('monitor')) {
      const stop = await this.#db.monitor((line) => isHeartbeat(line) || this.#print(line))
      this.#started.set('monitor', { name: new Uint8Array(), stop })
    }
    return 'OK'
  }

  #subscriptions(topic: string): Uint8Array[] {
    return [...this.#started]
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
      this.#print(formatReply([bytesOf(`${topic}message`), ...parts.reverse()]))
    const confirmations = []
    for (const name of names) {
      const id = `${topic}subscribe ${show(name)}`
      const method = `${topic as '' | 'p' | 's'}subscribeBuffer` as const
      if (!this.#started.has(id))
        this.#started.set(id, { name, stop: await this.#db[method](name, onMessage) })
      confirmations.push(this.#confirmation('subscribe', topic, name))
    }
    return confirmations.join('\n')
  }

  async #unsubscribe(topic: string, names: Uint8Array[]): Promise<string> {
    const confirmations = []
    for (const name of names.length > 0 ? names : this.#subscriptions(topic)) {
      const id = `${topic}subscribe ${show(name)}`
      await this.#started.get(id)?.stop()
      this.#started.delete(id)
      confirmations.push(this.#confirmation('unsubscribe', topic, name))
    }
    return confirmations.join('\n') || this.#confirmation('unsubscribe', topic, null)
  }
}
