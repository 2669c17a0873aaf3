import { recall, remember } from '../ui/memory.ts'

/** An entry can have several lines. */
const SEPARATOR = '\0'
const MAX_LINES = 200
const MAX_SAVED_LENGTH = 2000
/** Wherever it stands, since a command's name can be quoted and its arguments can span lines. */
const HAS_PASSWORD = /(^|[\s"'])(auth2?|setuser|requirepass|masterauth|auth-pass|sentinel-pass)["']?\s+\S/i

/** The lines entered before, across reloads, and a position among them. */
export class History {
  #lines = recall('history').split(SEPARATOR).filter(Boolean)
  #position = this.#lines.length
  #draft = ''

  add(line: string): void {
    if (line !== this.#lines.at(-1)) this.#lines = [...this.#lines, line].slice(-MAX_LINES)
    this.#position = this.#lines.length
    const saved = this.#lines.filter((each) => each.length <= MAX_SAVED_LENGTH && !HAS_PASSWORD.test(each))
    remember('history', saved.join(SEPARATOR))
  }

  /** Moves by one line and gives it. Past the newest is the line that was being typed. */
  move(by: -1 | 1, current: string): string {
    if (this.#position === this.#lines.length) this.#draft = current
    this.#position = Math.min(Math.max(this.#position + by, 0), this.#lines.length)
    return this.#lines[this.#position] ?? this.#draft
  }
}
