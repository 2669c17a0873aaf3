/// <reference lib="esnext.disposable" preserve="true" />
import type { Minium } from '../api.js'
import { checkCount, checkType, rejectUnknownOptions } from '../checks.js'
import { asyncDispose } from '../dispose.js'
import { MAX_TIMEOUT_MS } from '../sleep.js'
import { DEFAULT_LEASE_MS, Lease, LockLostError } from './lease.js'

export { LockLostError }

export interface LockOptions {
  /** How long a holder that has died keeps the lock, in milliseconds. The default is 10,000. */
  lease?: number | undefined
  /** Ends the wait, with the signal's reason. It has no effect on a lock that is held. */
  signal?: AbortSignal | undefined
}

export interface Lock extends AsyncDisposable {
  /** Greater than that of every earlier holder, so what the lock guards can refuse one that is late. */
  readonly token: number
  /** Aborts when the lock is released, or with a `LockLostError` when it is lost. */
  readonly signal: AbortSignal
  /** Tells whether the lock was still held. It never frees another holder's. */
  release(): Promise<boolean>
}

function leaseOn(db: Minium, name: string, options: Omit<LockOptions, 'signal'>): Lease {
  const { lease = DEFAULT_LEASE_MS, ...unknown } = options
  rejectUnknownOptions('A lock', unknown)
  checkType('name', name, 'string')
  checkCount('lease', lease, MAX_TIMEOUT_MS)
  // The braces put its keys in one slot of a cluster.
  return new Lease(db, { key: `lock:{${name}}`, hasTokens: true, ms: lease })
}

function lockOf(lease: Lease): Lock {
  const release = (): Promise<boolean> => lease.release()
  return { token: lease.token, signal: lease.signal, release, [asyncDispose]: release } as unknown as Lock
}

/** Waits for the lock, and renews it until it is released. */
export async function acquireLock(db: Minium, name: string, options: LockOptions = {}): Promise<Lock> {
  const { signal, ...terms } = options
  const lease = leaseOn(db, name, terms)
  await lease.take(signal)
  return lockOf(lease)
}

/** As `acquireLock`, but gives undefined if the lock is held. */
export async function tryLock(
  db: Minium,
  name: string,
  options: Omit<LockOptions, 'signal'> = {},
): Promise<Lock | undefined> {
  const lease = leaseOn(db, name, options)
  return (await lease.attempt()) === undefined ? lockOf(lease) : undefined
}

/** Holds the lock for as long as the work takes. Rejects with `LockLostError` if it was lost meanwhile. */
export async function withLock<T>(
  db: Minium,
  name: string,
  work: (lock: Lock) => T | Promise<T>,
  options?: LockOptions,
): Promise<T> {
  checkType('work', work, 'function')
  const lock = await acquireLock(db, name, options)
  try {
    const result = await work(lock)
    if (await lock.release()) return result
    throw new LockLostError(`The lock "${name}" was lost before the work had ended`)
  } finally {
    // The work's error matters more, and the lease will lapse.
    await lock.release().catch(() => {})
  }
}
