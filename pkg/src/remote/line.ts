import type { MessageHandler } from '../client/connection.js'
import { confirmsSubscription } from '../engine/reply-queue.js'
import { ReplyError } from '../errors.js'
import type { Wire } from '../net/wire.js'
import type { ReplyReader } from '../resp/reply-reader.js'
import { PUSH } from '../resp/reply-reader.js'
import { ReplyStream } from '../resp/reply-stream.js'
import { RequestWriter } from '../resp/request-writer.js'
import type { Word } from '../resp/words.js'
import { keyword } from '../resp/words.js'
import { encoder } from '../text.js'
import type { Call } from './call.js'
import { newCall, wholeCommand } from './call.js'

/** A long pipeline goes out in pieces of this size, so that the server works while the rest is encoded. */
const FLUSH_AT = 16 * 1024
const HEARTBEAT_MS = 15_000
const SIMPLE = 0x2b
/** MONITOR's lines start with a time, which no reply of its connection does. */
const MONITORED = /^\d+\.\d+ \[/

export interface LineOwner {
  onMessage: MessageHandler | undefined
  /** Takes the push messages of a line that has not subscribed to any. */
  onProbe?: MessageHandler
  /** Comes before a call is settled, unless it is a plain read or write. */
  answered(call: Call, reply: unknown): void
  /** Comes before bytes are parsed. If it throws, the line is dropped. */
  received?(length: number): void
  mayPing(): boolean
  /** Whether to drop a line that has been idle for a heartbeat. */
  mayClose?(): boolean
  lost(unanswered: Call[], cause: Error): void
}

/** One wire to a server. Calls that are made together go out together, and replies are matched to them in order. */
export class Line {
  readonly #wire: Wire
  readonly #owner: LineOwner
  readonly #requests = new RequestWriter()
  readonly #replies = new ReplyStream()
  #first: Call | undefined
  #last: Call | undefined
  #isFlushDue = false
  #isLost = false
  readonly #heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS)
  #pulse: 'heard' | 'silent' | 'pinged' = 'heard'

  constructor(wire: Wire, owner: LineOwner) {
    this.#wire = wire
    this.#owner = owner
    const lose = (cause?: Error): void => this.drop(cause ?? new Error('the connection was closed'))
    wire.listen({ data: (bytes) => this.#receive(bytes), drain() {}, end: lose, close: lose })
  }

  write(call: Call): void {
    if (call.role !== 'marker') this.#requests.command(call.name, call.words)
    else if (!this.#first) {
      call.resolve(undefined)
      return
    }
    if (this.#last) this.#last.next = call
    else this.#first = call
    this.#last = call
    if (this.#requests.length >= FLUSH_AT) this.#wire.write(this.#requests.take())
    else if (!this.#isFlushDue) {
      this.#isFlushDue = true
      Promise.resolve().then(this.#flush)
    }
  }

  readonly #flush = (): void => {
    this.#isFlushDue = false
    if (this.#requests.length > 0) this.#wire.write(this.#requests.take())
  }

  /** The server sends the replies that it has, forgets a blocked command, and closes. */
  end(): void {
    this.#flush()
    this.#wire.end()
  }

  drop(cause: Error): void {
    if (this.#isLost) return
    this.#isLost = true
    clearInterval(this.#heartbeat)
    this.#wire.destroy()
    const unanswered: Call[] = []
    while (this.#first) unanswered.push(this.#shift())
    this.#owner.lost(unanswered, cause)
  }

  #shift(): Call {
    const call = this.#first as Call
    this.#first = call.next
    call.next = undefined
    if (!this.#first) this.#last = undefined
    return call
  }

  #receive(bytes: Uint8Array): void {
    this.#pulse = 'heard'
    try {
      this.#owner.received?.(bytes.length)
      const reader = this.#replies.take(bytes)
      while (!reader.done && !this.#isLost) this.#read(reader)
    } catch (error) {
      this.drop(error as Error)
    }
  }

  #read(reader: ReplyReader): void {
    const { type } = reader
    const { onMessage } = this.#owner
    if (type === PUSH) {
      const message = reader.read(true)
      const kind = confirmsSubscription(message) && keyword((message as Word[])[0])
      // A cluster's node sends `sunsubscribe` unasked when a channel's slot leaves it.
      if (kind && this.#first && kind === keyword(wholeCommand(this.#first)[0])) this.#settle(message)
      else (onMessage ?? this.#owner.onProbe)?.(message)
    } else if (onMessage && type === SIMPLE) {
      const text = reader.read(false) as string
      if (MONITORED.test(text)) onMessage(encoder.encode(text))
      else this.#settle(text)
    } else this.#settle(reader.read(this.#first?.binary === true))
  }

  #settle(reply: unknown): void {
    if (!this.#first) throw reply instanceof ReplyError ? reply : new Error('a reply came unasked')
    const call = this.#shift()
    if (call.isQueued || (call.role !== 'read' && call.role !== 'write')) this.#owner.answered(call, reply)
    if (reply instanceof ReplyError) call.reject(reply)
    else call.resolve(reply)
    while (this.#first?.role === 'marker') this.#shift().resolve(undefined)
  }

  /** A network that has gone closes nothing, so a line that only listens would wait for ever. */
  #beat(): void {
    if (this.#pulse === 'heard') this.#pulse = 'silent'
    else if (this.#pulse === 'pinged') this.drop(new Error('the server has stopped answering'))
    else if (!this.#first && this.#owner.mayClose?.()) this.drop(new Error('it was idle'))
    else if (!this.#first && !this.#wire.isWatched && this.#owner.mayPing()) {
      this.#pulse = 'pinged'
      this.write(newCall('ping', [], false, 'read'))
    }
  }
}
