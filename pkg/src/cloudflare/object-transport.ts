import { ConnectionError, UnknownOutcomeError } from '../errors.js'
import { attempt } from '../net/dial.js'
import { DEFAULT_TIMEOUT_MS } from '../remote/options.js'
import { assertPaired, RemoteTransport } from '../remote/remote-transport.js'
import type { MessageHandler } from '../resp/reply-queue.js'
import { ReplyQueue } from '../resp/reply-queue.js'
import { ReplyReader } from '../resp/reply-reader.js'
import { ReplyStream } from '../resp/reply-stream.js'
import { RequestWriter } from '../resp/request-writer.js'
import { copyWords } from '../resp/words.js'
import type { Call } from '../session/call.js'
import { endsTransaction } from '../session/call.js'
import type { CallTransport } from '../session/transport.js'
import { mayBlock } from '../table/spec.js'
import { RpcWire, readAll } from './rpc-wire.js'
import type { ObjectMethods, ObjectStub } from './stub.js'

/** Only for the messages of errors. */
const OBJECT_URL = 'ws://object'
/** More than this goes over a lasting connection, in pieces. */
const MAX_BATCH = 4 * 1024 * 1024

function needsLastingConnection({ role, spec, words }: Call): boolean {
  const leavesNoState =
    role === 'read' || role === 'write' || role === 'multi' || role === 'exec' || role === 'discard'
  return !leavesNoState || mayBlock(spec, words)
}

/**
 * A Worker's connection to a Durable Object. Calls that are made together go as one RPC, with no handshake. At the
 * first that needs a connection that lasts, this one opens an RPC session, which ends with the request at the latest.
 */
export class ObjectTransport implements CallTransport {
  readonly #stub: () => ObjectMethods
  #current: ObjectMethods | undefined
  #batch: Call[] = []
  /** Takes all calls from the first that needs a connection that lasts. */
  #lasting: RemoteTransport | undefined
  readonly #underWay = new Set<Promise<void>>()
  /** By this the object keeps the batches in order. */
  #id: string | undefined
  #onEnded!: () => void
  readonly ended = new Promise<void>((resolve) => {
    this.#onEnded = resolve
  })

  /** A stub is of no use once it has failed, so `stub` is then called again. */
  constructor(stub: () => ObjectStub) {
    this.#stub = stub as () => ObjectMethods
  }

  send(call: Call): void {
    assertPaired(call)
    if (this.#lasting) this.#lasting.send(call)
    else {
      call.words = copyWords(call.words)
      if (this.#batch.push(call) === 1) queueMicrotask(() => this.#flush())
    }
  }

  #flush(): void {
    const batch = this.#batch
    const last = batch.at(-1)
    if (!last) return
    this.#batch = []
    const writer = new RequestWriter()
    for (const call of batch) if (writer.length <= MAX_BATCH) writer.command(call.name, call.words)
    const leavesMultiOpen = last.transaction !== undefined && !endsTransaction(last)
    if (leavesMultiOpen || writer.length > MAX_BATCH || batch.some(needsLastingConnection)) {
      this.#lasting = this.#newConnection()
      this.#lasting.ended.then(this.#onEnded)
      for (const call of batch) this.#lasting.send(call)
      return
    }
    const running: Promise<void> = this.#run(batch, writer.take().slice()).then(
      () => void this.#underWay.delete(running),
    )
    this.#underWay.add(running)
  }

  async #run(calls: Call[], commands: Uint8Array): Promise<void> {
    const queue = new ReplyQueue<Call>()
    for (const call of calls) queue.add(call)
    try {
      this.#current ??= this.#stub()
      this.#id ??= crypto.randomUUID()
      const replies = await this.#current.miniumRun(commands, this.#id)
      if (replies instanceof Uint8Array) queue.read(new ReplyReader(replies, 0, replies.length))
      else {
        const stream = new ReplyStream()
        await readAll(replies, (bytes) => queue.read(stream.take(bytes))).finally(() =>
          replies[Symbol.dispose](),
        )
      }
      if (!queue.isEmpty) throw new Error('it closed the connection')
    } catch (cause) {
      this.#current = undefined
      const message = `The Durable Object failed: ${(cause as Error).message}`
      const failed = new ConnectionError(message, { cause })
      const unknown = new UnknownOutcomeError(`${message}. The command may have run`, { cause })
      const mayHaveWritten = calls.some(({ role }) => role !== 'read')
      for (const call of queue.takeAll()) call.reject(mayHaveWritten ? unknown : failed)
    }
  }

  /** It dials at its first call, once the calls so far have been answered. */
  #newConnection(): RemoteTransport {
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
    const endpoint = { dial, timeout: DEFAULT_TIMEOUT_MS, closesWhenIdle: true, report() {} }
    const identity = Promise.all(this.#underWay).then(() => ({ login: undefined, select: undefined }))
    return new RemoteTransport(endpoint, identity)
  }

  duplicate(): CallTransport {
    this.#flush()
    return this.#lasting?.duplicate() ?? new ObjectTransport(this.#stub)
  }

  companion(onMessage?: MessageHandler, onEnd?: () => void): CallTransport {
    this.#flush()
    return (this.#lasting ?? this.#newConnection()).companion(onMessage, onEnd)
  }

  async close(closeDependents: () => Promise<unknown>): Promise<void> {
    this.#flush()
    await Promise.all([...this.#underWay, this.#lasting?.close(closeDependents) ?? closeDependents()])
  }
}
