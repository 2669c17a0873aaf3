import type { DurableObjectStorage, SqlStorage } from '@cloudflare/workers-types/index'
import { concatenate } from '../client/transfer.js'
import type { Storage, WriteStep } from '../engine/storage.js'

/** A piece's key is its stream's number times this, plus its offset. With no index, a commit is billed as one row. */
const STREAM_SPAN = 2 ** 36
/** A read takes the pieces that start within so many bytes. */
const READ_AHEAD = 256 * 1024

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS minium_streams (number INTEGER PRIMARY KEY, name TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS minium_pieces (place INTEGER PRIMARY KEY, bytes BLOB NOT NULL)`

/** Streams as rows of a Durable Object's SQLite. Its output gate holds every reply until they are durable. */
export class SqlStreams implements Storage {
  readonly #storage: DurableObjectStorage
  readonly #sql: SqlStorage
  readonly #numbers: Map<string, number>

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage
    this.#sql = storage.sql
    this.#sql.exec(SCHEMA)
    this.#numbers = new Map(this.#sql.exec('SELECT name, number FROM minium_streams').raw<[string, number]>())
  }

  async list(): Promise<[string, number][]> {
    const query =
      'SELECT place + length(bytes) FROM minium_pieces WHERE place BETWEEN ? AND ? ORDER BY place DESC LIMIT 1'
    return [...this.#numbers].map(([name, number]) => {
      const start = number * STREAM_SPAN
      const [[end] = [start]] = this.#sql.exec(query, start, start + STREAM_SPAN - 1).raw<[number]>()
      return [name, end - start]
    })
  }

  async read(name: string, offset: number): Promise<Uint8Array> {
    const number = this.#numbers.get(name)
    const pieces: Uint8Array[] = []
    if (number !== undefined) {
      const query = 'SELECT place, bytes FROM minium_pieces WHERE place >= ? AND place < ? ORDER BY place'
      let next = number * STREAM_SPAN + offset
      for (const [place, bytes] of [
        ...this.#sql.exec(query, next, next + READ_AHEAD).raw<[number, ArrayBuffer]>(),
      ]) {
        if (place !== next) break
        pieces.push(new Uint8Array(bytes))
        next += bytes.byteLength
      }
    }
    return pieces.length === 1 ? (pieces[0] as Uint8Array) : concatenate(pieces)
  }

  async write(steps: WriteStep[]): Promise<void> {
    const changes = steps.filter(({ op }) => op !== 'flush')
    const [only] = changes
    // A plain commit is one statement, which is atomic as it is.
    if (changes.length === 1 && only?.op === 'append' && only.offset > 0) this.#apply(only)
    else {
      this.#storage.transactionSync(() => {
        for (const step of changes) this.#apply(step)
      })
    }
  }

  #apply(step: WriteStep): void {
    const number = this.#numberOf(step.name)
    if (step.op === 'append' || step.op === 'replace') {
      const offset = step.op === 'append' ? step.offset : 0
      if (offset === 0) this.#cut(number, 0)
      if (step.bytes.length > 0)
        this.#sql.exec('INSERT INTO minium_pieces VALUES (?, ?)', number * STREAM_SPAN + offset, step.bytes)
    } else if (step.op === 'truncate') this.#cut(number, step.length)
    else if (step.op === 'remove') {
      this.#cut(number, 0)
      this.#sql.exec('DELETE FROM minium_streams WHERE number = ?', number)
      this.#numbers.delete(step.name)
    }
  }

  /** Makes the stream if need be. */
  #numberOf(name: string): number {
    let number = this.#numbers.get(name)
    if (number === undefined) {
      const taken = new Set(this.#numbers.values())
      for (number = 0; taken.has(number); ) number++
      this.#sql.exec('INSERT INTO minium_streams VALUES (?, ?)', number, name)
      this.#numbers.set(name, number)
    }
    return number
  }

  /** The engine cuts only between chunks, and a piece is whole chunks. */
  #cut(number: number, length: number): void {
    const start = number * STREAM_SPAN
    this.#sql.exec(
      'DELETE FROM minium_pieces WHERE place >= ? AND place < ?',
      start + length,
      start + STREAM_SPAN,
    )
  }

  async close(): Promise<void> {}
}
