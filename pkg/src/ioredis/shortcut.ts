// Runs a plain call without ioredis's commands, queue and parser, which take most of its time.
//
// The engine gets the same bytes as it would from ioredis. If it does not answer at once with plain values, the call is
// made again through ioredis, and the socket leaves out that write. So ioredis still handles all that is unusual.
import { channel } from 'node:diagnostics_channel'
import type { LocalSocket } from '../mock/local-socket.js'
import { PUSH, ReplyReader } from '../resp/reply-reader.js'
import { RequestWriter } from '../resp/request-writer.js'
import { loadPart } from './peer.js'

/** What is used of ioredis's client. */
export interface Connection {
  status: string
  stream: LocalSocket
  options: Record<string, unknown>
  condition: { subscriber: unknown; protocol?: number }
  commandQueue: { length: number }
  sendCommand: unknown
}

export type Call = [name: string, words: string[]]

interface Transformers {
  argument: Record<string, ((args: unknown[]) => unknown[]) | undefined>
  reply: Record<string, ((reply: unknown, context: object) => unknown) | undefined>
}

const transformers = loadPart<{ _transformer: Transformers }>('Command')._transformer
const { sendCommand: found } = loadPart<{ prototype: { sendCommand: object } }>('Redis').prototype
/** A method has no prototype. A wrapper that instrumentation has already put in its place has one. */
const sendCommand = 'prototype' in found ? undefined : found

/** Node 20 cannot tell whether a tracing channel as a whole has subscribers. */
const TRACES = ['command', 'batch'].flatMap((kind) =>
  ['start', 'end', 'asyncStart', 'asyncEnd', 'error'].map((event) =>
    channel(`tracing:ioredis:${kind}:${event}`),
  ),
)

const writer = new RequestWriter()

/** Whether no option of the client changes its calls or their results. */
export const hasPlainOptions = ({ options }: Connection): boolean =>
  !options.keyPrefix &&
  !options.stringNumbers &&
  !options.enableAutoPipelining &&
  !options.showFriendlyErrorStack &&
  options.replyMapping !== 'resp3'

/** Whether no reply is due, and nobody watches the commands that ioredis sends. */
export const isIdle = (client: Connection): boolean =>
  client.status === 'ready' &&
  client.commandQueue.length === 0 &&
  !client.condition.subscriber &&
  client.sendCommand === sendCommand &&
  client.stream.isQuiet &&
  !isTraced()

function isTraced(): boolean {
  for (const { hasSubscribers } of TRACES) if (hasSubscribers) return true
  return false
}

/** Versions of ioredis differ on how they print the others. */
const isPlainNumber = (arg: unknown): boolean =>
  typeof arg === 'number' &&
  (arg === 0 || (Math.abs(arg) >= 1e-6 && Math.abs(arg) <= Number.MAX_SAFE_INTEGER))

function transformed(name: string, args: unknown[]): unknown[] | undefined {
  const transform = transformers.argument[name]
  if (!transform) return args
  // ioredis takes these out before its transformer runs.
  if (args.some((arg) => Array.isArray(arg) || typeof arg === 'function')) return undefined
  try {
    return transform([...args])
  } catch {
    // ioredis meets the error again, and reports it.
    return undefined
  }
}

/** The arguments as ioredis would send them, if they are only strings and numbers, or are made so by its transformers. */
export function wordsOf(name: string, args: unknown[]): string[] | undefined {
  const given = transformed(name, args)
  if (!given) return undefined
  const words = new Array<string>(given.length)
  for (let i = 0; i < given.length; i++) {
    const arg = given[i]
    if (typeof arg !== 'string' && !isPlainNumber(arg)) return undefined
    words[i] = `${arg}`
  }
  return words
}

const BIG_NUMBER = 0x28

/** Gives each of RESP3's big numbers as a bigint, since ioredis makes text of them. */
class Reader extends ReplyReader {
  override read(binary: boolean): unknown {
    return this.type === BIG_NUMBER ? BigInt(super.read(binary) as number) : super.read(binary)
  }
}

/** ioredis has errors of its own, and rounds huge integers. */
function isPlain(reply: unknown): boolean {
  if (typeof reply !== 'object') return typeof reply !== 'bigint'
  return reply === null || (Array.isArray(reply) && reply.every(isPlain))
}

/** Gives a reply for each call. If it gives nothing, the calls have still been sent: see `LocalSocket.repeat`. */
export function exchange({ stream }: Connection, calls: Call[]): unknown[] | undefined {
  // A batch that ran out of memory has left its start there.
  if (writer.length > 0) writer.take()
  for (const [name, words] of calls) writer.command(name, words)
  const bytes = stream.exchange(writer.take())
  if (!bytes) return undefined
  const reader = new Reader(bytes, 0, bytes.length)
  const replies: unknown[] = []
  while (!reader.done && reader.type !== PUSH) replies.push(reader.read(false))
  if (reader.done && replies.length === calls.length && isPlain(replies)) return replies
  stream.wire.write(bytes)
  return undefined
}

export function resultOf({ condition }: Connection, commandName: string, reply: unknown): unknown {
  const transform = transformers.reply[commandName]
  if (!transform) return reply
  return transform(reply, { commandName, protocol: condition.protocol ?? 2, replyMapping: 'legacy' })
}
