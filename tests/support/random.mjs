import { createHash } from 'node:crypto'

/** A seeded source of choices. Where a choice is a function, it is called for its result. */
export class Random {
  #seed
  #block = Buffer.alloc(0)
  #blocks = 0
  #used = 0

  constructor(seed) {
    this.#seed = seed
  }

  /** A number in [0, 1). */
  fraction() {
    if (this.#used === this.#block.length) {
      const hash = createHash('shake128', { outputLength: 6000 })
      this.#block = hash.update(`${this.#seed}/${this.#blocks++}`).digest()
      this.#used = 0
    }
    this.#used += 6
    return this.#block.readUIntLE(this.#used - 6, 6) / 2 ** 48
  }

  /** An integer from `min` to `max`, both included. */
  int(min, max) {
    return min + Math.floor(this.fraction() * (max - min + 1))
  }

  chance(probability) {
    return this.fraction() < probability
  }

  oneOf(...choices) {
    return resolve(choices[this.int(0, choices.length - 1)])
  }

  /** Takes `[weight, choice]` pairs. */
  weighted(...pairs) {
    let rest = this.fraction() * pairs.reduce((sum, [weight]) => sum + weight, 0)
    for (const [weight, choice] of pairs) {
      rest -= weight
      if (rest < 0) return resolve(choice)
    }
    return resolve(pairs.at(-1)[1])
  }

  times(count, choice) {
    return Array.from({ length: count }, () => resolve(choice))
  }

  shuffled(items) {
    return items
      .map((item) => [this.fraction(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item)
  }
}

const resolve = (choice) => (typeof choice === 'function' ? choice() : choice)
