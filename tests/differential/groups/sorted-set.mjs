import { entries, hasAnswerableCount, picksWithValues, scanArguments, wholeIteration } from '../checks.mjs'

const key = (g) => g.key('zset')
/** Sets of this family start with equal scores, as ranges by member require. */
const lexKey = (g) => g.key('lex')
const source = (g) => g.key(g.oneOf('zset', 'zset', 'zset', 'lex', 'set'))
const readAll = (name) => ['ZRANGE', name, 0, -1, 'WITHSCORES']

function scoredMembers(g) {
  const pairs = g.some(() => [g.plainFloat(), g.value()])
  return pairs.with(g.int(0, pairs.length - 1), [g.float(), g.value()])
}
const unscoredMembers = (g) => [lexKey(g), g.some(() => [0, g.value()])]

const scoreBound = (g, open) => (g.chance(0.3) ? open : `${g.oneOf('', '', '(')}${g.float()}`)
const lexBound = (g, open) =>
  g.weighted(
    [30, open],
    [64, () => `${g.oneOf('[', '(')}${g.value()}`],
    [6, () => g.oneOf('+', '-', '', 'a', '+a', '-a')],
  )
const scoreRange = (g) => [scoreBound(g, '-inf'), scoreBound(g, '+inf')]
const lexRange = (g) => [lexBound(g, '-'), lexBound(g, '+')]
const rankRange = (g) => [g.index(), g.index()]
const limit = (g) => () => ['LIMIT', g.integer(-1, 3), g.integer(-1, 5)]

function anyRange(g) {
  const [name, bounds, by] = g.oneOf(
    () => [key(g), rankRange(g), []],
    () => [key(g), scoreRange(g), 'BYSCORE'],
    () => [lexKey(g), lexRange(g), 'BYLEX'],
  )
  const isReversed = g.chance(0.4)
  const options = [by, isReversed ? 'REV' : [], g.options(limit(g), 'WITHSCORES')]
  return [name, isReversed ? bounds.reverse() : bounds, g.shuffled(options)]
}

/** What a range by member finds among unequal scores depends on the skip list's random levels. */
function byMember(args, { keyAt = 1, applies = () => true } = {}) {
  return {
    args,
    alone: true,
    async check(link, command) {
      if (applies(command)) {
        const all = await link.redis.call(...readAll(command[keyAt] ?? ''))
        if (new Set(entries(all).filter((_, i) => i % 2 === 1)).size > 1) return
      }
      await link.same(command)
    },
  }
}
const saysByLex = (args) => args.some((arg) => arg.toUpperCase() === 'BYLEX')

function combine(g) {
  const [count, sources] = g.countedKeys(() => source(g))
  const options = g.options(
    () => ['WEIGHTS', sources.map(() => g.float())],
    () => ['AGGREGATE', g.oneOf('SUM', 'MIN', 'MAX', 'COUNT')],
  )
  return [count, sources, options]
}
const combineAndReply = (g) => [combine(g), g.maybe('WITHSCORES', 0.7)]
const combineAndStore = (g) => [key(g), combine(g), g.maybe('WITHSCORES', 0.03)]
const pop = (g) => [key(g), g.maybe(() => g.integer(0, 4))]
const rank = (g) => [key(g), g.value(), g.maybe('WITHSCORE')]
const members = (g) => [key(g), g.some(() => g.value())]

export const families = {
  zset: (g) => ['ZADD', key(g), scoredMembers(g)],
  lex: (g) => ['ZADD', unscoredMembers(g)],
}

/** A listpack drops the sign of a zero, and loading chooses encodings afresh, in Redis too. */
const unsignedZeros = ({ items }) => items.map(({ text }, i) => (i % 2 && text === '-0' ? '0' : text)).join()

export const readers = {
  zset: { onReplica: unsignedZeros, fromLog: unsignedZeros, fromSnapshot: unsignedZeros, args: readAll },
}

export const commands = {
  zadd: {
    weight: 12,
    args: (g) =>
      g.oneOf(
        () => unscoredMembers(g),
        () => [key(g), scoredMembers(g)],
        () => [
          key(g),
          g.options(
            () => g.oneOf('NX', 'XX'),
            () => g.oneOf('GT', 'LT'),
            'CH',
          ),
          scoredMembers(g),
        ],
        () => [key(g), g.options('NX', 'XX', 'GT', 'LT', 'CH', 'INCR', 'INCR'), g.float(), g.value()],
      ),
  },
  zcard: (g) => [key(g)],
  zcount: (g) => [key(g), scoreRange(g)],
  zdiff: (g) => [g.countedKeys(() => source(g)), g.maybe('WITHSCORES')],
  zdiffstore: (g) => [key(g), g.countedKeys(() => source(g))],
  zincrby: { weight: 2, args: (g) => [key(g), g.float(), g.value()] },
  zinter: combineAndReply,
  zintercard: (g) => [g.countedKeys(() => source(g)), g.options(() => ['LIMIT', g.integer(-1, 4)])],
  zinterstore: combineAndStore,
  zlexcount: byMember((g) => [lexKey(g), lexRange(g)]),
  zmpop: (g) => [
    g.countedKeys(() => key(g)),
    g.oneOf('MIN', 'MAX'),
    g.options(() => ['COUNT', g.integer(0, 4)]),
  ],
  zmscore: members,
  zpopmax: pop,
  zpopmin: pop,
  zrandmember: {
    args: (g) => [key(g), g.maybe(() => [g.index(), g.maybe('WITHSCORES')], 0.8)],
    allowed: hasAnswerableCount,
    check: picksWithValues(readAll),
  },
  zrange: { weight: 3, ...byMember(anyRange, { applies: saysByLex }) },
  zrangebylex: byMember((g) => [lexKey(g), lexRange(g), g.options(limit(g))]),
  zrangebyscore: (g) => [key(g), scoreRange(g), g.options(limit(g), 'WITHSCORES')],
  zrangestore: byMember((g) => [key(g), anyRange(g)], { keyAt: 2, applies: saysByLex }),
  zrank: rank,
  zrem: { weight: 2, args: members },
  zremrangebylex: byMember((g) => [lexKey(g), lexRange(g)]),
  zremrangebyrank: (g) => [key(g), rankRange(g)],
  zremrangebyscore: (g) => [key(g), scoreRange(g)],
  zrevrange: (g) => [key(g), rankRange(g), g.maybe('WITHSCORES')],
  zrevrangebylex: byMember((g) => [lexKey(g), lexRange(g).reverse(), g.options(limit(g))]),
  zrevrangebyscore: (g) => [key(g), scoreRange(g).reverse(), g.options(limit(g), 'WITHSCORES')],
  zrevrank: rank,
  zscan: {
    args: (g) => [key(g), scanArguments(g)],
    alone: true,
    check: wholeIteration({ cursorAt: 2, width: () => 2 }),
  },
  zscore: (g) => [key(g), g.value()],
  zunion: combineAndReply,
  zunionstore: combineAndStore,
}
