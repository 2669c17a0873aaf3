import { help, shape, viewedAs } from '../checks.mjs'

/** IDs are few, so that commands meet each other's entries. `ms-*` with this one can always be added. */
const TOP_MS = 20
const ADDS_PER_MS = 6
const LARGEST = '18446744073709551615'
const ODD_IDS = [
  ...`0 0-0 0-1 - + $ > ( (0 1- -1 1--1 1--01 +1-+1 01-02 1-2-3 1-* 1-2-* x ${LARGEST}0`.split(' '),
  ...['', ' 1', '1 ', '1-1\0x', '0'.repeat(128), `1-${LARGEST}`, '300-70000'],
]
const EXTREME_IDS = [LARGEST, `${LARGEST}-${LARGEST}`, `${TOP_MS}-${LARGEST}`, '9223372036854775808-1']
/** Later than any clock, so that `*` counts on from it. */
const FUTURE_MS = 4_102_444_800_000
/** Times are compared to the nearest multiple of this. Those that commands name lie further apart. */
const TIME_GRAIN = 1e7

/** How many entries a round or a scene has asked to add. Half of them start at the top. */
const adds = new WeakMap()

function currentMs(g, added = 0) {
  adds.set(g, (adds.get(g) ?? g.oneOf(0, TOP_MS * ADDS_PER_MS)) + added)
  return Math.min(TOP_MS, 1 + Math.floor(adds.get(g) / ADDS_PER_MS))
}

function plainId(g) {
  const ms = currentMs(g)
  if (ms === TOP_MS && g.chance(0.8)) return `${ms}-${g.int(0, g.oneOf(5, 12, 30))}`
  return g.int(Math.max(1, ms - 6), ms) + g.oneOf('', '-0', '-1', '-1', '-2')
}

const oddId = (g) => (g.chance(0.9) ? g.oneOf(...ODD_IDS) : g.oneOf(...EXTREME_IDS))
const id = (g) => (g.chance(0.97) ? plainId(g) : oddId(g))
const ids = (g) => g.times(g.int(1, 5), () => id(g))
const countedIds = (g, list = ids(g)) => ['IDS', g.chance(0.95) ? list.length : g.integer(0, 3), list]
const bound = (g, extreme) => g.oneOf(extreme, extreme, id(g), `(${id(g)}`)
const key = (g) => g.key('stream')
const groupName = (g) => (g.chance(0.95) ? g.oneOf('g', 'g', 'g', 'h') : g.oneOf('', 'g\0', 'G'))
const group = (g) => [key(g), groupName(g)]
const consumer = (g) => g.oneOf('a', 'a', 'b', 'b', 'ab', '')
const references = (g) => g.maybe(() => g.oneOf('KEEPREF', 'DELREF', 'ACKED'), 0.7)
const count = (g) => ['COUNT', g.integer(-1, 5)]
const entriesRead = (g) => ['ENTRIESREAD', g.integer(-2, 12)]
const place = (g) => g.oneOf(0, 0, '$', id(g))
const minIdle = (g) => g.oneOf(0, 0, 0, 5 * TIME_GRAIN, -1)
const pairs = (g) => g.times(g.oneOf(1, 1, 1, 2), () => [g.chance(0.8) ? 'f' : g.value(), g.value()])

function trimming(g) {
  const threshold = g.chance(0.6) ? ['MAXLEN', g.integer(0, 25)] : ['MINID', id(g)]
  const sign = g.oneOf([], '=', '~', '~')
  const limit = g.maybe(() => ['LIMIT', g.integer(0, 9)], sign === '~' ? 0.4 : 0.03)
  return g.shuffled([threshold.toSpliced(1, 0, sign), limit, references(g)])
}

const addOptions = (g) => [g.maybe('NOMKSTREAM', 0.1), g.maybe(() => trimming(g), 0.15)]
const producer = (g) => g.oneOf('p', 'p', 'q', g.value())
const origin = (g) => g.oneOf(['IDMP', producer(g), g.oneOf(1, 2, 3, g.value())], ['IDMPAUTO', producer(g)])

const retention = (g) =>
  g.options(
    () => ['IDMP-DURATION', g.oneOf(100, 5000, 86_400, 0, 86_401)],
    () => ['IDMP-MAXSIZE', g.integer(0, 4)],
  )

function streams(g, position) {
  const keys = g.times(g.oneOf(1, 1, 2, 3), () => key(g))
  return ['STREAMS', keys, keys.map(position)]
}

function groupRead(g, ...options) {
  const chosen = g.options(
    () => count(g),
    () => count(g),
    g.maybe('NOACK', 0.3),
  )
  const position = () => g.weighted([8, '>'], [1, 0], [1, () => id(g)])
  return [g.shuffled([['GROUP', groupName(g), consumer(g)], chosen, ...options]), streams(g, position)]
}

const block = (g) => g.maybe(() => ['BLOCK', g.oneOf(0, 0, 0, 9 * TIME_GRAIN, -1, 'x')], 0.8)

/** Whether the outcome of a duration would depend on how fast the test runs. */
const isBrief = (word) => Number(word) > 0 && Number(word) < TIME_GRAIN
const after = (args, token) => args.filter((_, i) => args[i - 1]?.toUpperCase() === token)

/** A view in which `mask(items, index)`, where it gives anything, stands for an item. */
function masked(mask) {
  const view = ({ type, items, raw }) =>
    items ? `${type}[${items.map((item, i) => mask(items, i) ?? view(item))}]` : raw
  return view
}

const roughly = ({ text }) => (text < 0 ? text : `~${Math.round(text / TIME_GRAIN)}`)
const follows = (items, i, names) => items[i].type === ':' && names.test(items[i - 1]?.text)
/** The time in a row of an ID, perhaps a consumer or fields, a time and a number of deliveries. */
const isTimeInRow = (items, i) =>
  i === items.length - 2 && /^\$\d+-\d+$/.test(items[0].type + items[0].text) && items[i].type === ':'

const roughIdleness = masked((items, i) =>
  isTimeInRow(items, i) || follows(items, i, /^(idle|inactive)$/) ? roughly(items[i]) : undefined,
)
const roughTimes = masked((items, i) =>
  (isTimeInRow(items, i) || follows(items, i, /-time$/)) && items[i].text > 1e9
    ? roughly(items[i])
    : undefined,
)

/** A log holds neither the configuration, which shapes the nodes, nor the reads that got nothing. */
const durableState = masked((items, i) => (follows(items, i, /^seen-time$|^radix-tree/) ? '' : undefined))

/** Redis's replicas time their consumers by their own clocks. */
const replicatedState = masked((items, i) =>
  follows(items, i, /^(seen|active)-time$|^radix-tree/) ? '' : undefined,
)

/** Only the scenes let a read wait. */
const reading = (args, weight) => ({
  args,
  weight,
  blocks: true,
  allowed: (words) => after(words, 'BLOCK').length < 2 && !after(words, 'BLOCK').some(isBrief),
  check(link, words) {
    const at = words.findIndex((word, i) => /^block$/i.test(word) && /^(0|[1-9]\d*)$/.test(words[i + 1]))
    return link.same(at < 0 ? words : words.toSpliced(at, 2))
  },
})

const inspecting = (args, view, weight = 1) => ({
  args,
  weight,
  check: viewedAs(view),
  notifiesExactly: true,
})

export const families = { stream: (g) => ['XADD', key(g), `${currentMs(g, 1)}-*`, pairs(g)] }

export const readers = {
  stream: {
    args: (name) => ['XINFO', 'STREAM', name, 'FULL', 'COUNT', 0],
    view: durableState,
    acrossServers: roughTimes,
    onReplica: replicatedState,
  },
}

export const opening = (g) => g.times(g.int(0, 8), () => ['XGROUP', 'CREATE', group(g), 0, 'MKSTREAM'])

export const weight = 0.6

export const commands = {
  xack: { weight: 2, args: (g) => [group(g), ids(g)] },
  xackdel: (g) => [group(g), g.shuffled([references(g), countedIds(g)])],
  xadd: {
    weight: 14,
    args: (g) => [
      key(g),
      addOptions(g),
      g.maybe(() => origin(g), 0.02),
      g.chance(0.9) ? `${currentMs(g, 1)}-*` : id(g),
      pairs(g),
    ],
    // The scenes have `*`.
    allowed: (args) => !args.includes('*'),
  },
  xautoclaim: {
    args: (g) => [group(g), consumer(g), minIdle(g), bound(g, '-'), g.options(() => count(g), 'JUSTID')],
    // Redis takes memory for the whole COUNT at the start, and fails or not as the machine allows.
    allowed: (args) => !isBrief(args[4]) && !after(args, 'COUNT').some((n) => n > 1e6 && n < 2 ** 60),
  },
  xcfgset: { weight: 0.3, args: (g) => [key(g), retention(g)] },
  xclaim: {
    weight: 2,
    args: (g) => [
      [group(g), consumer(g), minIdle(g), ids(g)],
      g.options(
        () => ['IDLE', g.oneOf(0, -TIME_GRAIN, 10 * TIME_GRAIN, 100 * TIME_GRAIN)],
        () => ['TIME', g.oneOf(-1, 0, 5, 1e12, FUTURE_MS)],
        () => ['RETRYCOUNT', g.integer(-1, 5)],
        () => g.maybe(['LASTID', id(g)], 0.3),
        'FORCE',
        'JUSTID',
      ),
    ],
    allowed: (args) => ![args[4], ...after(args, 'IDLE')].some(isBrief),
  },
  xdel: (g) => [key(g), ids(g)],
  xdelex: (g) => [key(g), g.shuffled([references(g), countedIds(g)])],
  xgroup: { weight: 0.1, args: (g) => [g.maybe('BOGUS')] },
  'xgroup|create': {
    weight: 2,
    args: (g) => [group(g), place(g), g.options('MKSTREAM', () => entriesRead(g))],
  },
  'xgroup|createconsumer': { weight: 0.4, args: (g) => [group(g), consumer(g)] },
  'xgroup|delconsumer': { weight: 0.4, args: (g) => [group(g), consumer(g)] },
  'xgroup|destroy': { weight: 0.3, args: group },
  'xgroup|help': help,
  'xgroup|setid': (g) => [group(g), place(g), g.options(() => entriesRead(g))],
  // Redis forgets the message of an entry from 1970 at some moment within a second, so only scenes succeed.
  xidmprecord: {
    weight: 0.2,
    args: (g) => [key(g), g.value(), g.value(), g.oneOf('77-77', 'x', '+')],
    allowed: (args) => ['77-77', 'x', '+', undefined].includes(args[4]),
  },
  xinfo: { weight: 0.1, args: (g) => [g.maybe('BOGUS')] },
  'xinfo|consumers': inspecting(group, roughIdleness),
  'xinfo|groups': { weight: 3, args: (g) => [key(g)] },
  'xinfo|help': help,
  'xinfo|stream': inspecting(
    (g) => [key(g), g.maybe(() => ['FULL', g.maybe(() => count(g))])],
    roughTimes,
    2,
  ),
  xlen: (g) => [key(g)],
  xnack: (g) => [
    group(g),
    g.oneOf('SILENT', 'FAIL', 'FATAL'),
    g.shuffled([countedIds(g), g.options('FORCE', () => ['RETRYCOUNT', g.integer(-1, 5)])]),
  ],
  xpending: {
    ...inspecting(
      (g) => {
        const range = [bound(g, '-'), bound(g, '+'), g.integer(-1, 9), g.maybe(() => consumer(g))]
        return [group(g), g.maybe([g.maybe(['IDLE', minIdle(g)], 0.3), range], 0.7)]
      },
      roughIdleness,
      2,
    ),
    allowed: (args) => !after(args, 'IDLE').some(isBrief),
  },
  xrange: (g) => [key(g), bound(g, '-'), bound(g, '+'), g.options(() => count(g))],
  xread: reading(
    (g) => [g.shuffled([g.options(() => count(g)), block(g)]), streams(g, () => g.oneOf('$', '+', id(g)))],
    1,
  ),
  xreadgroup: reading((g) => groupRead(g, block(g)), 5),
  xrevrange: (g) => [key(g), bound(g, '+'), bound(g, '-'), g.options(() => count(g))],
  xsetid: {
    weight: 0.5,
    args: (g) => [
      key(g),
      id(g),
      g.options(
        () => ['ENTRIESADDED', g.integer(-1, 40)],
        () => ['MAXDELETEDID', id(g)],
      ),
    ],
  },
  xtrim: (g) => [key(g), trimming(g)],
}

const eachIn = (view) => (frames) => frames.map(view).join()

export const scenarios = {
  /** Reads that claim, and the notifications of reads. */
  async claimingReads(scene) {
    const { g } = scene
    const [reader, listener] = [await scene.actor(), await scene.actor()]
    await reader.say([['CONFIG', 'SET', 'notify-keyspace-events', 'Etmn']])
    await listener.say([['PSUBSCRIBE', '*']])
    const claim = () => g.maybe(['CLAIM', g.weighted([9, minIdle(g)], [1, 'x'])], 0.8)
    const step = () =>
      g.weighted(
        [4, () => ['XREADGROUP', groupRead(g, claim())]],
        [1, () => ['XREAD', g.maybe(claim, 0.3), streams(g, () => id(g))]],
        [8, () => scene.dataCommands(1, ['stream'])[0]],
      )
    for (const command of g.times(15, step)) {
      await reader.say([command], eachIn(roughIdleness))
      await listener.say()
    }
    await reader.say([['CONFIG', 'SET', 'notify-keyspace-events', '']])
  },

  /** IDs that the server chooses, and producers that repeat themselves. */
  async producers(scene, remembered = 100) {
    const { g } = scene
    const [writer, name] = [await scene.actor(), 'produced']
    const setting = (size) => ['CONFIG', 'SET', 'stream-idmp-maxsize', size, 'stream-idmp-duration', 100]
    await writer.say(
      [
        ['XADD', name, '*', pairs(g)],
        ['DEL', name],
      ],
      eachIn(shape),
    )
    await writer.say([setting(remembered), ['XADD', name, FUTURE_MS, pairs(g)]])
    await writer.say([setting(100)])
    const content = () => g.times(g.int(1, 2), () => [g.oneOf('f', 'g'), g.oneOf(1, 'v')])
    const entry = () => `${FUTURE_MS}-${g.int(0, 9)}`
    const step = () =>
      g.weighted(
        [
          12,
          () => [
            'XADD',
            name,
            g.shuffled([addOptions(g), g.maybe(origin(g), 0.9), g.maybe(origin(g), 0.03)]),
            '*',
            content(),
          ],
        ],
        [3, () => ['XIDMPRECORD', name, producer(g), g.oneOf(1, 2, 3, ''), entry()]],
        [1, () => ['XCFGSET', name, retention(g)]],
        [1, () => ['XDEL', name, entry()]],
        [2, ['XINFO', 'STREAM', name]],
      )
    await writer.say(g.times(30, step))
  },

  forgottenProducers: (scene) => scenarios.producers(scene, 2),
}
