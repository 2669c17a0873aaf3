import {
  LoadError,
  ReplyError,
  StorageError,
  StoreClosedError,
  StoreCrashedError,
  UnknownOutcomeError,
} from '../errors.js'
import type { Waiter } from '../resp/reply-queue.js'
import { settle } from '../resp/reply-queue.js'

/** How the engine reports what is not Redis's to report: see src/tabs/leader/session.rs and src/parts.rs. */
const FAULTS = {
  STORAGE: StorageError,
  CRASH: StoreCrashedError,
  UNKNOWN: UnknownOutcomeError,
  CLOSED: StoreClosedError,
  LOAD: LoadError,
}
const FAULT = /^(?:EXECABORT [^:]*: )?MINIUM-(STORAGE|CRASH|UNKNOWN|CLOSED|LOAD) (.*)/

/** The error that an error reply stands for, if it is one of those. */
export function faultOf(reply: unknown): Error | undefined {
  const fault = reply instanceof ReplyError && FAULT.exec(reply.message)
  return fault ? new FAULTS[fault[1] as keyof typeof FAULTS](fault[2]) : undefined
}

/** Settles a call to an instance in this thread. */
export function settleOrFail(waiter: Waiter, reply: unknown): void {
  const fault = faultOf(reply)
  if (fault) waiter.reject(fault)
  else settle(waiter, reply)
}
