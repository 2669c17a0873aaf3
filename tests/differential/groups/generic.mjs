import { EDGE_INTEGERS } from '../arguments.mjs'
import {
  checkPicks,
  help,
  isShortLived,
  scanArguments,
  sorted,
  viewedAs,
  wholeIteration,
  withinClockSkew,
} from '../checks.mjs'

const key = (g) => [g.anyKey()]
const keys = (g) => g.times(g.int(1, 3), () => g.anyKey())
const twoKeys = (g) => [g.anyKey(), g.anyKey()]
const expire = (unit) => (g) => [g.anyKey(), g.time(unit), g.maybe(() => g.options('NX', 'XX', 'GT', 'LT'))]

/** The same lifetime given twice is greater the second time only if the clock has ticked. */
const comparesRecurringLifetime = ([, , time, ...options]) =>
  Number(time) > 0 &&
  (Number(time) < 1e7 || EDGE_INTEGERS.includes(time)) &&
  options.some((option) => /^[GL]T$/i.test(option))

const expireIn = (unit, unitMs) => ({
  args: expire(unit),
  allowed: (args) => !isShortLived(args[2], unitMs) && !comparesRecurringLifetime(args),
})

const time = (clock) => ({ args: key, check: withinClockSkew(clock) })

export const commands = {
  copy: { weight: 2, args: (g) => [twoKeys(g), g.options('REPLACE', () => ['DB', g.database()])] },
  del: keys,
  exists: keys,
  expire: expireIn('EX', 1000),
  expireat: expire('EXAT'),
  expiretime: time({ unitMs: 1000, absolute: true }),
  keys: { args: (g) => [g.pattern()], check: viewedAs(sorted()) },
  move: (g) => [g.anyKey(), g.database()],
  object: { weight: 0.2, args: (g) => [g.maybe(() => ['BOGUS', g.anyKey()])] },
  'object|encoding': { weight: 5, args: key },
  'object|freq': { weight: 0.2, args: key },
  'object|help': help,
  'object|idletime': { weight: 0.3, ...time({ unitMs: 1000 }) },
  'object|refcount': { weight: 0.3, args: key },
  persist: key,
  pexpire: expireIn('PX', 1),
  pexpireat: expire('PXAT'),
  pexpiretime: time({ unitMs: 1, absolute: true }),
  pttl: time({ unitMs: 1 }),
  randomkey: { args: () => [], check: (link, args) => checkPicks(link, args, ['KEYS', '*']) },
  rename: { weight: 0.5, args: twoKeys },
  renamenx: { weight: 0.5, args: twoKeys },
  scan: {
    args: (g) =>
      scanArguments(g, () => ['TYPE', g.oneOf('string', 'LIST', 'hash', 'set', 'zset', 'stream', 'bogus')]),
    alone: true,
    check: wholeIteration({ cursorAt: 1 }),
  },
  touch: keys,
  ttl: time({ unitMs: 1000 }),
  type: key,
  unlink: { weight: 0.5, args: keys },
}
