import type { Stop } from '../api.js'
import { BY_NAME, type Connection, type MessageHandler, type Word } from '../client/connection.js'
import { ReplyReader } from '../engine/reply-reader.js'
import { ConnectionError, connectionClosed, ReplyError, UnknownOutcomeError } from '../errors.js'
import { RequestWriter } from '../net/request-writer.js'
import { type Call, callOf, keepWords, lookUp, mayBlock, outcomeOf } from '../remote/call.js'
import { elsewhere, ON_A_SERVER } from '../remote/home.js'
import { DEFAULT_TIMEOUT_MS } from '../remote/options.js'
import { RemoteConnection } from '../remote/remote-connection.js'
import { upgrade } from './dial.js'
import type { ObjectStub } from './stub.js'

interface Methods extends ObjectStub {
  miniumRun(commands: Uint8Array): Promise<Uint8Array>
  miniumTicket(): Promise<string>
}

export const TICKET_HEADER = 'minium-ticket'
const OBJECT_URL = 'ws://object'
/** More than this goes over a WebSocket, in pieces. */
const MAX_BATCH = 4 * 1024 * 1024

/**
 * A Worker's connection to a Durable Object. Calls that are made together go as one RPC, with no handshake. At the
 * first that needs a connection that lasts, this one becomes a WebSocket.
 */
export class ObjectConnection implements Connection {
  readonly synchronous = false
  readonly home = ON_A_SERVER
  readonly #stub: () => Methods
  #current: Methods | undefined
  #batch: { command: number; call: Call }[] = []
  #needsSocket = false
  #isQueueing = false
  #socket: Connection | undefined
  readonly #underWay = new Set<Promise<void>>()
  readonly #dependents = new Set<Connection>()
  readonly #owner: ObjectConnection | undefined
  #isClosed = false

  /** A stub is of no use once it has failed, so `stub` is then called again. */
  constructor(stub: () => ObjectStub, owner?: ObjectConnection) {
    this.#stub = stub as () => Methods
    this.#owner = owner
    if (owner) owner.#dependents.add(this)
  }

  #assertOpen(): void {
    if (this.#isClosed) throw connectionClosed()
  }

  send(command: number, words: readonly Word[], binary: boolean): unknown {
    this.#assertOpen()
    if (this.#socket) return this.#socket.send(command, words, binary)
    const traits = lookUp(command, words)
    const call = callOf(traits, command === BY_NAME, words, binary)
    const { role } = call
    if (role === 'multi' || role === 'exec' || role === 'discard') this.#isQueueing = role === 'multi'
    else this.#needsSocket ||= (role !== 'read' && role !== 'write') || mayBlock(traits, words)
    keepWords(call)
    if (this.#batch.push({ command, call }) === 1) queueMicrotask(() => this.#flush())
    return outcomeOf(call)
  }

  #flush(): void {
    const batch = this.#batch
    if (batch.length === 0) return
    this.#batch = []
    const writer = new RequestWriter()
    for (const { call } of batch) if (writer.length <= MAX_BATCH) writer.command(call.name, call.words)
    if (this.#needsSocket || this.#isQueueing || writer.length > MAX_BATCH) {
      const socket = this.#newSocket()
      this.#socket = socket
      for (const { command, call } of batch)
        socket.send(command, call.words, call.binary).then(call.resolve, call.reject)
      return
    }
    const running: Promise<void> = this.#run(
      batch.map(({ call }) => call),
      writer.take().slice(),
    ).then(() => void this.#underWay.delete(running))
    this.#underWay.add(running)
  }

  async #run(calls: Call[], commands: Uint8Array): Promise<void> {
    let answered = 0
    try {
      this.#current ??= this.#stub()
      const replies = await this.#current.miniumRun(commands)
      const reader = new ReplyReader(replies, 0, replies.length)
      for (const { binary, resolve, reject } of calls) {
        if (reader.done) throw new Error('it closed the connection')
        const reply = reader.read(binary)
        answered++
        if (reply instanceof ReplyError) reject(reply)
        else resolve(reply)
      }
    } catch (cause) {
      this.#current = undefined
      const message = `The Durable Object failed: ${(cause as Error).message}`
      const failed = new ConnectionError(message, { cause })
      const unknown = new UnknownOutcomeError(`${message}. The command may have run`, { cause })
      const mayHaveWritten = calls.some(({ role }) => role !== 'read')
      for (const call of calls.slice(answered)) call.reject(mayHaveWritten ? unknown : failed)
    }
  }

  /** It dials at its first call, once the calls so far have been answered. */
  #newSocket(): RemoteConnection {
    const dial = async (signal: AbortSignal) => {
      const stub = this.#stub()
      const headers = { [TICKET_HEADER]: await stub.miniumTicket() }
      return upgrade((url, init) => stub.fetch(url, init), new URL(OBJECT_URL), signal, headers)
    }
    const identity = Promise.all(this.#underWay).then(() => ({ login: undefined, select: undefined }))
    const socket = RemoteConnection.onDemand({ dial, timeout: DEFAULT_TIMEOUT_MS, report() {} }, identity)
    this.#dependents.add(socket)
    return socket
  }

  duplicate(): Connection {
    this.#assertOpen()
    this.#flush()
    return this.#socket?.duplicate() ?? new ObjectConnection(this.#stub, this.#owner ?? this)
  }

  companion(onMessage?: MessageHandler, onEnd?: () => void): Connection {
    this.#assertOpen()
    this.#flush()
    return (this.#socket ?? this.#newSocket()).companion(onMessage, onEnd)
  }

  expose(): Promise<Stop> {
    return elsewhere()
  }

  async close(): Promise<void> {
    this.#flush()
    this.#isClosed = true
    if (this.#owner) this.#owner.#dependents.delete(this)
    await Promise.all([...this.#underWay, ...[...this.#dependents].map((dependent) => dependent.close())])
  }
}
