import {
  anyOrderIfHashed,
  hasAnswerableCount,
  picksWithValues,
  scanArguments,
  sorted,
  wholeIteration,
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

export const families = { hash: (g) => ['HSET', pairs(g)] }

export const readers = { hash: { args: readAll, view: sorted(2) } }

export const commands = {
  hdel: { weight: 2, args: fields },
  hexists: field,
  hget: field,
  hgetall: { args: keyAlone, check: anyOrderIfHashed(2) },
  hincrby: (g) => [field(g), g.integer()],
  hincrbyfloat: (g) => [field(g), g.float()],
  hkeys: { args: keyAlone, check: anyOrderIfHashed() },
  hlen: keyAlone,
  hmget: fields,
  hmset: pairs,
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
  hsetnx: (g) => [field(g), g.value()],
  hstrlen: field,
  hvals: { args: keyAlone, check: anyOrderIfHashed() },
}
