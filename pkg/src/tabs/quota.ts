// Chromium keeps small records in LevelDB, and counts them against the quota until LevelDB compacts its files, even
// once they are deleted. LevelDB compacts only as it is written to, which a full quota prevents, or where reads keep
// having to look in several files. So a write that meets the quota brings such reads about, and is tried again.
import type { IndexedDb } from '../engine/instance.js'
import type { WriteStep } from '../engine/storage.js'

/** LevelDB compacts a file after one such read for each 16 KB of it, and at least a hundred. */
const BYTES_PER_READ = 8 * 1024
const MIN_READS = 600
const MAX_READS = 4000
const COMPACTION_MS = 150
const MAX_ROUNDS = 6
/** A compaction runs in the background, and on a busy machine may take more than one round to show. */
const MAX_QUIET_ROUNDS = 2
/** A round itself changes the usage by less than this. */
const NOISE_BYTES = 16 * 1024

export const isQuotaError = (error: unknown): boolean => Object(error).name === 'QuotaExceededError'

function outcome<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })
}

/** Makes the browser give back the room of deleted records. */
export class Quota {
  readonly #name: string
  readonly #database: IndexedDb
  /** The greatest length that each stream has had, including those that are gone. */
  readonly #extents = new Map<string, number>()
  #mayHaveWaste = true

  constructor(name: string, database: IndexedDb) {
    this.#name = name
    this.#database = database
  }

  noteLength(name: string, length: number): void {
    this.#extents.set(name, Math.max(length, this.#extents.get(name) ?? 0))
  }

  async write(steps: WriteStep[]): Promise<void> {
    for (let round = 0, quietRounds = 0; ; round++) {
      try {
        await this.#database.write(steps)
        break
      } catch (error) {
        if (!isQuotaError(error) || !this.#mayHaveWaste) throw error
        // The first round may only move the records that say what is deleted.
        quietRounds = (await this.#compact()) || round === 0 ? 0 : quietRounds + 1
        this.#mayHaveWaste = quietRounds < MAX_QUIET_ROUNDS && round < MAX_ROUNDS
      }
    }
    for (const step of steps) {
      const isVoid = step.op === 'guard' || (step.op === 'remove' && !this.#extents.has(step.name))
      if (isVoid || step.name === 'reserve') continue
      this.#mayHaveWaste = true
      if (step.op === 'append') this.noteLength(step.name, step.offset + step.bytes.length)
    }
    // A removed stream's place matters only until LevelDB has compacted it, so the oldest are forgotten.
    for (const name of this.#extents.keys()) {
      if (this.#extents.size <= MAX_READS) break
      this.#extents.delete(name)
    }
  }

  /** Resolves to whether the usage has changed. */
  async #compact(): Promise<boolean> {
    const usage = async (): Promise<number> => (await navigator.storage?.estimate?.())?.usage ?? 0
    const before = await usage()
    // Deleting a database makes LevelDB write what it has in memory to a file.
    const scratch = `minium-scratch:${this.#name}`
    await outcome(indexedDB.open(scratch))
      .then((database) => database.close())
      .then(() => outcome(indexedDB.deleteDatabase(scratch)))
      // Other browsers have no room for it, and no need.
      .catch(() => {})
    const started = performance.now()
    await this.#database.look_up(this.#places())
    // The slower the reads were, the slower the compaction will be.
    await new Promise((resolve) => setTimeout(resolve, COMPACTION_MS + performance.now() - started))
    // The usage is measured again only after a write.
    await this.#database.write([{ op: 'remove', name: 'scratch' }]).catch(() => {})
    return Math.abs((await usage()) - before) > NOISE_BYTES
  }

  /** Places spread over all that the streams have covered. No record starts at them. */
  #places(): [string, number][] {
    const total = [...this.#extents.values()].reduce((sum, length) => sum + length, 0)
    const spacing = total / Math.min(MAX_READS, Math.max(MIN_READS, total / BYTES_PER_READ))
    const places: [string, number][] = []
    for (const [name, length] of this.#extents) {
      for (let offset = 0; offset < length; offset += spacing) places.push([name, Math.floor(offset) + 0.5])
    }
    return places
  }
}
