import type { Stop } from '../api.js'
import type { Word } from '../resp/words.js'
import type { Session } from '../session/session.js'
import type { Topic } from '../table/spec.js'
import { decodeText, encoder, mapKey } from '../text.js'

export type Listener = (...parts: Word[]) => void

interface Subscription {
  listener: Listener
  binary: boolean
}

const keyOf = (topic: string, name: Uint8Array): string => `${topic}:${mapKey(name)}`

const asText = (bytes: Uint8Array): string => decodeText(bytes, 0, bytes.length)

/** A client's subscriptions. They share a connection of their own, so they hold up none of its calls. */
export class Subscriptions {
  readonly #session: Session
  readonly #byKey = new Map<string, Set<Subscription>>()

  constructor(owner: Session) {
    this.#session = owner.companion((message) => this.#deliver(message as Uint8Array[]))
    // In RESP3 a message cannot be taken for a reply. If this fails, so does the first subscription.
    this.#session.ask(['HELLO', '3']).catch(() => {})
  }

  async add(topic: Topic, words: Word[], listener: Listener, binary: boolean): Promise<Stop> {
    const subscription = { listener, binary }
    const names = words.map((word) =>
      typeof word === 'string' ? encoder.encode(word) : Uint8Array.from(word),
    )
    const stop = async (): Promise<void> => {
      // A connection that has ended has no subscriptions left to stop.
      await Promise.allSettled(names.map((name) => this.#leave(topic, name, subscription)))
    }
    try {
      await Promise.all(names.map((name) => this.#join(topic, name, subscription)))
    } catch (error) {
      await stop()
      throw error
    }
    return stop
  }

  #join(topic: Topic, name: Uint8Array, subscription: Subscription): Promise<unknown> {
    const key = keyOf(topic, name)
    this.#byKey.set(key, (this.#byKey.get(key) ?? new Set()).add(subscription))
    return this.#session.ask([`${topic}subscribe`, name])
  }

  async #leave(topic: Topic, name: Uint8Array, subscription: Subscription): Promise<void> {
    const key = keyOf(topic, name)
    const subscriptions = this.#byKey.get(key)
    if (!subscriptions?.delete(subscription) || subscriptions.size > 0) return
    this.#byKey.delete(key)
    await this.#session.ask([`${topic}unsubscribe`, name])
  }

  /** A message is its kind, a pattern if one matched, its channel and its payload. */
  #deliver([kind, ...parts]: Uint8Array[]): void {
    const topic = asText(kind as Uint8Array).slice(0, -'message'.length)
    const subscriptions = this.#byKey.get(keyOf(topic, parts[0] as Uint8Array))
    parts.reverse()
    for (const subscription of subscriptions ?? []) {
      // A listener may call the store, or throw, so it runs apart from the delivery and from the others.
      queueMicrotask(() => {
        const { listener, binary } = subscription
        if (subscriptions?.has(subscription))
          listener(...parts.map((part) => (binary ? part.slice() : asText(part))))
      })
    }
  }
}

export async function monitor(owner: Session, listener: (line: string) => void): Promise<Stop> {
  let stopped = false
  const session = owner.companion((line) =>
    queueMicrotask(() => stopped || listener(asText(line as Uint8Array))),
  )
  const stop = (): Promise<void> => {
    stopped = true
    return session.close()
  }
  try {
    await session.ask(['MONITOR'])
  } catch (error) {
    await stop()
    throw error
  }
  return stop
}
