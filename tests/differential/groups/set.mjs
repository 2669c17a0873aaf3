import {
  anyOrderIfHashed,
  checkPicks,
  hasAnswerableCount,
  isNullOrError,
  scanArguments,
  sorted,
  viewedAs,
  wholeIteration,
} from '../checks.mjs'

const key = (g) => g.key('set')
const keys = (g) => g.times(g.int(1, 3), () => key(g))
const members = (g) => [key(g), g.some(() => g.value())]
const readAll = (name = '') => ['SMEMBERS', name]
const texts = (reply) => (reply.items ?? [reply]).map(({ text }) => text)

/**
 * A set that Redis built by walking a hash table, or at random, has an open order and sometimes an open
 * encoding. Where the two then differ, both rebuild it, so that later replies are comparable again.
 */
async function realign(link, name, { isEncodingOpen }) {
  const encodingOf = ['OBJECT', 'ENCODING', name]
  const [[want, got], [encoding, miniumEncoding]] = await Promise.all([
    link.same(readAll(name), sorted()),
    isEncodingOpen ? link.both(encodingOf) : link.same(encodingOf),
  ])
  if (encoding.raw === miniumEncoding.raw && (encoding.text === 'hashtable' || want.raw === got.raw)) return
  await link.same(['DEL', name])
  await link.same(['SADD', name, ...texts(want).sort()])
}

const combine = { args: keys, check: viewedAs(sorted()) }

const combineAndStore = {
  args: (g) => [key(g), keys(g)],
  alone: true,
  async check(link, args) {
    const hashed = await Promise.all(args.slice(2).map((source) => link.isHashed(source)))
    const [reply] = await link.same(args)
    if (!isNullOrError(reply)) await realign(link, args[1], { isEncodingOpen: hashed.includes(true) })
  },
}

/** Redis pops members of its own choice, so it then goes back and removes Minium's instead. */
async function checkPop(link, args) {
  const [, name = '', count] = args
  const backup = 'before the pop'
  await link.redis.call('COPY', name, backup)
  const wasHashed = await link.isHashed(name)
  const got = await checkPicks(link, args, readAll(name))
  if (isNullOrError(got) || got.items?.length === 0) return link.redis.call('DEL', backup)
  await link.redis.call('RENAME', backup, name)
  await link.redis.call('SREM', name, ...texts(got))
  // To pop most of a hash table, Redis builds a new set from the members that stay.
  await realign(link, name, { isEncodingOpen: wasHashed && count !== undefined })
}

export const families = { set: (g) => ['SADD', members(g)] }

export const readers = { set: { args: readAll, view: sorted() } }

export const commands = {
  sadd: { weight: 5, args: members },
  scard: (g) => [key(g)],
  sdiff: combine,
  sdiffstore: combineAndStore,
  sinter: combine,
  sintercard: (g) => [g.countedKeys(() => key(g)), g.options(() => ['LIMIT', g.integer(-1, 4)])],
  sinterstore: combineAndStore,
  sismember: (g) => [key(g), g.value()],
  smembers: { args: (g) => [key(g)], check: anyOrderIfHashed() },
  smismember: members,
  smove: (g) => [key(g), key(g), g.value()],
  spop: { args: (g) => [key(g), g.maybe(() => g.integer(0, 6))], alone: true, check: checkPop },
  srandmember: {
    args: (g) => [key(g), g.maybe(() => g.index(), 0.8)],
    allowed: hasAnswerableCount,
    check: (link, args) => checkPicks(link, args, readAll(args[1])),
  },
  srem: { weight: 2, args: members },
  sscan: { args: (g) => [key(g), scanArguments(g)], alone: true, check: wholeIteration({ cursorAt: 2 }) },
  sunion: combine,
  sunionstore: combineAndStore,
}
