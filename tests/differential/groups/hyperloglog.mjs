const key = (g) => g.key(g.chance(0.85) ? 'hll' : 'odd-hll')
const keys = (g) => g.times(g.int(1, 3), () => key(g))

/** Now and then enough to fill neighbouring registers, and to outgrow the sparse encoding. */
const elements = (g) =>
  g.chance(0.97) ? g.some(() => g.value()) : g.times(g.int(100, 900), () => g.int(0, 1e9))

/** A sparse value as a user might write one: sound, too short, too long or not one at all. */
function forged(g) {
  const runs = g.times(g.int(0, 6), () => g.int(0x80, 0xff))
  const covered = runs.reduce((sum, run) => sum + (run & 3) + 1, 0)
  const zeros = 16_383 - covered + g.oneOf(0, 0, -8000, Math.min(covered, 1))
  const lead = g.oneOf('HYLL\x01', 'HYLL\x01', 'HYLL\x01', 'HYLL\0', 'HYLL\x02', 'hyll\x01').padEnd(15, '\0')
  return lead + String.fromCharCode(g.oneOf(0, 0x80), ...runs, 0x40 | (zeros >> 8), zeros & 0xff)
}

export const weight = 0.5

export const families = {
  hll: (g) => ['PFADD', g.key('hll'), elements(g)],
  'odd-hll': (g) => ['SET', g.key('odd-hll'), forged(g)],
}

export const commands = {
  pfadd: { weight: 5, args: (g) => [key(g), g.maybe(() => elements(g), 0.95)] },
  pfcount: { weight: 3, args: keys },
  pfdebug: {
    args: (g) => [g.weighted([20, 'DECODE'], [10, 'ENCODING'], [2, 'TODENSE'], [1, 'GETREG']), key(g)],
  },
  pfmerge: keys,
}

export const coveredElsewhere = {
  pfselftest: { test: 'tests/encodings.test.mjs', reason: 'It takes Redis seconds.' },
}
