import type { Session } from '../session/session.js'
import { afterEventLoop } from '../sleep.js'
import { onCompanion, step } from './transfer.js'

const JOINED_AT_ONCE = 1024 * 1024

type ExportReply = [piece: Uint8Array<ArrayBuffer>, header: Uint8Array | null]

export function exportStore(owner: Session): Promise<Uint8Array<ArrayBuffer>> {
  return onCompanion(owner, async (session) => {
    const pieces: Uint8Array[] = []
    for (;;) {
      const [piece, header] = (await step(session, 'EXPORT')) as ExportReply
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

export function exportStream(owner: Session): ReadableStream<Uint8Array<ArrayBuffer>> {
  const session = owner.companion()
  // Sent at once, so that the file has the data as of this call.
  let first: Promise<unknown> | undefined = step(session, 'EXPORT', 'STREAM')
  first.catch(() => {})
  return new ReadableStream({
    async pull(controller) {
      try {
        for (;;) {
          const reply = first ?? step(session, 'EXPORT', 'STREAM')
          first = undefined
          const [piece, header] = (await reply) as ExportReply
          if (piece.length > 0) controller.enqueue(piece)
          if (header) break
          if (piece.length > 0) return
        }
      } catch (error) {
        await session.close()
        throw error
      }
      await session.close()
      controller.close()
    },
    cancel: () => session.close(),
  })
}
