// The objects of a Worker may share an isolate, and with it this module and 128 MB.

/** An object is not told when it hibernates. It does after 10 idle seconds, and its memory is then free. */
const LAPSE_MS = 15_000
/** How often an object reports while a connection keeps it in memory. */
export const RENEWAL_MS = LAPSE_MS / 3

/** By the object's id, and in order of time. It has only numbers, so it keeps no engine from being collected. */
const reports = new Map<string, { bytes: number; time: number }>()
let total = 0

function forget(id: string): void {
  total -= reports.get(id)?.bytes ?? 0
  reports.delete(id)
}

/** Takes what one object has now, and returns what all the others have. */
export function reportMemory(id: string, bytes: number): number {
  const now = Date.now()
  forget(id)
  for (const [other, { time }] of reports) {
    if (now - time < LAPSE_MS) break
    forget(other)
  }
  reports.set(id, { bytes, time: now })
  total += bytes
  return total - bytes
}
