import type { MessageHandler } from '../client/connection.js'
import {
  ReplyError,
  StorageError,
  StoreClosedError,
  StoreCrashedError,
  UnknownOutcomeError,
} from '../errors.js'
import { PUSH, ReplyReader } from '../resp/reply-reader.js'
import { decodeText } from '../text.js'

/** A call whose reply is yet to come. */
export interface Waiter {
  resolve(reply: unknown): void
  reject(error: unknown): void
  binary: boolean
  next: Waiter | undefined
}

/** How the leader of a shared store reports what is not Redis's to report: see src/tabs/leader/session.rs. */
const FAULTS = {
  STORAGE: StorageError,
  CRASH: StoreCrashedError,
  UNKNOWN: UnknownOutcomeError,
  CLOSED: StoreClosedError,
}
const FAULT = /^(?:EXECABORT [^:]*: )?MINIUM-(STORAGE|CRASH|UNKNOWN|CLOSED) (.*)/

/** Takes the place of a reply that comes later, and gives it a number. */
const PARKED = 0x26
/** Goes before such a reply, with its number. */
const SERVED = 0x40

function settle(waiter: Waiter | undefined, reply: unknown): void {
  if (reply instanceof ReplyError) {
    const [, kind, message] = FAULT.exec(reply.message) ?? []
    waiter?.reject(kind ? new FAULTS[kind as keyof typeof FAULTS](message) : reply)
  } else waiter?.resolve(reply)
}

/** Matches one connection's replies to its calls, in order, and picks out the messages between them. */
export class ReplyQueue {
  readonly #onMessage: MessageHandler | undefined
  #first: Waiter | undefined
  #last: Waiter | undefined
  #lastReply: Promise<unknown> | undefined
  #parked: Map<number, Waiter | undefined> | undefined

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
      const { type } = reader
      if (type === PARKED || type === SERVED) {
        this.#outOfTurn(type, reader)
        continue
      }
      const unasked = type === PUSH || !this.#first
      const reply = reader.read(unasked || this.#first?.binary === true)
      if (unasked && !confirmsSubscription(reply)) this.#onMessage?.(reply)
      else settle(this.#shift(), reply)
    }
  }

  #outOfTurn(type: number, reader: ReplyReader): void {
    const ticket = reader.readMark()
    this.#parked ??= new Map()
    if (type === PARKED) {
      this.#parked.set(ticket, this.#shift())
      return
    }
    const waiter = this.#parked.get(ticket)
    this.#parked.delete(ticket)
    settle(waiter, reader.read(waiter?.binary === true))
  }

  rejectAll(reason: Error): void {
    for (const waiter of this.#parked?.values() ?? []) waiter?.reject(reason)
    this.#parked = undefined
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
export function confirmsSubscription(message: unknown): boolean {
  const kind: unknown = Array.isArray(message) && message[0]
  return kind instanceof Uint8Array && decodeText(kind, 0, kind.length).endsWith('subscribe')
}
