/**
 * Measures the contenders in turn, round after round, so that a noisy moment hits them all alike. Each
 * round starts with a different one, and the first round only warms up.
 * @param {Record<string, () => Promise<number>>} measurers
 * @param {number} rounds
 * @returns {Promise<Record<string, number>>} each contender's median
 */
export async function medianRates(measurers, rounds) {
  const entries = Object.entries(measurers).map(([name, measure]) => ({
    name,
    measure,
    rates: /** @type {number[]} */ ([]),
  }))
  for (let round = 0; round <= rounds; round++) {
    for (let turn = 0; turn < entries.length; turn++) {
      const { measure, rates } = entries[(round + turn) % entries.length]
      const rate = await measure()
      if (round > 0) rates.push(rate)
    }
  }
  return Object.fromEntries(entries.map(({ name, rates }) => [name, median(rates)]))
}

/** @param {number[]} values */
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}
