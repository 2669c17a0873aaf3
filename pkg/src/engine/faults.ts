import {
  ReplyError,
  StorageError,
  StoreClosedError,
  StoreCrashedError,
  UnknownOutcomeError,
} from '../errors.js'
import type { Waiter } from '../resp/reply-queue.js'
import { settle } from '../resp/reply-queue.js'

/** How the leader of a shared store reports what is not Redis's to report: see src/tabs/leader/session.rs. */
const FAULTS = {
  STORAGE: StorageError,
  CRASH: StoreCrashedError,
  UNKNOWN: UnknownOutcomeError,
  CLOSED: StoreClosedError,
}
const FAULT = /^(?:EXECABORT [^:]*: )?MINIUM-(STORAGE|CRASH|UNKNOWN|CLOSED) (.*)/

/** Settles a call to an instance in this thread. */
export function settleOrFail(waiter: Waiter, reply: unknown): void {
  const fault = reply instanceof ReplyError && FAULT.exec(reply.message)
  if (fault) waiter.reject(new FAULTS[fault[1] as keyof typeof FAULTS](fault[2]))
  else settle(waiter, reply)
}
