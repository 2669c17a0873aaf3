import { recall, remember } from '../ui/memory.ts'

/** An entry can have several lines. */
const SEPARATOR = '\0'
const MAX_LINES = 200
const MAX_SAVED_LENGTH = 2000
/** Wherever it stands, since a command's name can be quoted and its arguments can span lines. */
const HAS_PASSWORD = /(^|[\s"'])(auth2?|setuser|requirepass|masterauth|auth-pass|sentinel-pass)["']?\s+\S/i

const saved = (): string[] => recall('history').split(SEPARATOR).filter(Boolean)

const withLine = (lines: string[], line: string): string[] =>
  line === lines.at(-1) ? lines : [...lines, line].slice(-MAX_LINES)

/** The lines entered before, across reloads, and a position among them. */
export class History {
  #lines = saved()
  #position = this.#lines.length
  #draft = ''

  add(line: string): void {
    this.#lines = withLine(this.#lines, line)
    this.#position = this.#lines.length
    // To what is saved now, since other tabs add to it too.
    if (line.length <= MAX_SAVED_LENGTH && !HAS_PASSWORD.test(line))
      remember('history', withLine(saved(), line).join(SEPARATOR))
  }

  /** Moves by one line and gives it. Past the newest is the line that was being typed. */
  move(by: -1 | 1, current: string): string {
    if (this.#position === this.#lines.length) this.#draft = current
    this.#position = Math.min(Math.max(this.#position + by, 0), this.#lines.length)
    return this.#lines[this.#position] ?? this.#draft
  }
}
