import { hasNoShortExpiryOption, isShortLived } from '../checks.mjs'

const key = (g) => g.key('string')
const counter = (g) => g.key(g.oneOf('counter', 'counter', 'string'))
const pairs = (g) => g.some(() => [key(g), g.value()])
const range = (g) => [key(g), g.index(), g.index()]

/** The digests of the values `a` and `b`, and near misses. */
const DIGESTS = [
  'e6c632b61e964e1f',
  '575a0b1c44d8843f',
  'E6C632B61E964E1F',
  '0000000000000000',
  'e6c6',
  'not-hexadecimal!',
]

const comparison = (g) =>
  g.oneOf([g.oneOf('IFEQ', 'IFNE'), g.value()], [g.oneOf('IFDEQ', 'IFDNE'), g.oneOf(...DIGESTS)])

const condition = (g) => g.oneOf('NX', 'XX', comparison(g), comparison(g))

function boundedIncrement(g) {
  const [by, number] = g.oneOf(['BYINT', () => g.integer(-9, 9)], ['BYFLOAT', () => g.float()])
  const bounds = ['LBOUND', 'UBOUND'].map((bound) => () => [bound, number()])
  const lifetime = () => g.oneOf('PERSIST', g.expiryOption(), g.expiryOption(), [g.expiryOption(), 'ENX'])
  return [counter(g), g.maybe([by, number()], 0.8), g.options(...bounds, 'SATURATE', lifetime)]
}

/** MSETEX stores keys whose deadline has passed, and each server removes them when it sees fit. */
const hasNoPastDeadline = (args) =>
  !args.some(
    (arg, i) => /^[EP]XAT$/i.test(arg) && args[i + 1] > 0 && args[i + 1] < (/^E/i.test(arg) ? 4e9 : 4e12),
  )

/** Redis sends two replies to SET with GET and a digest of the wrong length: the value and an error. */
const getsWithBadDigest = (args) =>
  args.some((arg) => /^GET$/i.test(arg)) &&
  args.some((arg, i) => /^IFD(EQ|NE)$/i.test(arg) && args[i + 1]?.length !== 16)

const withLifetime = (unit, unitMs) => ({
  args: (g) => [key(g), g.time(unit), g.value()],
  allowed: (args) => !isShortLived(args[2], unitMs),
})

const MAX_STRING_BYTES = 512 * 1024 * 1024
const MAX_LCS_CELLS = 2_000_000

export const families = {
  string: (g) => ['SET', key(g), g.value()],
  counter: (g) => ['SET', g.key('counter'), g.integer()],
}

export const readers = { string: { args: (name) => ['GET', name] } }

export const commands = {
  append: (g) => [key(g), g.value()],
  decr: (g) => [counter(g)],
  decrby: (g) => [counter(g), g.integer()],
  delex: (g) => [key(g), g.maybe(() => comparison(g), 0.85)],
  digest: (g) => [counter(g)],
  get: { weight: 2, args: (g) => [counter(g)] },
  getdel: (g) => [key(g)],
  getex: {
    args: (g) => [key(g), g.options(() => g.expiryOption(), 'PERSIST')],
    allowed: hasNoShortExpiryOption,
  },
  getrange: range,
  getset: (g) => [key(g), g.value()],
  incr: (g) => [counter(g)],
  incrby: (g) => [counter(g), g.integer()],
  incrbyfloat: { weight: 2, args: (g) => [counter(g), g.float()] },
  increx: { weight: 3, args: boundedIncrement, allowed: hasNoShortExpiryOption },
  lcs: {
    args: (g) => [
      key(g),
      key(g),
      g.options('LEN', 'IDX', 'IDX', 'WITHMATCHLEN', () => ['MINMATCHLEN', g.integer(-1, 3)]),
    ],
    alone: true,
    async check(link, args) {
      const [a, b] = await Promise.all([1, 2].map((i) => link.redis.call('STRLEN', args[i] ?? '')))
      const isSlow = Number(a.text) * Number(b.text) > MAX_LCS_CELLS
      if (!isSlow) await link.same(args)
    },
  },
  mget: (g) => g.some(() => key(g)),
  mset: pairs,
  msetex: {
    args: (g) => {
      const given = pairs(g)
      const options = g.options('NX', 'XX', 'KEEPTTL', () => g.expiryOption())
      return [g.chance(0.95) ? given.length : g.integer(), given, options]
    },
    allowed: (args) => hasNoShortExpiryOption(args) && hasNoPastDeadline(args),
  },
  msetnx: pairs,
  psetex: withLifetime('PX', 1),
  set: {
    weight: 5,
    args: (g) => [
      counter(g),
      g.oneOf(g.value(), g.value(), g.integer(), g.float(), g.longValue()),
      g.options(
        () => condition(g),
        'GET',
        () => g.expiryOption(),
        () => g.oneOf('KEEPTTL', 'KEEPTTL', condition(g)),
      ),
    ],
    allowed: (args) => hasNoShortExpiryOption(args) && !getsWithBadDigest(args),
  },
  setex: withLifetime('EX', 1000),
  setnx: (g) => [key(g), g.value()],
  setrange: {
    args: (g) => [key(g), g.integer(-1, 50), g.value()],
    allowed: ([, , offset]) => !(Number(offset) > 40_000 && Number(offset) < MAX_STRING_BYTES),
  },
  strlen: (g) => [counter(g)],
  substr: range,
}
