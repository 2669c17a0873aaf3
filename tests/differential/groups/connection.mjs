import { help, shape, viewedAs } from '../checks.mjs'

const name = (g) => g.oneOf('worker', 'a-b.c', g.value())
const credentials = (g) => [g.oneOf('default', 'nobody'), g.value()]

/** Each server has its own version, numbers its own clients and has its own modules. */
function helloOutline(reply) {
  if (!reply.items) return reply.raw
  const isOpen = (i) => i % 2 === 1 && ['version', 'id', 'modules'].includes(reply.items[i - 1].text)
  return reply.type + reply.items.map((item, i) => (isOpen(i) ? item.type : item.raw))
}

const inScenes = (args) => ({ args, onlyInScenes: true })
const prefix = (g) => ['PREFIX', g.oneOf('list', 'l', 'string:', 'hash', 'z', '')]

const KILL_FILTERS = [
  (g) => ['TYPE', g.oneOf('normal', 'PUBSUB', 'slave', 'bogus')],
  (g) => ['USER', g.oneOf('default', 'nobody')],
  (g) => [g.oneOf('ADDR', 'LADDR'), '127.0.0.1:1'],
  (g) => ['SKIPME', g.oneOf('YES', 'NO', 'x')],
  (g) => ['MAXAGE', g.integer(-1, 9)],
]

/** The fields of CLIENT INFO that do not describe the server's own buffers and sockets. */
const commonFields = ({ type, text }) =>
  type + (text.match(/ (name|flags|db|[ps]?sub|multi|watch|cmd|user|redir|resp|lib-\w+)=\S*/g) ?? text)

/** How often this group's commands come, beside those that work on data. */
export const weight = 0.2
export const worksOnData = false

export const commands = {
  // Redis omits the error for a wrong password while it has replies to send, so logins are not pipelined.
  auth: { args: (g) => g.oneOf([g.value()], credentials(g)), alone: true },
  client: (g) => [g.maybe('BOGUS')],
  'client|caching': inScenes((g) => [g.oneOf('YES', 'YES', 'NO', 'NO', 'BOGUS')]),
  'client|getname': () => [],
  'client|getredir': () => [],
  'client|help': help,
  'client|info': { args: () => [], check: viewedAs(commonFields) },
  'client|kill': {
    allowed: (args) => args.length < 4 || (/^id$/i.test(args[2]) && !/^[1-9]\d{0,7}$/.test(args[3])),
    args: (g) =>
      g.oneOf(
        ['127.0.0.1:1'],
        ['ID', g.oneOf(999_999_999, 0, 'x'), g.options(...KILL_FILTERS.map((filter) => () => filter(g)))],
      ),
  },
  'client|list': {
    args: (g) => g.oneOf(['TYPE', g.oneOf('MASTER', 'replica', 'BOGUS')], ['ID', 999_999_999, g.maybe('x')]),
    allowed: (args) => args.length > 3 && !args.some((arg) => /^\d{1,8}$/.test(arg)),
  },
  'client|no-evict': (g) => [g.oneOf('ON', 'OFF', 'BOGUS')],
  'client|no-touch': (g) => [g.oneOf('OFF', 'BOGUS')],
  'client|pause': {
    args: (g) => [g.oneOf(0, -1, 'x', '1.5'), g.maybe(() => g.oneOf('WRITE', 'ALL', 'BOGUS'))],
    // A pause of no length lasts in Redis until it next looks at the clock.
    allowed: (args) => !/^\d+$/.test(args[2]) || /bogus/i.test(args[3]),
  },
  'client|reply': inScenes((g) => [g.oneOf('ON', 'OFF', 'SKIP', 'SKIP', 'BOGUS')]),
  'client|tracking': inScenes((g) => [
    g.oneOf('ON', 'ON', 'ON', 'OFF'),
    g.oneOf([], [], 'OPTIN', 'OPTOUT', 'BCAST', ['BCAST', prefix(g), g.maybe(() => prefix(g))], () =>
      g.options('BCAST', 'OPTIN', 'OPTOUT', () => prefix(g)),
    ),
    g.maybe('NOLOOP', 0.3),
  ]),
  'client|trackinginfo': () => [],
  'client|unpause': () => [],
  'client|id': { args: () => [], check: viewedAs(shape) },
  'client|setinfo': (g) => [g.oneOf('LIB-NAME', 'LIB-VER', 'BOGUS'), name(g)],
  'client|setname': (g) => [name(g)],
  echo: (g) => [g.value()],
  hello: {
    args: (g) =>
      g.maybe(
        () => [
          g.integer(1, 4),
          g.options(
            () => ['AUTH', credentials(g)],
            () => ['SETNAME', name(g)],
          ),
        ],
        0.9,
      ),
    alone: true,
    check: viewedAs(helloOutline),
  },
  'no-such-command': (g) => g.times(g.int(0, 4), () => g.value()),
  ping: (g) => [g.maybe(() => g.value())],
  reset: () => [],
  select: { weight: 3, args: (g) => [g.database()] },
}

/** Redis groups the keys of a broadcast by when it wakes, and gives a RESP2 target the null of RESP3. */
const sameKeys = (frames) =>
  frames
    .flatMap((frame) =>
      /invalidate\r/.test(frame.raw) ? (frame.items.at(-1).items ?? { raw: 'all keys' }) : frame,
    )
    .map(({ raw }) => raw)
    .join('')

export const scenarios = {
  async tracking(scene) {
    const { g } = scene
    const [writer, target] = [await scene.actor(), await scene.actor()]
    const reader = await scene.actor(g.oneOf(2, 3, 3))
    const named = (wanted) => scene.command(({ name }) => name === wanted)
    const redirect = g.maybe(['REDIRECT', target.id], 0.4)
    await target.say(g.maybe([['SUBSCRIBE', '__redis__:invalidate']], 0.8))
    for (let round = 0; round < 4; round++) {
      if (round === 0 || g.chance(0.3)) await reader.say([[named('client|tracking'), redirect]])
      if (redirect.length === 0)
        await reader.say([
          ['CLIENT', 'TRACKINGINFO'],
          ['CLIENT', 'GETREDIR'],
        ])
      for (const actor of [reader, reader, reader, writer, writer, writer]) {
        const caching = actor === reader ? g.maybe(() => [named('client|caching')]) : []
        await actor.say([...caching, ...scene.dataCommands(1, ['string', 'list'])], sameKeys)
      }
      await writer.say(g.maybe([['FLUSHDB']], 0.05))
      await reader.say([], sameKeys)
      await target.say([], sameKeys)
    }
  },

  async silence(scene) {
    const actor = await scene.actor()
    const step = () =>
      scene.g.oneOf(
        () => scene.command(({ name }) => name === 'client|reply'),
        () => scene.dataCommands(1)[0],
      )
    await actor.say([...scene.g.times(10, step), ['CLIENT', 'REPLY', 'ON']])
  },
}

export const coveredElsewhere = {
  quit: { test: 'tests/e2e/redis-tools.test.mjs', reason: 'it ends the connection' },
}
