import { help, sorted, viewedAs } from '../checks.mjs'

const channel = (g) => g.oneOf('a', 'b', 'm1', 'news', '', 'a\0b')
const channels = (g) => g.times(g.int(1, 3), () => channel(g))
const pattern = (g) => g.oneOf('*', 'm?', '[ab]', g.pattern())
const inScenes = (args) => ({ args, onlyInScenes: true })
const listing = { args: (g) => [g.maybe(() => pattern(g))], check: viewedAs(sorted()) }

export const worksOnData = false
export const weight = 0.1

export const commands = {
  psubscribe: inScenes((g) => g.times(g.int(1, 2), () => pattern(g))),
  publish: (g) => [channel(g), g.value()],
  pubsub: (g) => [g.maybe('BOGUS')],
  'pubsub|channels': listing,
  'pubsub|help': help,
  'pubsub|numpat': () => [],
  'pubsub|numsub': (g) => g.maybe(() => channels(g), 0.9),
  'pubsub|shardchannels': listing,
  'pubsub|shardnumsub': (g) => g.maybe(() => channels(g), 0.9),
  punsubscribe: inScenes((g) => [g.maybe(() => pattern(g), 0.8)]),
  spublish: (g) => [channel(g), g.value()],
  ssubscribe: inScenes(channels),
  subscribe: inScenes(channels),
  sunsubscribe: inScenes((g) => g.maybe(() => channels(g), 0.8)),
  unsubscribe: inScenes((g) => g.maybe(() => channels(g), 0.8)),
}

/** Redis walks a hash table to match patterns and to leave all channels, so their order is open. */
const inAnyOrder = (frames) =>
  frames
    .flatMap((frame) =>
      frame.items ? [frame.type + frame.items.length, ...frame.items.map(({ raw }) => raw)] : frame.raw,
    )
    .sort()
    .join('')

const EVENT_CLASSES = [
  'KEA',
  'EA',
  'EAnoc',
  'EAm',
  'KEAnocm',
  'Kg$',
  'Elshz',
  'Exet',
  'KEASTIV',
  'hST',
  'gIV',
  '',
]

export const scenarios = {
  async messages(scene) {
    const { g } = scene
    const [sender, ...listeners] = [await scene.actor(), await scene.actor(), await scene.actor()]
    const command = (listens) => () =>
      scene.command(
        ({ group, name, onlyInScenes }) =>
          group === 'pubsub' && name !== 'pubsub|help' && Boolean(onlyInScenes) === listens,
      )
    const other = () => g.oneOf(['PING'], ['PING', 'x'], ['GET', 'a'], ['PUBLISH', 'a', 'own'], ['RESET'])
    for (let round = 0; round < 3; round++) {
      for (const listener of listeners) {
        await listener.say(
          g.times(g.int(0, 4), () => g.weighted([6, command(true)], [1, other])),
          inAnyOrder,
        )
      }
      await sender.say(g.times(g.int(1, 8), command(false)), inAnyOrder)
    }
    for (const listener of listeners) await listener.say([], inAnyOrder)
  },

  async notifications(scene) {
    const { g } = scene
    const [writer, listener] = [await scene.actor(), await scene.actor()]
    const setting = (classes) => ['CONFIG', 'SET', 'notify-keyspace-events', classes]
    await writer.say([setting(g.oneOf(...EVENT_CLASSES)), ['CONFIG', 'GET', 'notify-keyspace-events']])
    await listener.say([['PSUBSCRIBE', '*']])
    const givesEvents = ({ isExact, worksOnData, notifiesExactly }) =>
      worksOnData && (isExact || notifiesExactly)
    for (let round = 0; round < 12; round++) {
      const command = scene.command(givesEvents)
      await writer.say([command], () => 'the other steps compare replies')
      await listener.say()
    }
    await writer.say([setting('')])
  },
}

export const reset = [['CONFIG', 'SET', 'notify-keyspace-events', '']]
