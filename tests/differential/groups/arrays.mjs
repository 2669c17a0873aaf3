const key = (g) => g.key('array')
const FAR = ['4095', '4096', '9223372036854775807', '9223372036854775808', '18446744073709551613']
const ODD = [
  '18446744073709551614',
  '18446744073709551615',
  '18446744073709551616',
  '-1',
  '+2',
  '03',
  '1\0x',
  'x',
  '',
]

function index(g) {
  if (g.chance(0.94)) return g.int(0, g.oneOf(6, 12, 140))
  return g.oneOf(...(g.chance(0.6) ? FAR : ODD))
}

const NUMBERS = [
  '1.5',
  '3.0',
  '-0',
  '0.1',
  '-2.75',
  '1e3',
  '1e-7',
  '1e30',
  'inf',
  '-inf',
  '0x10',
  '007',
  '1.50',
]
const WORDS = ['', 'a', 'Ab', 'abc', 'ABC', 'b a', 'seven77', 'eight888', 'a\nb', '\xe9\xff']
const value = (g) => g.oneOf(g.int(-9, 99), g.integer(-9, 99), g.oneOf(...NUMBERS), g.oneOf(...WORDS))
const values = (g) => g.times(g.int(1, g.oneOf(2, 5, 70)), () => value(g))
const range = (g) => [index(g), index(g)]
const bound = (g) => (g.chance(0.6) ? g.oneOf('-', '+') : index(g))

const EXPRESSIONS = [
  '^a',
  'b$',
  '^[0-9]+$',
  'a.b',
  '(ab|1)c?',
  '[[:upper:]]{2}',
  '\\d\\.',
  '^..$',
  '',
  '(a)\\1',
]
const predicate = (g) =>
  g.oneOf(
    ['EXACT', value(g)],
    ['MATCH', g.oneOf('', 'b', 'B', '1', '\xff')],
    ['GLOB', g.oneOf('*', 'a*', '?', '[1-5]*')],
    ['RE', g.oneOf(...EXPRESSIONS)],
  )

/** Minium's slices have another size than Redis's. */
const sizes = (reply) =>
  reply.items
    ?.slice(0, 6)
    .map((item) => item.raw)
    .join() ?? reply.raw
const isKnownExpression = (args) =>
  args.every((word, at) => !/^re$/i.test(args[at - 1]) || EXPRESSIONS.includes(word))

export const families = { array: (g) => ['ARSET', key(g), g.int(0, 5), values(g)] }

export const readers = { array: { args: (name) => ['ARSCAN', name, 0, '18446744073709551614'] } }

const generators = {
  arcount: (g) => [key(g)],
  ardel: (g) => [key(g), g.times(g.int(1, 4), () => index(g))],
  ardelrange: (g) => [key(g), g.times(g.int(1, 2), () => range(g))],
  arget: (g) => [key(g), index(g)],
  argetrange: (g) => [key(g), range(g)],
  argrep: {
    weight: 2,
    args: (g) => [
      key(g),
      [bound(g), bound(g)],
      g.times(g.int(1, 3), () => predicate(g)),
      g.maybe(() => g.oneOf('AND', 'OR')),
      [g.maybe(['LIMIT', g.integer(0, 4)]), g.maybe('WITHVALUES'), g.maybe('NOCASE')],
    ],
    allowed: isKnownExpression,
  },
  arinfo: { args: (g) => [key(g), g.maybe('FULL')], check: (link, args) => link.same(args, sizes) },
  arinsert: { weight: 2, args: (g) => [key(g), values(g)] },
  arlastitems: (g) => [key(g), g.integer(-1, 20), g.maybe('REV')],
  arlen: (g) => [key(g)],
  armget: (g) => [key(g), g.times(g.int(1, 4), () => index(g))],
  armset: (g) => [key(g), g.times(g.int(1, 4), () => [index(g), value(g)])],
  arnext: (g) => [key(g)],
  arop: {
    weight: 2,
    args: (g) => [
      key(g),
      range(g),
      g.oneOf('SUM', 'SUM', 'MIN', 'MAX', 'AND', 'OR', 'XOR', 'USED', ['MATCH', value(g)]),
    ],
  },
  arring: { weight: 3, args: (g) => [key(g), g.integer(1, 9), g.times(g.int(1, 6), () => value(g))] },
  arscan: (g) => [key(g), range(g), g.maybe(['LIMIT', g.integer(0, 4)])],
  arseek: (g) => [key(g), index(g)],
  arset: { weight: 2, args: (g) => [key(g), index(g), values(g)] },
}

/** Redis lets a negative index wrap round if it is below -2^63, or has a leading zero or space. */
const wraps = (args) => args.some((word) => /^(-\d{19,}|-0\d+|\s+-\d+)$/.test(word))

/** In Redis's ARGREP, `$` also matches before a zero byte. */
const storesZeroByte = (name, args) =>
  /^ar(m?set|insert|ring)$/.test(name) && args.some((word) => String(word).includes('\0'))

export const commands = Object.fromEntries(
  Object.entries(generators).map(([name, given]) => {
    const { allowed = () => true, ...rest } = typeof given === 'function' ? { args: given } : given
    return [
      name,
      { ...rest, allowed: (args) => !wraps(args) && !storesZeroByte(name, args) && allowed(args) },
    ]
  }),
)
