import type { MessageHandler } from '../client/connection.js'
import { ReplyError } from '../errors.js'
import { decodeText } from '../text.js'
import { ReplyReader } from './reply-reader.js'

/** A call whose reply is yet to come. */
export interface Waiter {
  resolve(reply: unknown): void
  reject(error: unknown): void
  binary: boolean
  next: Waiter | undefined
}

/** Matches one connection's replies to its calls, in order, and picks out the messages between them. */
export class ReplyQueue {
  readonly #onMessage: MessageHandler | undefined
  #first: Waiter | undefined
  #last: Waiter | undefined
  #lastReply: Promise<unknown> | undefined

  constructor(onMessage?: MessageHandler) {
    this.#onMessage = onMessage
  }

  expect(binary: boolean): Promise<unknown> {
    this.#lastReply = new Promise((resolve, reject) => this.add({ resolve, reject, binary, next: undefined }))
    return this.#lastReply
  }

  add(waiter: Waiter): void {
    if (this.#last) this.#last.next = waiter
    else this.#first = waiter
    this.#last = waiter
  }

  /** Resolves once every call so far has its outcome. */
  async drained(): Promise<void> {
    await Promise.allSettled([this.#lastReply])
  }

  /** Takes whole replies. */
  receive(bytes: Uint8Array, start: number, end: number): void {
    const reader = new ReplyReader(bytes, start, end)
    while (!reader.done) {
      const unasked = reader.atPush || !this.#first
      const reply = reader.read(unasked || this.#first?.binary === true)
      if (unasked && !confirmsSubscription(reply)) this.#onMessage?.(reply)
      else if (reply instanceof ReplyError) this.#shift()?.reject(reply)
      else this.#shift()?.resolve(reply)
    }
  }

  rejectAll(reason: Error): void {
    while (this.#first) this.#shift()?.reject(reason)
  }

  #shift(): Waiter | undefined {
    const waiter = this.#first
    this.#first = waiter?.next
    if (!this.#first) {
      this.#last = undefined
      this.#lastReply = undefined
    }
    return waiter
  }
}

/** SUBSCRIBE and its kin answer with a message in place of a reply. */
function confirmsSubscription(message: unknown): boolean {
  const kind: unknown = Array.isArray(message) && message[0]
  return kind instanceof Uint8Array && decodeText(kind, 0, kind.length).endsWith('subscribe')
}
