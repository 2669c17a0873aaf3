import { EDGE_INTEGERS } from '../arguments.mjs'
import {
  anyOrderIfHashed,
  hasAnswerableCount,
  picksWithValues,
  scanArguments,
  sorted,
  wholeIteration,
  withinClockSkew,
} from '../checks.mjs'

const key = (g) => g.key('hash')
const keyAlone = (g) => [key(g)]
const field = (g) => [key(g), g.value()]
const fields = (g) => [key(g), g.some(() => g.value())]
const pairs = (g) => [key(g), g.some(() => [g.value(), g.chance(0.8) ? g.value() : g.float()])]
const readAll = (name) => ['HGETALL', name]

/** NOVALUES counts only in the place of an option, and the others each take a value. */
function scanEntryWidth(args) {
  for (let i = 3; i < args.length; i += 2) if (args[i].toUpperCase() === 'NOVALUES') return 1
  return 2
}

function fieldList(g, item = () => g.value()) {
  const items = g.some(item)
  return ['FIELDS', g.chance(0.97) ? items.length : g.integer(), items]
}

/** Options may also follow the fields. */
const amongOptions = (g, options, list) => (g.chance(0.8) ? [options, list] : g.shuffled([...options, list]))
const listed = (g) => [key(g), fieldList(g)]

/** A listpack keeps its fields by deadline, so with a lifetime that recurs their order depends on the clock. */
function isUnsteady(time, unitMs) {
  const ms = Number(time) * unitMs
  return ms > 0 && ms < 2 ** 46 && (ms < 1e10 || EDGE_INTEGERS.includes(time))
}

const hasSteadyOptions = (args) =>
  !args.some((arg, i) => isUnsteady(args[i + 1], { EX: 1000, PX: 1 }[arg.toUpperCase()]))

const expire = (unit, unitMs) => ({
  args: (g) => {
    const conditions = g.maybe(() => g.options('NX', 'XX', 'GT', 'LT'))
    return [key(g), g.time(unit), amongOptions(g, conditions, fieldList(g))]
  },
  allowed: (args) => !isUnsteady(args[2], unitMs),
})

const time = (clock) => ({ weight: 0.5, args: listed, check: withinClockSkew(clock) })

export const families = { hash: (g) => ['HSET', pairs(g)] }

export const readers = { hash: { args: readAll, view: sorted(2) } }

export const commands = {
  hdel: { weight: 2, args: fields },
  hexists: field,
  hexpire: expire('EX', 1000),
  hexpireat: expire('EXAT'),
  hexpiretime: time({ unitMs: 1000, absolute: true }),
  hget: field,
  hgetall: { args: keyAlone, check: anyOrderIfHashed(2) },
  hgetdel: listed,
  hgetex: {
    args: (g) => [
      key(g),
      amongOptions(
        g,
        g.options(() => g.expiryOption(), 'PERSIST'),
        fieldList(g),
      ),
    ],
    allowed: hasSteadyOptions,
  },
  hincrby: (g) => [field(g), g.integer()],
  hincrbyfloat: (g) => [field(g), g.float()],
  hkeys: { args: keyAlone, check: anyOrderIfHashed() },
  hlen: keyAlone,
  hmget: fields,
  hmset: pairs,
  hpersist: listed,
  hpexpire: expire('PX', 1),
  hpexpireat: expire('PXAT'),
  hpexpiretime: time({ unitMs: 1, absolute: true }),
  hpttl: time({ unitMs: 1 }),
  hrandfield: {
    args: (g) => [key(g), g.maybe(() => [g.index(), g.maybe('WITHVALUES')], 0.8)],
    allowed: hasAnswerableCount,
    check: picksWithValues(readAll),
  },
  hscan: {
    args: (g) => [key(g), scanArguments(g, 'NOVALUES')],
    alone: true,
    check: wholeIteration({ cursorAt: 2, width: scanEntryWidth }),
  },
  hset: { weight: 3, args: pairs },
  hsetex: {
    weight: 3,
    args: (g) => {
      const lifetime = () => g.expiryOption()
      const options = g.options(
        () => g.oneOf('FNX', 'FXX'),
        lifetime,
        () => g.oneOf('KEEPTTL', lifetime),
      )
      return [
        key(g),
        amongOptions(
          g,
          options,
          fieldList(g, () => [g.value(), g.value()]),
        ),
      ]
    },
    allowed: hasSteadyOptions,
  },
  hsetnx: (g) => [field(g), g.value()],
  hstrlen: field,
  httl: time({ unitMs: 1000 }),
  hvals: { args: keyAlone, check: anyOrderIfHashed() },
}
