// Cloudflare bills each row that is read, written or deleted, whatever its size, and a wake reads all of them. So
// rows are made large. A commit extends the stream's last row, until rewriting that would be slow, and then starts
// another. Once the short rows at the end add up to a full one, they are joined.
import type { DurableObjectStorage, SqlStorage } from '@cloudflare/workers-types/index'
import { concatenate } from '../bytes.js'
import { NoRoom, type Storage, type WriteStep } from '../engine/storage.js'

/** A row's key is its stream's number times this, plus its offset. With no index, a commit is billed as one row. */
const STREAM_SPAN = 2 ** 36
/** A read takes the rows that start within so many bytes. */
const READ_AHEAD = 256 * 1024
/** A row is extended up to this size. */
const SHORT_ROW = 8 * 1024
/** A row of at least this size is never written again. */
const FULL_ROW = 128 * 1024
/** A stream ends in 32 short rows at the most. Far more than that were written with a row for each commit. */
const MAX_SHORT_ROWS = 256

const COLUMNS = '(place INTEGER PRIMARY KEY, bytes BLOB NOT NULL)'
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS minium_streams (number INTEGER PRIMARY KEY, name TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS minium_pieces ${COLUMNS}`

interface Row {
  place: number
  bytes: Uint8Array
}

const join = (rows: Row[]): Uint8Array =>
  rows.length === 1 ? (rows[0] as Row).bytes : concatenate(rows.map(({ bytes }) => bytes))

/** Streams as rows of a Durable Object's SQLite. Its output gate holds every reply until they are durable. */
export class SqlStreams implements Storage {
  readonly #storage: DurableObjectStorage
  readonly #sql: SqlStorage
  #numbers: Map<string, number>
  /** By stream number: the short rows at its end, if they have been needed. */
  readonly #tails = new Map<number, Row[]>()
  #shortRowsRead = 0

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage
    this.#sql = storage.sql
    this.#sql.exec(SCHEMA)
    this.#numbers = this.#readNumbers()
  }

  #readNumbers(): Map<string, number> {
    return new Map(this.#sql.exec('SELECT name, number FROM minium_streams').raw<[string, number]>())
  }

  /** The rows that start at `from` or later, and before `to`. */
  *#rows(from: number, to: number): Generator<Row> {
    const query = 'SELECT place, bytes FROM minium_pieces WHERE place >= ? AND place < ? ORDER BY place'
    for (const [place, bytes] of this.#sql.exec(query, from, to).raw<[number, ArrayBuffer]>())
      yield { place, bytes: new Uint8Array(bytes) }
  }

  async list(): Promise<[string, number][]> {
    const query =
      'SELECT place + length(bytes) FROM minium_pieces WHERE place BETWEEN ? AND ? ORDER BY place DESC LIMIT 1'
    return [...this.#numbers].map(([name, number]) => {
      const start = number * STREAM_SPAN
      const [[end] = [start]] = [...this.#sql.exec(query, start, start + STREAM_SPAN - 1).raw<[number]>()]
      return [name, end - start]
    })
  }

  async read(name: string, offset: number): Promise<Uint8Array> {
    const number = this.#numbers.get(name)
    if (number === undefined) return new Uint8Array()
    const rows: Row[] = []
    let next = number * STREAM_SPAN + offset
    for (const row of [...this.#rows(next, next + READ_AHEAD)]) {
      if (row.place !== next) break
      rows.push(row)
      next += row.bytes.length
      if (row.bytes.length < FULL_ROW) this.#shortRowsRead++
    }
    return join(rows)
  }

  async write(steps: WriteStep[]): Promise<void> {
    const changes = steps.filter(({ op }) => op !== 'flush')
    const [only] = changes
    try {
      // A plain commit is one statement, which is atomic as it is.
      if (changes.length === 1 && only?.op === 'append' && only.offset > 0) this.#apply(only)
      else if (changes.length > 0) {
        this.#storage.transactionSync(() => {
          for (const step of changes) this.#apply(step)
        })
      }
    } catch (error) {
      this.#tails.clear()
      this.#numbers = this.#readNumbers()
      throw /SQLITE_FULL/.test(String(error)) ? new NoRoom(false) : error
    }
  }

  #apply(step: WriteStep): void {
    const number = this.#numberOf(step.name)
    if (step.op === 'append' || step.op === 'replace') {
      const offset = step.op === 'append' ? step.offset : 0
      if (offset === 0) this.#cut(number, 0)
      if (step.bytes.length > 0)
        this.#append(number, { place: number * STREAM_SPAN + offset, bytes: step.bytes })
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

  #append(number: number, added: Row): void {
    const tail = this.#tails.get(number) ?? [
      ...this.#rows(Math.max(number * STREAM_SPAN, added.place - FULL_ROW + 1), added.place),
    ]
    const end = added.place + added.bytes.length
    const isFull = end - (tail[0] ?? added).place >= FULL_ROW
    const extendsLast = end - (tail.at(-1) ?? added).place <= SHORT_ROW
    const replaced = isFull ? tail.length : Number(extendsLast)
    const joined = [...tail.splice(tail.length - replaced), added]
    const row = { place: (joined[0] as Row).place, bytes: join(joined) }
    const insert = () =>
      this.#sql.exec('INSERT OR REPLACE INTO minium_pieces VALUES (?, ?)', row.place, row.bytes)
    if (replaced <= 1) insert()
    else {
      this.#storage.transactionSync(() => {
        this.#delete(row.place, end)
        insert()
      })
    }
    this.#tails.set(number, isFull ? [] : [...tail, row])
  }

  #delete(from: number, to: number): void {
    this.#sql.exec('DELETE FROM minium_pieces WHERE place >= ? AND place < ?', from, to)
  }

  #cut(number: number, length: number): void {
    const start = number * STREAM_SPAN
    this.#tails.delete(number)
    this.#delete(start + length, start + STREAM_SPAN)
    if (length === 0) return
    this.#sql.exec(
      `UPDATE minium_pieces SET bytes = substr(bytes, 1, ?1 - place)
        WHERE place = (SELECT max(place) FROM minium_pieces WHERE place < ?1) AND place + length(bytes) > ?1`,
      start + length,
    )
  }

  /**
   * Follows loading, and joins the rows if that has read too many. They go into a new table, because dropping the
   * old one is not billed as a write for each of its rows.
   */
  defragment(): void {
    if (this.#shortRowsRead <= MAX_SHORT_ROWS) return
    this.#tails.clear()
    const rewrite = (): void => {
      this.#sql.exec(`CREATE TABLE minium_joined ${COLUMNS}`)
      for (const rows of inFullRows(this.#rows(0, Number.MAX_SAFE_INTEGER)))
        this.#sql.exec('INSERT INTO minium_joined VALUES (?, ?)', (rows[0] as Row).place, join(rows))
      this.#sql.exec('DROP TABLE minium_pieces; ALTER TABLE minium_joined RENAME TO minium_pieces')
    }
    try {
      this.#storage.transactionSync(rewrite)
    } catch {
      // Storage has no room for the copy. The rows are as they were, and the next wake tries again.
    }
  }

  async close(): Promise<void> {}
}

/** Groups the rows that follow each other without a gap, into as many as make a full one. */
function* inFullRows(rows: Iterable<Row>): Generator<Row[]> {
  let group: Row[] = []
  let end = 0
  for (const row of rows) {
    const [first] = group
    if (first && (row.place !== end || end - first.place >= FULL_ROW)) {
      yield group
      group = []
    }
    group.push(row)
    end = row.place + row.bytes.length
  }
  if (group.length > 0) yield group
}
