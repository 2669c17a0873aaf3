import { ReplyError } from '../errors.js'
import type { Word } from '../resp/words.js'
import { decodeText, encoder } from '../text.js'
import type { RestConnection } from './connection.js'
import { Refusal } from './request.js'

/** Proxies close a silent response, and only a write shows that the client has gone. */
const KEEP_ALIVE_MS = 15_000
const MAX_UNREAD = 64 * 1024

/** A line end inside a message must not end the event, or the rest could pose as another. */
function eventOf(message: unknown): Uint8Array {
  const parts = [message]
    .flat()
    .map((part) => (part instanceof Uint8Array ? decodeText(part, 0, part.length) : part))
  return encoder.encode(`data: ${parts.join(',').replace(/\r\n?|\n/g, '\ndata:')}\n\n`)
}

/** SUBSCRIBE, PSUBSCRIBE or MONITOR as server-sent events. The connection ends with the stream. */
export async function streamEvents(
  connection: RestConnection,
  verb: string,
  names: Word[],
): Promise<ReadableStream<Uint8Array>> {
  let events!: ReadableStreamDefaultController<Uint8Array>
  let isOver = false
  const stream = new ReadableStream<Uint8Array>(
    {
      start(controller) {
        events = controller
      },
      pull: () => connection.wire.resume(),
      cancel() {
        isOver = true
        connection.end()
      },
    },
    new ByteLengthQueuingStrategy({ highWaterMark: MAX_UNREAD }),
  )
  let isStreaming = false
  const emit = (bytes: Uint8Array): void => {
    if (isOver) return
    events.enqueue(bytes)
    // From here on the store's own limit on output applies.
    if (isStreaming && Number(events.desiredSize) <= 0) connection.wire.pause()
  }
  const keepAlive = setInterval(() => emit(encoder.encode(':\n\n')), KEEP_ALIVE_MS)
  connection.listen(
    (message) => emit(eventOf(message)),
    () => {
      clearInterval(keepAlive)
      if (!isOver) events.close()
      isOver = true
    },
  )

  const isMonitor = verb === 'monitor'
  if (isMonitor !== (names.length === 0))
    throw new Refusal(400, `ERR wrong number of arguments for '${verb}'`)
  await connection.ask(['HELLO', '3'])
  for (const words of isMonitor ? [[verb]] : names.map((name) => [verb, name])) {
    const reply = await connection.ask(words)
    if (reply instanceof ReplyError) throw new Refusal(400, reply.message)
    emit(eventOf(reply))
  }
  isStreaming = true
  return stream
}
