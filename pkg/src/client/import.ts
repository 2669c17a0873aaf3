import type { ImportOptions, ImportResult, ImportSource } from '../api.js'
import { kindOf, rejectUnknownOptions } from '../checks.js'
import type { Session } from '../session/session.js'
import { encoder } from '../text.js'
import { step } from './transfer.js'

/** Small enough to be read well within a frame. */
const PIECE = 64 * 1024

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

export async function importInto(
  session: Session,
  source: ImportSource,
  options: ImportOptions = {},
): Promise<ImportResult> {
  const { replace, onProgress, ...unknown } = options
  rejectUnknownOptions('import', unknown)
  let bytes = 0
  for await (const piece of piecesOf(source)) {
    await step(session, 'IMPORT-FEED', piece)
    bytes += piece.length
    onProgress?.({ bytes, applied: 0 })
  }
  for (;;) {
    const reply = await step(session, 'IMPORT-APPLY', ...(replace ? ['REPLACE'] : []))
    const [keys, commands, left] = reply as [number, number, number]
    onProgress?.({ bytes, applied: left === 0 ? 1 : (keys + commands) / (keys + commands + left) })
    if (left === 0) return { keys, commands }
  }
}
