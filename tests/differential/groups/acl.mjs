import { help, savesSettings, shape, viewedAs } from '../checks.mjs'

const USERS = ['alice', 'bob']
const HASH_OF_A = 'ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb'
const words = (text) => text.split(' ')

const CATEGORIES = words(
  'all read WRITE keyspace string list set hash sortedset pubsub fast slow blocking admin',
)
const COMMANDS = words(
  'get SET del lpush object object|encoding config|get client select select|0 get|string:1',
)
const KEY_PATTERNS = words('* list:* string:* s* *:1 *:[12] hash:? set:1')
const CHANNELS = words('news n* news.1 other *')
const MISTAKES = [
  ...words('+ +@ +nope -@nope +get| -get|a +config|x +config|get|x % %X~a %RR~a %R #ab !ab ( ) (on)'),
  '~a b',
  '&a b',
  '',
]

const user = (g) => g.oneOf(...USERS)
const sign = (g) => g.oneOf('+', '+', '-')

const selectorRule = (g) =>
  g.weighted(
    [5, () => `${sign(g)}@${g.oneOf(...CATEGORIES)}`],
    [3, () => sign(g) + g.oneOf(...COMMANDS)],
    [5, () => g.oneOf('~', '~', '%R~', '%W~', '%rw~') + g.oneOf(...KEY_PATTERNS)],
    [2, () => `&${g.oneOf(...CHANNELS)}`],
    [
      2,
      () => g.oneOf(...words('allkeys resetkeys RESETKEYS allchannels resetchannels allcommands nocommands')),
    ],
  )

function selector(g) {
  const text = `(${g.times(g.int(0, 4), () => selectorRule(g)).join(' ')})`
  return g.oneOf(text, words(text))
}

const rule = (g) =>
  g.weighted(
    [20, () => selectorRule(g)],
    [3, () => selector(g)],
    [3, () => g.oneOf(...words('on OFF nopass resetpass reset clearselectors skip-sanitize-payload'))],
    [3, () => g.oneOf('>a', '>B', '<a', `#${HASH_OF_A}`, `!${HASH_OF_A}`)],
    [1, () => g.oneOf(...MISTAKES)],
  )

const channelCommand = (g) => [
  g.oneOf('PUBLISH', 'SPUBLISH', 'SUBSCRIBE', 'PSUBSCRIBE'),
  g.times(2, () => g.oneOf(...CHANNELS)),
]
const inScenes = (args) => ({ args, onlyInScenes: true })

export const weight = 0.3
export const worksOnData = false
export const reset = [['ACL', 'DELUSER', ...USERS]]

export const commands = {
  acl: (g) => [g.maybe('BOGUS')],
  'acl|cat': {
    args: (g) => [g.maybe('bogus')],
    // Redis has more commands to list.
    allowed: (args) => !CATEGORIES.includes(args[2]),
    // The reference Redis has no modules, and so lacks their categories.
    check: viewedAs(
      ({ items, raw }) =>
        items
          ?.flatMap((it) =>
            /^(json|search|bloom|cuckoo|cms|topk|tdigest|timeseries)$/.test(it.text) ? [] : it.raw,
          )
          .join() ?? raw,
    ),
  },
  'acl|deluser': { weight: 0.3, args: (g) => [g.oneOf(user(g), 'default', 'nobody'), g.maybe(user(g))] },
  'acl|dryrun': {
    weight: 3,
    args: (g) => [user(g), g.oneOf(channelCommand(g), ['SELECT', g.int(0, 1)], 'bogus', 'GET')],
  },
  'acl|genpass': {
    args: (g) => [g.maybe(() => g.integer(-1, 4100))],
    check: viewedAs(({ raw }) => raw.replace(/\r\n[0-9a-f]+\r\n$/, '')),
  },
  'acl|getuser': { weight: 3, args: (g) => [g.oneOf(user(g), user(g), 'default')] },
  'acl|help': help,
  'acl|list': () => [],
  'acl|load': () => [],
  'acl|log': inScenes((g) => [g.maybe(() => g.integer(-1, 12))]),
  'acl|save': savesSettings,
  'acl|setuser': {
    weight: 8,
    args: (g) => [user(g), g.times(g.int(0, 5), () => rule(g))],
    allowed: ([, , name]) => USERS.includes(name),
  },
  'acl|users': () => [],
  'acl|whoami': () => [],
}

/** Ids go on from earlier scenes, and times and addresses are each server's own. */
function logView(frames) {
  const isOpen = (name) => /^(age|client|entry|timestamp)-/.test(name.text)
  const entryView = ({ items }) =>
    items.map((item, i) => (i % 2 === 1 && isOpen(items[i - 1]) ? shape(item) : item.raw))
  return frames.map(({ raw, items }) => items?.map(entryView) ?? raw).join('')
}

/** The harness needs PING. */
const setRules = (g, ...first) => [
  ['ACL', 'SETUSER', 'alice', first],
  ...g.times(g.int(1, 6), () => ['ACL', 'SETUSER', 'alice', g.chance(0.8) ? selectorRule(g) : selector(g)]),
  ['ACL', 'SETUSER', 'alice', '+ping', '+multi', '+exec'],
]

export const scenarios = {
  async rights(scene) {
    const { g } = scene
    const [admin, alice] = [await scene.actor(), await scene.actor()]
    const start = ['reset', 'on', '>secret', g.maybe('+@all', 0.7)]
    await admin.say([['ACL', 'LOG', 'RESET'], ...setRules(g, start)])
    await alice.say([['AUTH', 'alice', 'secret']])
    await admin.say(scene.dataCommands(12).map((args) => ['ACL', 'DRYRUN', 'alice', args]))
    await alice.say([...scene.dataCommands(10), ['PUBLISH', g.oneOf(...CHANNELS), 'x'], ['ACL', 'WHOAMI']])
    // A transaction is checked as it is queued, and again as it runs.
    await alice.say([['MULTI'], ...scene.dataCommands(2), ['EXEC']])
    await admin.say([['ACL', 'SETUSER', 'alice', '+@all', 'allkeys', 'clearselectors']])
    await alice.queue([['MULTI'], ...scene.dataCommands(3)])
    // Redis 8.8.0 does not check the keys again.
    await admin.say([['ACL', 'SETUSER', 'alice', `-@${g.oneOf('read', 'write', 'keyspace')}`]])
    await alice.say([['EXEC']])
    await admin.say([scene.command(({ name }) => name === 'acl|log')], logView)
  },

  async blockedWithoutRights(scene) {
    const [admin, alice] = [await scene.actor(), await scene.actor()]
    await admin.say([
      ['DEL', 'queue'],
      ['ACL', 'SETUSER', 'alice', 'reset', 'on', 'nopass', '+@all', '~*'],
    ])
    await alice.say([['AUTH', 'alice', 'any']])
    await alice.begin(['BLPOP', 'queue', 0])
    const change = scene.g.oneOf('-blpop', 'resetkeys', ['resetkeys', '%R~*'], '-get')
    await admin.say([
      ['ACL', 'SETUSER', 'alice', change],
      ['RPUSH', 'queue', 'job'],
      ['DEL', 'queue'],
    ])
    await alice.say()
  },
}
