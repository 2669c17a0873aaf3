const key = (g) => g.key(g.oneOf('bitmap', 'bitmap', 'bitmap', 'string', 'counter'))
const offset = (g) => g.integer(0, g.oneOf(20, 200, 20_000))
const index = (g) => (g.chance(0.5) ? g.index() : g.integer(-300, 300))
const unit = (g) => g.maybe(() => g.oneOf('BIT', 'BIT', 'BYTE'))
const bit = (g) => (g.chance(0.95) ? g.int(0, 1) : g.integer())

/** Long runs of equal bits, which are skipped a word at a time. */
const runs = (g) =>
  g
    .times(g.int(1, 4), () => g.oneOf('\0', '\xff', '\x10', '\xa7').repeat(g.int(0, g.oneOf(3, 30, 900))))
    .join('')

function field(g) {
  const width = g.chance(0.97) ? g.oneOf(g.int(1, 64), g.int(1, 9), 63, 64) : g.oneOf(0, 65, '')
  const sign = g.chance(0.98) ? g.oneOf('i', 'u') : g.oneOf('I', 'U', 'x')
  return [`${sign}${width}`, g.chance(0.7) ? g.int(0, 150) : `${g.oneOf('#', '')}${g.integer(0, 6)}`]
}

const get = (g) => ['GET', field(g)]
const step = (g) =>
  g.oneOf(get(g), [
    g.maybe(['OVERFLOW', g.oneOf('WRAP', 'SAT', 'FAIL')]),
    g.oneOf('SET', 'INCRBY'),
    field(g),
    g.integer(-300, 300),
  ])

/** An offset that is legal, but would make a string of megabytes. */
const isFar = (word = '') => {
  const number = Number(word.replace('#', ''))
  return number > 40_000 && number < 2 ** 32
}

/** Redis lets the product of a field's number and width wrap round. */
const overflows = (args) => args.some((arg) => /^#-?\d{18,}$/.test(arg))

export const families = { bitmap: (g) => ['SET', g.key('bitmap'), runs(g)] }

export const commands = {
  bitcount: (g) => [key(g), g.maybe([index(g), index(g), unit(g)], 0.8)],
  bitfield: {
    weight: 3,
    args: (g) => [key(g), g.times(g.int(0, 3), () => step(g))],
    allowed: (args) => !overflows(args) && !args.some((arg, i) => /^[iu]\d/i.test(arg) && isFar(args[i + 1])),
  },
  bitfield_ro: {
    args: (g) => [key(g), g.times(g.int(0, 3), () => (g.chance(0.9) ? get(g) : step(g)))],
    allowed: (args) => !overflows(args),
  },
  bitop: (g) => [
    g.oneOf('AND', 'OR', 'XOR', 'NOT', 'DIFF', 'DIFF1', 'ANDOR', 'ONE'),
    g.times(g.int(2, 5), () => key(g)),
  ],
  bitpos: (g) => [key(g), bit(g), g.maybe([index(g), g.maybe([index(g), unit(g)], 0.7)], 0.8)],
  getbit: (g) => [key(g), offset(g)],
  setbit: { args: (g) => [key(g), offset(g), bit(g)], allowed: (args) => !isFar(args[2]) },
}
