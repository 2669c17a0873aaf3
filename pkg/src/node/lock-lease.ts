// The lease of a directory's lock: an empty file whose owner keeps touching it. It is all that another machine
// can see of a lock. No clock of one machine is compared with another's.
import { open, stat, utimes, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { performance } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf } from './error-code.js'

export const RENEWAL_MS = 2000
/** A lease that nobody has touched for this long is free. */
const LEASE_MS = 15_000
const POLL_MS = 200
/** Longer than it takes a rival to remove a lease that it has just found lapsed. */
const GRACE_MS = 500

export class Lease {
  readonly #path: string
  /** By two clocks, because one stops while the machine sleeps and the other can be set back. */
  #renewed = { date: Date.now(), stopwatch: performance.now() }

  static async create(path: string): Promise<Lease> {
    const lease = new Lease(path)
    await writeFile(path, '', { flag: 'wx' })
    return lease
  }

  private constructor(path: string) {
    this.#path = path
  }

  get #age(): number {
    return Math.max(Date.now() - this.#renewed.date, performance.now() - this.#renewed.stopwatch)
  }

  /** Whether no rival can have found it lapsed, with time to spare for a write. */
  get isFresh(): boolean {
    return this.#age < LEASE_MS / 2
  }

  /** Rejects with ENOENT once a rival has removed it. */
  async renew(): Promise<void> {
    if (!this.isFresh) {
      await this.#touch()
      await sleep(GRACE_MS)
    }
    const now = { date: Date.now(), stopwatch: performance.now() }
    await this.#touch()
    this.#renewed = now
  }

  async #touch(): Promise<void> {
    const now = new Date()
    try {
      await utimes(this.#path, now, now)
    } catch (error) {
      // A full disk or an odd file system may refuse. That alone is no sign of a rival, and must not end the store.
      await (codeOf(error) === 'ENOENT' ? Promise.reject(error) : stat(this.#path))
    }
  }
}

/** The times that tell of a renewal. The file system's own clock sets `ctimeMs`. */
async function timesOf(path: string): Promise<{ ctimeMs: number; mtimeMs: number } | undefined> {
  // Opening a file makes NFS drop what it has cached of it.
  await open(path).then(
    (file) => file.close(),
    () => {},
  )
  return stat(path).catch((error: unknown) =>
    codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error),
  )
}

/** Watches a lease until it is renewed, which gives true, or has lapsed or gone. */
export async function isRenewed(path: string): Promise<boolean> {
  // Touching the directory reads the file system's clock, so that an old lease need not be watched at all.
  await utimes(dirname(path), new Date(), new Date()).catch(() => {})
  const now = (await timesOf(dirname(path)))?.ctimeMs ?? 0
  const first = await timesOf(path)
  if (!first) return false
  const deadline = performance.now() + LEASE_MS - Math.max(now - first.ctimeMs, 0)
  while (performance.now() < deadline) {
    await sleep(POLL_MS)
    const times = await timesOf(path)
    if (!times) return false
    if (times.ctimeMs !== first.ctimeMs || times.mtimeMs !== first.mtimeMs) return true
  }
  return false
}
