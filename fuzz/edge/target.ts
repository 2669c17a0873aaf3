/** A parser of the TypeScript edge, as the fuzzer sees it. In an input, one character is one byte. */
export interface Target {
  seeds: string[]
  /** Pieces of the grammar, which random bytes would seldom make. */
  tokens: string[]
  /** Throws on a finding. The result sums up what happened: an input with a new one is kept and built on. */
  run(input: string): Promise<string>
}

export const MAX_INPUT = 4096
