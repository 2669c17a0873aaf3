import { entries, shape } from '../checks.mjs'
import { Difference } from '../link.mjs'

const key = (g) => g.key(g.chance(0.95) ? 'geo' : 'zset')
const members = (g) => [key(g), g.times(g.int(0, 3), () => g.value())]
const unit = (g) => g.oneOf('M', 'KM', 'KM', 'KM', 'FT', 'MI')
const size = (g) => (g.chance(0.95) ? g.fraction() * 10 ** g.int(0, 5) : g.float())

/** Clusters of several sizes, among them at the date line and near the poles. */
function point(g) {
  const [longitude, latitude] = g.oneOf([13, 38], [13, 38], [0, 0], [179.9, -70], [-179.9, -70], [-100, 84])
  const spread = g.oneOf(0.001, 0.1, 3, 80)
  const near = (middle, max) => {
    const value = middle + (g.fraction() - 0.5) * spread
    return Math.abs(value) > max && g.chance(0.9) ? middle - (value - middle) : value
  }
  return [near(longitude, 180), near(latitude, 85)]
}

const anyPoint = (g) =>
  g.chance(0.93) ? point(g) : [g.oneOf(180, -180, g.float()), g.oneOf(85.05112878, -85.05112878, g.float())]

const places = (g) => g.some(() => [point(g), g.value()])
const order = (g) => ['ASC', 'DESC', () => ['COUNT', g.integer(1, 5), g.maybe('ANY', 0.3)]]
const DETAILS = ['WITHCOORD', 'WITHDIST', 'WITHHASH']

function radiusOptions(g) {
  const store = () => [g.oneOf('STORE', 'STOREDIST'), key(g)]
  return g.chance(0.75)
    ? g.options(...order(g), ...DETAILS)
    : [g.options(...order(g)), store(), g.maybe('WITHDIST', 0.05)]
}

function area(g, ...options) {
  const from = () => g.oneOf(['FROMMEMBER', g.value()], ['FROMLONLAT', anyPoint(g)])
  const by = () => g.oneOf(['BYRADIUS', size(g), unit(g)], ['BYBOX', size(g), size(g), unit(g)])
  return g.shuffled([
    from(),
    by(),
    g.maybe(from, 0.03),
    g.maybe(by, 0.03),
    g.options(...order(g), ...options),
  ])
}

const has = (args, word) => args.some((arg) => arg.toUpperCase() === word)

/** Members in one place are equally far, and with COUNT Redis sorts in a way that shuffles ties. */
async function mayTie(link, source = '') {
  const { items = [] } = await link.redis.call('ZRANGE', source, 0, -1, 'WITHSCORES')
  const scores = items.flatMap((item) => item.items ?? item).filter((_, i) => i % 2 === 1)
  const cells = scores.map(({ text }) => Math.trunc(Number(text)))
  return new Set(cells).size < cells.length || cells.some((cell) => cell < 2 ** 20)
}

async function expectSameDistances(link, destination) {
  const args = ['ZRANGE', destination, '0', '-1', 'WITHSCORES']
  const [want, got] = await link.both(args)
  const [wanted, gotten] = [want, got].map((reply) => {
    const parts = reply.items.flatMap((item) => item.items ?? item)
    return new Map(entries(reply, 2).map((_, i) => [parts[2 * i].text, Number(parts[2 * i + 1].text)]))
  })
  const isClose = ([member, distance]) => Math.abs(gotten.get(member) - distance) <= distance * 1e-12
  if (![...wanted].every(isClose)) throw new Difference(args, want.raw, got.raw)
}

/** A result that is not exact is removed from both servers, so that later steps still compare. */
const search = (args, sourceAt = 1) => ({
  args,
  alone: true,
  async check(link, words) {
    const ties = has(words, 'COUNT') && (await mayTie(link, words[sourceAt]))
    const [want] = await link.same(words, ties ? shape : undefined)
    if (want.type !== ':' || !(ties || has(words, 'STOREDIST'))) return
    const destination =
      sourceAt === 2 ? words[1] : words[words.findLastIndex((word) => /^STORE/i.test(word)) + 1]
    if (!ties) await expectSameDistances(link, destination)
    await link.same(['DEL', destination])
  },
})

const roundPoint = search((g) => [key(g), anyPoint(g), size(g), unit(g), radiusOptions(g)])
const roundMember = search((g) => [key(g), g.value(), size(g), unit(g), radiusOptions(g)])

export const weight = 0.6

export const families = { geo: (g) => ['GEOADD', g.key('geo'), places(g)] }

export const commands = {
  geoadd: {
    weight: 5,
    args: (g) => [key(g), g.options('NX', 'XX', 'CH'), places(g), g.maybe([anyPoint(g), g.value()])],
  },
  geodist: (g) => [key(g), g.value(), g.value(), g.maybe(unit(g))],
  geohash: members,
  geopos: members,
  georadius: roundPoint,
  georadius_ro: roundPoint,
  georadiusbymember: roundMember,
  georadiusbymember_ro: roundMember,
  geosearch: { weight: 3, ...search((g) => [key(g), area(g, ...DETAILS)]) },
  geosearchstore: search((g) => [key(g), key(g), area(g, 'STOREDIST', g.maybe('WITHHASH', 0.1))], 2),
}
