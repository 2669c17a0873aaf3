import type { ImportOptions, ImportResult, ImportSource } from '../api.js'
import { rejectUnknownOptions } from '../checks.js'
import { afterEventLoop } from '../engine/alarm.js'
import { ReplyError } from '../errors.js'
import { encoder } from '../text.js'
import { kindOf } from './arguments.js'
import { BY_NAME, type Connection, type Word } from './connection.js'

/** Small enough to be read well within a frame. */
const PIECE = 64 * 1024
const JOINED_AT_ONCE = 1024 * 1024

/** Runs one of the MINIUM commands, and then lets the page or process breathe. */
async function step(connection: Connection, ...words: Word[]): Promise<unknown> {
  try {
    const reply = await connection.send(BY_NAME, ['MINIUM', ...words], true)
    await new Promise<void>(afterEventLoop)
    return reply
  } catch (error) {
    if (!(error instanceof ReplyError && /^ERR unknown command .MINIUM/.test(error.message))) throw error
    throw new ReplyError(
      'ERR only a Minium server can import or export: with Redis, use redis-cli --rdb or --pipe',
    )
  }
}

/** A transfer keeps its state on a connection of its own, so several can be under way. */
async function onCompanion<T>(owner: Connection, use: (connection: Connection) => Promise<T>): Promise<T> {
  const connection = owner.companion()
  try {
    return await use(connection)
  } finally {
    await connection.close()
  }
}

type ExportReply = [piece: Uint8Array<ArrayBuffer>, header: Uint8Array | null]

export function exportStore(owner: Connection): Promise<Uint8Array<ArrayBuffer>> {
  return onCompanion(owner, async (connection) => {
    const pieces: Uint8Array[] = []
    for (;;) {
      const [piece, header] = (await step(connection, 'EXPORT')) as ExportReply
      pieces.push(piece)
      if (header) {
        pieces.unshift(header)
        return joinInSlices(pieces)
      }
    }
  })
}

/** Empties `pieces` as it goes, so that the file is not in memory twice. */
async function joinInSlices(pieces: Uint8Array[]): Promise<Uint8Array<ArrayBuffer>> {
  const whole = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0))
  let [end, lastPause] = [whole.length, whole.length]
  for (let piece = pieces.pop(); piece; piece = pieces.pop()) {
    end -= piece.length
    whole.set(piece, end)
    if (lastPause - end < JOINED_AT_ONCE) continue
    lastPause = end
    await new Promise<void>(afterEventLoop)
  }
  return whole
}

export function exportStream(owner: Connection): ReadableStream<Uint8Array<ArrayBuffer>> {
  const connection = owner.companion()
  // Sent at once, so that the file has the data as of this call.
  let first: Promise<unknown> | undefined = step(connection, 'EXPORT', 'STREAM')
  first.catch(() => {})
  return new ReadableStream({
    async pull(controller) {
      try {
        for (;;) {
          const reply = first ?? step(connection, 'EXPORT', 'STREAM')
          first = undefined
          const [piece, header] = (await reply) as ExportReply
          if (piece.length > 0) controller.enqueue(piece)
          if (header) break
          if (piece.length > 0) return
        }
      } catch (error) {
        await connection.close()
        throw error
      }
      await connection.close()
      controller.close()
    },
    cancel: () => connection.close(),
  })
}

async function* piecesOf(source: unknown): AsyncGenerator<Uint8Array> {
  if (typeof source === 'string') {
    const room = new Uint8Array(PIECE)
    for (let at = 0; at < source.length; ) {
      // Room runs out before the slice does, so no pair of surrogates is cut in two.
      const { read, written } = encoder.encodeInto(source.slice(at, at + PIECE + 1), room)
      at += read
      yield room.slice(0, written)
    }
  } else if (kindOf(source) === 'ArrayBuffer') yield* piecesOf(new Uint8Array(source as ArrayBuffer))
  else if (ArrayBuffer.isView(source)) {
    const bytes = new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    for (let at = 0; at < bytes.length; at += PIECE) yield bytes.subarray(at, at + PIECE)
  } else if (/^(Blob|File)$/.test(kindOf(source))) {
    const blob = source as Blob
    for (let at = 0; at < blob.size; at += 16 * PIECE)
      yield* piecesOf(await blob.slice(at, at + 16 * PIECE).arrayBuffer())
  } else if (kindOf(source) === 'ReadableStream') {
    // Safari cannot iterate over a stream.
    const reader = (source as ReadableStream<unknown>).getReader()
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield* piecesOf(next.value)
    } finally {
      await reader.cancel().catch(() => {})
    }
  } else if (Symbol.asyncIterator in Object(source)) {
    for await (const chunk of source as AsyncIterable<unknown>) yield* piecesOf(chunk)
  } else throw new TypeError('import takes bytes, text, a Blob or a stream')
}

export function importInto(
  owner: Connection,
  source: ImportSource,
  options: ImportOptions = {},
): Promise<ImportResult> {
  return onCompanion(owner, async (connection) => {
    const { replace, onProgress, ...unknown } = options
    rejectUnknownOptions('import', unknown)
    let bytes = 0
    for await (const piece of piecesOf(source)) {
      await step(connection, 'IMPORT-FEED', piece)
      bytes += piece.length
      onProgress?.({ bytes, applied: 0 })
    }
    for (;;) {
      const reply = await step(connection, 'IMPORT-APPLY', ...(replace ? ['REPLACE'] : []))
      const [keys, commands, left] = reply as [number, number, number]
      onProgress?.({ bytes, applied: left === 0 ? 1 : (keys + commands) / (keys + commands + left) })
      if (left === 0) return { keys, commands }
    }
  })
}
