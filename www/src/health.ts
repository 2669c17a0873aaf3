// Finds out how a store is by asking it each second. No event tells of another client's script, or of a host that hangs.
import type { Minium, ReplicationStatus } from 'minium'
import type { Store } from './stores.ts'
import { sleep } from './ui/sleep.ts'

/** `slow`: it has yet to answer. `busy`: a script holds it up. `down`: it cannot be used for now. `closed`: it has ended. */
export type Health = 'up' | 'slow' | 'busy' | 'down' | 'closed'

export interface Condition {
  health: Health
  /** Why it is down or closed. */
  cause: Error | undefined
  /** If it is a replica. */
  replica: Pick<ReplicationStatus, 'primary' | 'link' | 'error'> | undefined
}

export const WELL: Condition = { health: 'up', cause: undefined, replica: undefined }

const HEARTBEAT_MS = 1000
const SLOW_MS = 2000
/** An answer may wait for a commit that a script holds up. A new connection is then told that the store is busy. */
const GIVE_UP_MS = 6000
/** It marks a heartbeat's commands. */
const NAME = 'minium-playground'

/** How many commands this tab's heartbeats have run. They are not the visitor's, so the statistics leave them out. */
export let heartbeatCommands = 0

/** For a line of MONITOR. */
export const isHeartbeat = (line: string): boolean =>
  new RegExp(`\\] "(ping|hello" "2" "setname)" "${NAME}"$`, 'i').test(line)

export const isBusyError = (error: Error): boolean => error.message.startsWith('BUSY ')

export const isClosedError = (error: Error): boolean => /^Store(Closed|Deleted)Error$/.test(error.name)

/** A user who may not ask is served all the same. */
function unlessForbidden(error: Error): undefined {
  if (!error.message.startsWith('NOPERM')) throw error
}

/** HELLO gives the role and needs no part of the engine. But a busy store answers it, so PING is needed too. */
async function examine(db: Minium): Promise<Condition> {
  const [hello] = await Promise.all([
    db.call('HELLO', 2, 'SETNAME', NAME),
    db.ping(NAME).catch(unlessForbidden),
  ])
  heartbeatCommands += 2
  const fields = hello as unknown[]
  if (fields[fields.indexOf('role') + 1] !== 'replica') return WELL
  const { primary, link, error } = (await db.replication().catch(unlessForbidden)) ?? {}
  heartbeatCommands++
  return { ...WELL, replica: primary ? { primary, link, error } : undefined }
}

export async function watchHealth(
  { db: root, link }: Store,
  signal: AbortSignal,
  onChange: (condition: Condition) => void,
): Promise<void> {
  let answer = WELL
  let reported: string | undefined
  const report = (next: Condition): void => {
    if (signal.aborted || answer.health === 'closed') return
    answer = next
    // A refusal, such as that of a changed password, says more than the loss that came before it.
    const loss = next.cause ? undefined : link?.get().loss
    const condition: Condition = loss ? { ...WELL, health: 'down', cause: new Error(loss) } : next
    const text = JSON.stringify([condition, condition.cause?.message])
    if (text !== reported) onChange(condition)
    reported = text
  }
  const stops = [
    root.onClose((cause) => report({ ...WELL, health: 'closed', cause })),
    link?.subscribe(() => report(answer)),
  ]

  let db: Minium | undefined
  while (!signal.aborted && answer.health !== 'closed') {
    const timer = setTimeout(() => answer.health === 'up' && report({ ...answer, health: 'slow' }), SLOW_MS)
    try {
      db ??= root.duplicate()
      const condition = await Promise.race([examine(db), sleep(GIVE_UP_MS)])
      if (condition) report(condition)
      else {
        db.close()
        db = undefined
      }
    } catch (failure) {
      const cause = failure as Error
      // CLIENT KILL may have ended this connection alone.
      if (isClosedError(cause)) db = undefined
      else report(isBusyError(cause) ? { ...WELL, health: 'busy' } : { ...WELL, health: 'down', cause })
    }
    clearTimeout(timer)
    await sleep(HEARTBEAT_MS)
  }
  for (const stop of stops) stop?.()
  db?.close()
}
