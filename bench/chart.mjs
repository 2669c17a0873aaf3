// Draws the headlines as bars on a logarithmic scale, so that half as fast is as long as twice as fast.
import { formatRatio } from './headlines.mjs'

const WIDTH = 760
const ROW = 26
const TOP = 34
/** Where a ratio of 1 lies, and the width of each doubling. */
const EVEN = 500
const DOUBLING = 38
const TICKS = [0.25, 0.5, 1, 2, 4, 8, 16, 32]

/** @param {number} ratio */
const xOf = (ratio) => Math.round(EVEN + DOUBLING * Math.log2(ratio))

/** @param {import('./headlines.mjs').Headline[]} headlines */
export function renderChart(headlines) {
  const bottom = TOP + ROW * headlines.length
  const grid = TICKS.map(
    (tick) =>
      `<path d="M${xOf(tick)} ${TOP}V${bottom}" stroke="${tick === 1 ? '#57606a' : '#e3e6ea'}"/>` +
      `<text x="${xOf(tick)}" y="${bottom + 16}" text-anchor="middle" fill="#57606a" font-size="11">${tick}×</text>`,
  )
  const bars = headlines.map(({ title, peer, ratio }, at) => {
    const [y, end] = [TOP + ROW * at, xOf(ratio)]
    return (
      `<text x="12" y="${y + 17}">${title} <tspan fill="#57606a">(${peer})</tspan></text>` +
      `<path d="M${EVEN} ${y + 13}H${end}" stroke="${ratio < 1 ? '#b35900' : '#0969da'}" stroke-width="16"/>` +
      `<text x="${Math.max(end, EVEN) + 6}" y="${y + 17}" font-weight="bold">${formatRatio(ratio)}</text>`
    )
  })
  const title = "Minium's speed, as a multiple of the peer's in brackets"
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 28}" width="${WIDTH}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">
<title>${title}</title>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
<text x="12" y="22" font-weight="bold">${title}</text>
${[...grid, ...bars].join('\n')}
</svg>
`
}
