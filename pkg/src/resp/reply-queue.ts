import { ReplyError } from '../errors.js'
import { decodeText } from '../text.js'
import type { ReplyReader } from './reply-reader.js'
import { PUSH, SIMPLE } from './reply-reader.js'
import { keyword } from './words.js'

/** Takes a message that no call asked for, with its strings as bytes. It must not call the store. */
export type MessageHandler = (message: unknown) => void

/** A call whose reply is yet to come. */
export interface Waiter {
  resolve(reply: unknown): void
  reject(error: unknown): void
  readonly binary: boolean
  /** Without it, any confirmation of a subscription is taken for this call's reply. */
  readonly spec?: { readonly name: string }
  /** It stands for no command, and is resolved once the calls before it are settled. */
  readonly isBarrier?: boolean
  next: this | undefined
}

export interface ReplyHandlers<W extends Waiter> {
  /** Takes the place of `settle`. */
  onReply?(waiter: W, reply: unknown): void
  /** Takes push messages and MONITOR's lines. */
  onMessage?: MessageHandler | undefined
  /** Takes a reply for which no call waits. */
  onStray?: MessageHandler | undefined
}

/** From the leader of a shared store: takes the place of a reply that comes later, and gives it a number. */
const PARKED = 0x26
/** Goes before such a reply, with its number. */
const SERVED = 0x40

/** MONITOR's lines start with a time, which no reply of its connection does. */
const MONITORED = /^\d+\.\d+ \[/

export function settle(waiter: Waiter, reply: unknown): void {
  if (reply instanceof ReplyError) waiter.reject(reply)
  else waiter.resolve(reply)
}

/** Matches one connection's replies to its calls, in order, and picks out the messages between them. */
export class ReplyQueue<W extends Waiter = Waiter> {
  /** Set it where MONITOR's lines may come while a call waits. */
  isMonitoring = false
  readonly #handlers: ReplyHandlers<W>
  #first: W | undefined
  #last: W | undefined
  readonly #parked = new Map<number, W | undefined>()

  constructor(handlers: ReplyHandlers<W> = {}) {
    this.#handlers = handlers
  }

  get isEmpty(): boolean {
    return this.#first === undefined
  }

  add(waiter: W): void {
    if (this.#last) this.#last.next = waiter
    else if (waiter.isBarrier) {
      waiter.resolve(undefined)
      return
    } else this.#first = waiter
    this.#last = waiter
  }

  /** Takes the next whole reply or message. */
  readNext(reader: ReplyReader): void {
    const { type } = reader
    const { onMessage, onStray } = this.#handlers
    const first = this.#first
    if (type === PARKED || type === SERVED) this.#readOutOfTurn(type, reader)
    else if (type === PUSH) {
      const message = reader.read(true)
      if (first && confirms(message, first)) this.#settleFirst(message)
      else onMessage?.(message)
    } else if (this.isMonitoring && type === SIMPLE) {
      const bytes = reader.read(true) as Uint8Array
      const text = decodeText(bytes, 0, bytes.length)
      if (MONITORED.test(text)) onMessage?.(bytes)
      else if (first) this.#settleFirst(first.binary ? bytes : text)
      else onStray?.(bytes)
    } else if (first) this.#settleFirst(reader.read(first.binary))
    else {
      const stray = reader.read(true)
      onStray?.(stray)
    }
  }

  /** Takes all that the reader has. */
  read(reader: ReplyReader): void {
    while (!reader.done) this.readNext(reader)
  }

  #readOutOfTurn(type: number, reader: ReplyReader): void {
    const ticket = reader.readMark()
    if (type === PARKED) {
      this.#parked.set(ticket, this.#shift())
      this.#resolveBarriers()
      return
    }
    const waiter = this.#parked.get(ticket)
    this.#parked.delete(ticket)
    const reply = reader.read(waiter?.binary === true)
    if (waiter) this.#settle(waiter, reply)
  }

  #settleFirst(reply: unknown): void {
    this.#settle(this.#shift() as W, reply)
    this.#resolveBarriers()
  }

  #settle(waiter: W, reply: unknown): void {
    ;(this.#handlers.onReply ?? settle)(waiter, reply)
  }

  #resolveBarriers(): void {
    while (this.#first?.isBarrier) this.#shift()?.resolve(undefined)
  }

  /** Removes the calls that have no reply yet, and gives them in order. */
  takeAll(): W[] {
    const waiters = [...this.#parked.values()].filter((waiter) => waiter !== undefined)
    this.#parked.clear()
    while (this.#first) waiters.push(this.#shift() as W)
    return waiters
  }

  #shift(): W | undefined {
    const waiter = this.#first
    if (!waiter) return undefined
    this.#first = waiter.next
    waiter.next = undefined
    if (!this.#first) this.#last = undefined
    return waiter
  }
}

/**
 * SUBSCRIBE and its kin answer with a message in place of a reply. A cluster's node also sends `sunsubscribe` unasked,
 * when a channel's slot leaves it.
 */
function confirms(message: unknown, { spec }: Waiter): boolean {
  const first: unknown = Array.isArray(message) && message[0]
  const kind = first instanceof Uint8Array ? keyword(first) : ''
  return kind.endsWith('subscribe') && kind === (spec?.name ?? kind)
}
