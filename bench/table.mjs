// Prints rates and ratios as a Markdown table, a row at a time.

/** @typedef {{title: string, of: string, against: string[]}} Ratio against the fastest of several */

const rateFormat = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })
const ratioFormat = new Intl.NumberFormat('en', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 })

/** Every row of rates so far, under its table's unit and its own name. @type {Map<string, Record<string, number>>} */
export const printed = new Map()

/** @param {string[]} cells */
export const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`)

/**
 * Prints the header, and returns the function that prints a row.
 * @param {string[]} columns the contenders
 * @param {Ratio[]} ratios
 * @param {string} [unit]
 * @returns {(workload: string, rates: Record<string, number>) => void}
 */
export function startTable(columns, ratios, unit = 'Per second') {
  const titles = [...columns, ...ratios.map(({ title }) => title)]
  console.log()
  printRow([unit, ...titles])
  printRow(['---', ...titles.map(() => '--:')])
  return (workload, rates) => {
    printed.set(`${unit}: ${workload}`, rates)
    printRow([
      workload,
      ...columns.map((name) => (name in rates ? rateFormat.format(rates[name]) : '')),
      ...ratios.map(({ of, against }) => {
        const ratio = rates[of] / Math.max(...against.map((name) => rates[name] ?? 0))
        return Number.isFinite(ratio) ? `${ratioFormat.format(ratio)}×` : ''
      }),
    ])
  }
}
