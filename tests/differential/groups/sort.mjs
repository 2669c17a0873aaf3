import { shape, sorted } from '../checks.mjs'

const source = (g) => g.key(g.oneOf('numbers', 'numbers', 'list', 'set', 'zset'))
const pattern = (g) =>
  g.oneOf('#', 'counter:*', 'counter:*', 'string:*', 'hash:*->a', 'hash:*->', 'hash:*', '*', 'nosort', '*->*')

const options = (g) => [
  g.options(
    () => ['BY', pattern(g)],
    () => ['LIMIT', g.integer(-1, 4), g.integer(-1, 6)],
    () => g.times(g.int(1, 2), () => ['GET', pattern(g)]),
    () => g.oneOf('ASC', 'DESC', 'DESC'),
    'ALPHA',
    () => g.maybe(['STORE', g.key('list')]),
  ),
]

/** Ties stay in the order of the source, which for a hash table is open, unless BY with LIMIT shuffles them. */
async function check(link, args) {
  const has = (word) => args.some((arg) => arg.toUpperCase() === word)
  const [{ text: type }, isHashed] = await Promise.all([
    link.redis.call('TYPE', args[1] ?? ''),
    link.isHashed(args[1]),
  ])
  const isUnsorted = args.some((arg, i) => /^BY$/i.test(arg) && !args[i + 1]?.split('\0')[0].includes('*'))
  const hasTies = has('ALPHA') && (has('BY') || !has('STORE'))
  const isOpen = isUnsorted
    ? type === 'set' && isHashed
    : hasTies && (isHashed || type === 'zset' || (has('BY') && has('LIMIT')))
  if (!isOpen) return link.same(args)
  const length = (reply) => reply.items?.length ?? shape(reply)
  const inAnyOrder = (reply) =>
    reply.items ? sorted()({ ...reply, items: reply.items.toSorted(byRaw) }) : reply.raw
  const [want] = await link.same(args, has('LIMIT') ? length : inAnyOrder)
  if (want.type === ':') await link.same(['DEL', args[args.findLastIndex((arg) => /^STORE$/i.test(arg)) + 1]])
}

const byRaw = (a, b) => (a.raw < b.raw ? -1 : 1)
const sort = { args: (g) => [source(g), options(g)], alone: true, check }

export const families = {
  numbers: (g) => [
    g.oneOf('RPUSH', 'RPUSH', 'SADD'),
    g.key('numbers'),
    g.times(g.int(1, 12), () => g.weighted([12, g.int(0, 4)], [4, g.plainFloat()], [1, g.float()])),
  ],
}

export const commands = { sort: { weight: 2, ...sort }, sort_ro: sort }

export const scenarios = {
  async sortInScript(scene) {
    const { g } = scene
    const [actor, key] = [await scene.actor(), g.key('set')]
    const sort = ['SORT', key, 'BY', 'nosort', g.options('DESC', () => ['LIMIT', g.int(0, 3), g.int(1, 4)])]
    // Members that are equal up to a NUL would tie, and Redis leaves their order to its hash table.
    const members = Array.from({ length: g.int(1, 12) }, () => `${g.int(0, 1) ? 'm' : ''}${g.int(0, 200)}`)
    await actor.say([
      ['DEL', key],
      ['SADD', key, members],
      ['EVAL', 'return redis.pcall(unpack(ARGV))', 0, sort],
    ])
  },
}
