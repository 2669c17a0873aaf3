import { shape, sorted, viewedAs } from '../checks.mjs'

/** Each encoding threshold: Redis's default, then values that a few commands will cross. */
const THRESHOLDS = {
  'hash-max-listpack-entries': [512, 0, 3, 8],
  'hash-max-listpack-value': [64, 0, 8, 20],
  'list-max-listpack-size': [-2, -1, 1, 4, 8],
  'set-max-intset-entries': [512, 0, 3, 8],
  'set-max-listpack-entries': [128, 0, 3, 8],
  'set-max-listpack-value': [64, 0, 8, 20],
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
const mayBeGlob = (arg) => /[*?[]/.test(arg)

/** Puts a server back as it started. */
export const reset = [['FLUSHALL'], setThresholds(([standard]) => standard).flat(2)]

/** Half of the rounds start by lowering thresholds. */
export const opening = (g) => g.maybe(() => [setThresholds((values) => g.oneOf(...values))])

export const weight = 0.15

export const commands = {
  config: (g) => [g.maybe('BOGUS')],
  'config|get': {
    args: (g) =>
      g.times(g.int(1, 2), () => g.oneOf(threshold(g), threshold(g).toUpperCase(), 'bogus', 'zset-max-l*')),
    // Redis has many parameters that mean nothing to Minium, and a loose pattern would list them.
    allowed: (args) => args.every((arg) => !mayBeGlob(arg) || arg.startsWith('zset-max-l')),
    check: viewedAs(sorted(2)),
  },
  'config|set': (g) =>
    g.times(g.int(1, 2), () => [
      g.chance(0.9) ? threshold(g) : 'bogus',
      g.oneOf(g.int(-1, 9), g.int(0, 9), 'x', '1kb'),
    ]),
  dbsize: { weight: 3, args: () => [] },
  flushall: flush,
  flushdb: flush,
  lastsave: { args: () => [], check: viewedAs(shape) },
  swapdb: (g) => [g.database(), g.database()],
  time: { args: () => [], check: viewedAs(shape) },
}

const SAVES = { test: 'tests/e2e/files.test.mjs', reason: 'its reply depends on whether a save is under way' }

export const coveredElsewhere = {
  bgrewriteaof: SAVES,
  bgsave: SAVES,
  save: SAVES,
  info: { test: 'tests/e2e/redis-tools.test.mjs', reason: 'its figures describe the server that gives them' },
  shutdown: { test: 'tests/e2e/redis-tools.test.mjs', reason: 'it ends the server' },
}
