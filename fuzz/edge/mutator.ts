import { MAX_INPUT, type Target } from './target.js'

/** Past this, a new input takes the place of an old one. */
const MAX_KEPT = 4000

/** Makes inputs by changing the seeds, and earlier inputs that did something new. */
export class Mutator {
  readonly #target: Target
  readonly #kept: string[] = []
  readonly #outcomes = new Set<string>()
  #state: number

  constructor(target: Target, seed: number) {
    this.#target = target
    this.#state = Math.imul(seed, 2654435761) || 1
  }

  get outcomes(): number {
    return this.#outcomes.size
  }

  learn(input: string, outcome: string): void {
    if (this.#outcomes.has(outcome)) return
    this.#outcomes.add(outcome)
    this.#kept[this.#kept.length < MAX_KEPT ? this.#kept.length : this.#below(MAX_KEPT)] = input
  }

  next(): string {
    let input = this.#parent()
    for (let changes = 1 << this.#below(3); changes > 0; changes--)
      input = this.#change(input).slice(0, MAX_INPUT)
    return input
  }

  #parent(): string {
    return this.#oneOf(this.#kept.length > 0 && this.#below(3) > 0 ? this.#kept : this.#target.seeds)
  }

  /** Replaces a span of the input, which may be empty. */
  #change(input: string): string {
    const place = this.#below(input.length + 1)
    const start = this.#below(2) ? place : input.slice(0, place).search(/(?<![\w.-])[\w.-]*$/)
    const span = this.#oneOf([
      () => '',
      () => input.slice(start, start + 1),
      () => input.slice(start, start + this.#below(24)),
      () => /^[\w.-]*/.exec(input.slice(start))?.[0] ?? '',
    ])()
    const replacement = this.#oneOf([
      () => '',
      () => String.fromCharCode(this.#below(256)),
      () => String(this.#below(10)),
      () => this.#oneOf(this.#target.tokens),
      () => this.#oneOf(this.#target.tokens),
      () => span.repeat(1 << this.#below(11)),
      () => {
        const other = this.#parent()
        return other.slice(this.#below(other.length)).slice(0, 1 << this.#below(8))
      },
    ])()
    return input.slice(0, start) + replacement + input.slice(start + span.length)
  }

  #oneOf<T>(choices: T[]): T {
    return choices[this.#below(choices.length)] as T
  }

  /** By xorshift. */
  #below(limit: number): number {
    this.#state ^= this.#state << 13
    this.#state ^= this.#state >>> 17
    this.#state ^= this.#state << 5
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * limit)
  }
}
