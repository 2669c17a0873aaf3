import { readTable } from '../../../scripts/table/read.mjs'
import { help, shape, viewedAs } from '../checks.mjs'
import { isOfModule } from './modules.mjs'

/** The commands that both servers have. MINIUM is Minium's own, and only a sentinel of Redis's lists SENTINEL. */
export const names = readTable()
  .filter((command) => !isOfModule(command))
  .map(({ name }) => name)
  .filter((name) => !/^(minium|sentinel)\b/.test(name))

/** A key spec's notes are help text, and Redis has subcommands that Minium lacks, in no order. */
export function commandView(info) {
  if (!info.items) return info.raw
  const [keySpecs, subcommands] = info.items.slice(8)
  const withoutNotes = ({ items }) => items.slice(items[0].text === 'notes' ? 2 : 0).map(({ raw }) => raw)
  const known = subcommands.items.filter(({ items }) => names.includes(items[0].text))
  const facts = info.items.slice(0, 8).map(({ raw }) => raw)
  return [facts, keySpecs.type, keySpecs.items.map(withoutNotes), known.map(commandView).sort()].join()
}

const listed = (view) => viewedAs((reply) => reply.items?.map(view).join() ?? reply.raw)
const outline = viewedAs(({ type, raw }) => (type === '-' ? raw : type))
const onlyKnown = (reply) =>
  reply.items
    ?.map(({ text }) => text)
    .filter((name) => names.includes(name))
    .sort()
    .join() ?? reply.raw
const keyless = (g) => g.oneOf('PING', 'bogus', 'GET', ['SPUBLISH', 'a', 'b'], ['OBJECT', 'bogus'], 'OBJECT')
const described = { weight: 0.3, args: () => [], check: outline }
const refused = { weight: 0.3, args: () => [] }
const container = (g) => [g.maybe('BOGUS')]

export const weight = 0.1
export const worksOnData = false

export const commands = {
  asking: refused,
  command: { args: () => ['BOGUS'], allowed: (args) => args.length > 1 },
  'command|count': { args: () => [], check: viewedAs(shape) },
  'command|getkeys': (g) => [keyless(g)],
  'command|getkeysandflags': (g) => [keyless(g)],
  'command|help': help,
  'command|info': {
    weight: 3,
    args: (g) => g.times(g.int(1, 3), () => g.oneOf('bogus', 'GET', g.oneOf(...names), g.oneOf(...names))),
    allowed: (args) => args.length > 2,
    check: listed(commandView),
  },
  'command|list': {
    args: (g) =>
      g.maybe(
        [
          'FILTERBY',
          g.oneOf(['ACLCAT', g.oneOf('list', 'ADMIN', 'x')], ['PATTERN', g.pattern()], ['MODULE', 'x']),
        ],
        0.9,
      ),
    check: viewedAs(onlyKnown),
  },
  debug: (g) => [g.oneOf('HELP', ['SLEEP', 0])],
  latency: container,
  'latency|doctor': described,
  'latency|graph': () => ['command'],
  'latency|help': help,
  'latency|histogram': { args: () => ['bogus'], allowed: (args) => args.length > 2 },
  'latency|history': () => ['command'],
  'latency|latest': () => [],
  'latency|reset': (g) => [g.maybe('command')],
  lolwut: {
    ...described,
    args: (g) => [g.maybe(['VERSION', g.oneOf(1, 'x')])],
    allowed: (args) => args.length < 2 || (/^version$/i.test(args[1]) && /^[1x]$/.test(args[2])),
  },
  memory: container,
  'memory|doctor': described,
  'memory|help': help,
  'memory|malloc-stats': described,
  'memory|purge': refused,
  'memory|stats': described,
  'memory|usage': {
    weight: 3,
    args: (g) => [g.anyKey(), g.maybe(() => ['SAMPLES', g.integer(-1, 9)])],
    check: viewedAs(shape),
  },
  module: { args: () => [], allowed: (args) => args.length === 1 },
  'module|load': () => ['none'],
  'module|loadex': () => ['none'],
  'module|unload': () => ['none'],
  readonly: refused,
  readwrite: refused,
}

export const scenarios = {
  async keys(scene) {
    const actor = await scene.actor()
    const any = () => scene.command(({ name }) => names.includes(name))
    await actor.say(scene.g.times(40, () => ['COMMAND', scene.g.oneOf('GETKEYS', 'GETKEYSANDFLAGS'), any()]))
  },
}

const OWN = { test: 'tests/administration.test.mjs', reason: 'its reply describes the server that gives it' }

export const coveredElsewhere = { 'command|docs': OWN, 'module|help': OWN, 'module|list': OWN }
