import { ReplyError } from '../errors.js'
import type { Wire } from '../net/wire.js'
import type { MessageHandler } from '../resp/reply-queue.js'
import { ReplyQueue, settle } from '../resp/reply-queue.js'
import { ReplyStream } from '../resp/reply-stream.js'
import { RequestWriter } from '../resp/request-writer.js'
import type { Call } from '../session/call.js'
import { newCall } from '../session/call.js'
import { BY_NAME } from '../table/spec.js'

/** A long pipeline goes out in pieces of this size, so that the server works while the rest is encoded. */
const FLUSH_AT = 16 * 1024
const HEARTBEAT_MS = 15_000

export interface SocketOwner {
  onMessage: MessageHandler | undefined
  /** Comes before a call is settled, unless it is a plain read or write. */
  answered(call: Call, reply: unknown): void
  /** Comes before bytes are parsed. If it throws, the socket is dropped. */
  received?(length: number): void
  mayPing(): boolean
  /** Whether to drop a socket that has been idle for a heartbeat. */
  mayClose?(): boolean
  lost(unanswered: Call[], cause: Error): void
}

function refuseStray(reply: unknown): never {
  throw reply instanceof ReplyError ? reply : new Error('a reply came unasked')
}

/** One wire to a server. Calls that are made together go out together, and replies are matched to them in order. */
export class RespSocket {
  readonly #wire: Wire
  readonly #owner: SocketOwner
  readonly #requests = new RequestWriter()
  readonly #replies = new ReplyStream()
  readonly #calls: ReplyQueue<Call>
  #isFlushDue = false
  #isLost = false
  readonly #heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS)
  #liveness: 'heard' | 'silent' | 'pinged' = 'heard'

  constructor(wire: Wire, owner: SocketOwner) {
    this.#wire = wire
    this.#owner = owner
    this.#calls = new ReplyQueue({ onReply: this.#onReply, onMessage: owner.onMessage, onStray: refuseStray })
    const lose = (cause?: Error): void => this.drop(cause ?? new Error('the connection was closed'))
    wire.listen({ data: (bytes) => this.#receive(bytes), drain() {}, end: lose, close: lose })
  }

  write(call: Call): void {
    if (!call.isBarrier) this.#requests.command(call.name, call.words)
    if (call.spec.sets === 'monitor') this.#calls.isMonitoring = true
    this.#calls.add(call)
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
    this.#owner.lost(this.#calls.takeAll(), cause)
  }

  #receive(bytes: Uint8Array): void {
    this.#liveness = 'heard'
    try {
      this.#owner.received?.(bytes.length)
      const reader = this.#replies.take(bytes)
      while (!reader.done && !this.#isLost) this.#calls.readNext(reader)
    } catch (error) {
      this.drop(error as Error)
    }
  }

  readonly #onReply = (call: Call, reply: unknown): void => {
    if (call.transaction || (call.role !== 'read' && call.role !== 'write')) this.#owner.answered(call, reply)
    settle(call, reply)
  }

  /** A network that has gone closes nothing, so a socket that only listens would wait for ever. */
  #beat(): void {
    if (this.#liveness === 'heard') this.#liveness = 'silent'
    else if (this.#liveness === 'pinged') this.drop(new Error('the server has stopped answering'))
    else if (this.#calls.isEmpty && this.#owner.mayClose?.()) this.drop(new Error('it was idle'))
    else if (this.#calls.isEmpty && !this.#wire.isWatched && this.#owner.mayPing()) {
      this.#liveness = 'pinged'
      this.write(newCall(BY_NAME, ['PING']))
    }
  }
}
