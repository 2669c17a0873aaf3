import { help, savesSettings, shape, sorted, viewedAs } from '../checks.mjs'

/** Each encoding threshold: Redis's default, then values that a few commands will cross. */
const THRESHOLDS = {
  'hash-max-listpack-entries': [512, 0, 3, 8],
  'hash-max-listpack-value': [64, 0, 8, 20],
  'hll-sparse-max-bytes': [3000, 3000, 0, 40, 200],
  'list-compress-depth': [0, 1, 1, 2],
  'list-max-listpack-size': [-2, -1, 1, 4, 8],
  'set-max-intset-entries': [512, 0, 3, 8],
  'set-max-listpack-entries': [128, 0, 3, 8],
  'set-max-listpack-value': [64, 0, 8, 20],
  'stream-node-max-bytes': [4096, 0, 90, 300],
  'stream-node-max-entries': [100, 0, 1, 3, 8],
  'zset-max-listpack-entries': [128, 0, 3, 8],
  'zset-max-listpack-value': [64, 0, 8, 20],
}

const setThresholds = (choose) => [
  'CONFIG',
  'SET',
  Object.entries(THRESHOLDS).map(([name, values]) => [name, choose(values)]),
]
const threshold = (g) => g.oneOf(...Object.keys(THRESHOLDS))
const flush = { weight: 0.1, args: (g) => g.options('SYNC', 'ASYNC') }
/** Minium refuses these on purpose: see docs/differences.md. */
const isMisreadSize = (arg) => /^[kmg]?b?$|\0|\d{19}/i.test(arg)
const mayBeGlob = (arg) => /[*?[]/.test(arg)

/** Puts a server back as it started. */
export const reset = [['FLUSHALL'], setThresholds(([standard]) => standard).flat(2)]

/** Half of the rounds start by lowering thresholds. */
export const opening = (g) => g.maybe(() => [setThresholds((values) => g.oneOf(...values))])

export const weight = 0.15
export const worksOnData = false

export const commands = {
  config: (g) => [g.maybe('BOGUS')],
  'config|get': {
    args: (g) =>
      g.times(g.int(1, 2), () => g.oneOf(threshold(g), threshold(g).toUpperCase(), 'bogus', 'zset-max-l*')),
    // A loose pattern would list Minium's own parameters and defaults. See parameters.test.mjs.
    allowed: (args) => args.every((arg) => !mayBeGlob(arg) || arg.startsWith('zset-max-l')),
    check: viewedAs(sorted(2)),
  },
  'config|help': help,
  'config|resetstat': () => [],
  'config|rewrite': savesSettings,
  'config|set': {
    args: (g) =>
      g.times(g.int(1, 2), () => [
        g.chance(0.9) ? threshold(g) : 'bogus',
        g.oneOf(g.int(-1, 9), g.int(0, 9), 'x', '1kb'),
      ]),
    allowed: (args) => !args.some((arg, at) => /-(bytes|value)$/.test(args[at - 1]) && isMisreadSize(arg)),
  },
  dbsize: { weight: 3, args: () => [] },
  flushall: flush,
  flushdb: flush,
  lastsave: { args: () => [], check: viewedAs(shape) },
  monitor: { args: () => [], onlyInScenes: true },
  slowlog: (g) => [g.maybe('BOGUS')],
  'slowlog|get': { args: (g) => [g.maybe(() => g.integer(-2, 4))], onlyInScenes: true },
  'slowlog|help': help,
  'slowlog|len': { args: () => [], onlyInScenes: true },
  'slowlog|reset': () => [],
  swapdb: (g) => [g.database(), g.database()],
  time: { args: () => [], check: viewedAs(shape) },
}

/** Times, ids and addresses are each server's own. */
const withoutTimes = (frames) =>
  frames
    .filter(({ raw }) => !raw.includes('"PING"'))
    .map(({ raw }) => raw.replace(/^\+[\d.]+ \[(\d+) \S+\]/, '+$1'))
    .join('')
const loggedWords = (frames) =>
  frames.map(({ raw, items }) => items?.map((entry) => entry.items[3].raw) ?? raw).join('')
const logAbove = (microseconds) => ['CONFIG', 'SET', 'slowlog-log-slower-than', microseconds]

/** Parameters that no other command shows, each with its default and then other values. */
const SETTINGS = {
  'acl-pubsub-default': ['resetchannels', 'ALLCHANNELS', 'x'],
  'acllog-max-len': [128, 0, -1],
  'client-output-buffer-limit': [
    'slave 256mb 64mb 60',
    'replica 1g 5k 0',
    'master 1 1 1',
    'normal 1',
    'pubsub x 1 1',
  ],
  'lazyfree-lazy-user-del': ['no', 'YES', 1],
  maxclients: [1000, 0, 'x'],
  timeout: [0, 100_000, -1],
}

export const scenarios = {
  async settings(scene) {
    const actor = await scene.actor()
    const [name, values] = scene.g.oneOf(...Object.entries(SETTINGS))
    const change = (value) => [
      ['CONFIG', 'SET', name, value],
      ['CONFIG', 'GET', name],
    ]
    const fixed = ['CONFIG', 'SET', scene.g.oneOf('dir', 'dbfilename', 'aclfile', 'databases'), 1]
    await actor.say([...[values[0], scene.g.oneOf(...values), values[0]].flatMap(change), fixed])
  },

  async monitor(scene) {
    const [writer, watcher] = [await scene.actor(), await scene.actor()]
    await watcher.say([['MONITOR']], withoutTimes)
    const secrets = [
      ['AUTH', 'default', 'x'],
      ['SELECT', 1],
    ]
    await writer.say([...scene.dataCommands(8), ...secrets, ['MULTI'], ...scene.dataCommands(2), ['EXEC']])
    await watcher.say([['RESET']], withoutTimes)
  },

  async slowlog(scene) {
    const actor = await scene.actor()
    // Redis logs some commands as it rewrote them for its replicas.
    const reads = scene.g.times(4, () => [
      scene.g.oneOf('EXISTS', 'ECHO', 'MGET'),
      scene.g.some(() => scene.g.value()),
    ])
    await actor.say([['SLOWLOG', 'RESET'], logAbove(0), ...reads, logAbove(10_000_000)])
    await actor.say(
      scene.g.times(3, () => scene.command(({ name }) => /^slowlog\|(get|len)/.test(name))),
      loggedWords,
    )
  },
}

const SAVES = { test: 'tests/e2e/files.test.mjs', reason: 'its reply depends on whether a save is under way' }

export const coveredElsewhere = {
  bgrewriteaof: SAVES,
  bgsave: SAVES,
  save: SAVES,
  info: { test: 'tests/e2e/redis-tools.test.mjs', reason: 'its figures describe the server that gives them' },
  shutdown: { test: 'tests/e2e/redis-tools.test.mjs', reason: 'it ends the server' },
}
