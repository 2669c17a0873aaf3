import type { Stop } from '../api.js'
import type { Connection, MessageHandler } from '../client/connection.js'
import { BY_NAME } from '../client/connection.js'
import { ConnectionError, connectionClosed, ReplyError, UnknownOutcomeError } from '../errors.js'
import { attempt } from '../net/dial.js'
import { type Call, callOf, keepWords, lookUp, mayBlock, outcomeOf } from '../remote/call.js'
import { elsewhere, ON_A_SERVER } from '../remote/home.js'
import { DEFAULT_TIMEOUT_MS } from '../remote/options.js'
import { RemoteConnection } from '../remote/remote-connection.js'
import { ReplyReader } from '../resp/reply-reader.js'
import { ReplyStream } from '../resp/reply-stream.js'
import { RequestWriter } from '../resp/request-writer.js'
import type { Word } from '../resp/words.js'
import { RpcWire, readAll } from './rpc-wire.js'
import type { ObjectMethods, ObjectStub } from './stub.js'

/** Only for the messages of errors. */
const OBJECT_URL = 'ws://object'
/** More than this goes over a lasting connection, in pieces. */
const MAX_BATCH = 4 * 1024 * 1024

/**
 * A Worker's connection to a Durable Object. Calls that are made together go as one RPC, with no handshake. At the
 * first that needs a connection that lasts, this one opens an RPC session, which ends with the request at the latest.
 */
export class ObjectConnection implements Connection {
  readonly synchronous = false
  readonly home = ON_A_SERVER
  readonly #stub: () => ObjectMethods
  #current: ObjectMethods | undefined
  #batch: { command: number; call: Call }[] = []
  #needsSession = false
  #isQueueing = false
  #session: Connection | undefined
  readonly #underWay = new Set<Promise<void>>()
  readonly #dependents = new Set<Connection>()
  readonly #owner: ObjectConnection | undefined
  /** By this the object keeps the batches in order. */
  #id: string | undefined
  #isClosed = false

  /** A stub is of no use once it has failed, so `stub` is then called again. */
  constructor(stub: () => ObjectStub, owner?: ObjectConnection) {
    this.#stub = stub as () => ObjectMethods
    this.#owner = owner
    if (owner) owner.#dependents.add(this)
  }

  #assertOpen(): void {
    if (this.#isClosed) throw connectionClosed()
  }

  send(command: number, words: readonly Word[], binary: boolean): unknown {
    this.#assertOpen()
    if (this.#session) return this.#session.send(command, words, binary)
    const traits = lookUp(command, words)
    const call = callOf(traits, command === BY_NAME, words, binary)
    const { role } = call
    if (role === 'multi' || role === 'exec' || role === 'discard') this.#isQueueing = role === 'multi'
    else this.#needsSession ||= (role !== 'read' && role !== 'write') || mayBlock(traits, words)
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
    if (this.#needsSession || this.#isQueueing || writer.length > MAX_BATCH) {
      const session = this.#newSession()
      this.#session = session
      for (const { command, call } of batch)
        session.send(command, call.words, call.binary).then(call.resolve, call.reject)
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
    const settle = (reader: ReplyReader): void => {
      for (let call = calls[answered]; call && !reader.done; call = calls[++answered]) {
        const reply = reader.read(call.binary)
        if (reply instanceof ReplyError) call.reject(reply)
        else call.resolve(reply)
      }
    }
    try {
      this.#current ??= this.#stub()
      this.#id ??= crypto.randomUUID()
      const replies = await this.#current.miniumRun(commands, this.#id)
      if (replies instanceof Uint8Array) settle(new ReplyReader(replies, 0, replies.length))
      else {
        const stream = new ReplyStream()
        await readAll(replies, (bytes) => settle(stream.take(bytes))).finally(() => replies[Symbol.dispose]())
      }
      if (answered < calls.length) throw new Error('it closed the connection')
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
  #newSession(): RemoteConnection {
    const dial = (signal: AbortSignal) =>
      attempt(new URL(OBJECT_URL), signal, (opened, failed) => {
        let isAbandoned = false
        const open = async (): Promise<void> => {
          const remote = await this.#stub().miniumConnect()
          if (isAbandoned) remote[Symbol.dispose]()
          else opened(new RpcWire(remote))
        }
        open().catch(failed)
        return () => {
          isAbandoned = true
        }
      })
    const route = { dial, timeout: DEFAULT_TIMEOUT_MS, closesWhenIdle: true, report() {} }
    const identity = Promise.all(this.#underWay).then(() => ({ login: undefined, select: undefined }))
    const session = RemoteConnection.onDemand(route, identity)
    this.#dependents.add(session)
    return session
  }

  duplicate(): Connection {
    this.#assertOpen()
    this.#flush()
    return this.#session?.duplicate() ?? new ObjectConnection(this.#stub, this.#owner ?? this)
  }

  companion(onMessage?: MessageHandler, onEnd?: () => void): Connection {
    this.#assertOpen()
    this.#flush()
    return (this.#session ?? this.#newSession()).companion(onMessage, onEnd)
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
