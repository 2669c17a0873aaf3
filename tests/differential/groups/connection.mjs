import { shape, viewedAs } from '../checks.mjs'

const name = (g) => g.oneOf('worker', 'a-b.c', g.value())
const credentials = (g) => [g.oneOf('default', 'nobody'), g.value()]

/** Each server has its own version, numbers its own clients and has its own modules. */
function helloOutline(reply) {
  if (!reply.items) return reply.raw
  const isOpen = (i) => i % 2 === 1 && ['version', 'id', 'modules'].includes(reply.items[i - 1].text)
  return reply.type + reply.items.map((item, i) => (isOpen(i) ? item.type : item.raw))
}

/** How often this group's commands come, beside those that work on data. */
export const weight = 0.2

export const commands = {
  // Redis omits the error for a wrong password while it has replies to send, so logins are not pipelined.
  auth: { args: (g) => g.oneOf([g.value()], credentials(g)), alone: true },
  client: (g) => [g.maybe('BOGUS')],
  'client|getname': () => [],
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

export const coveredElsewhere = {
  quit: { test: 'tests/e2e/redis-tools.test.mjs', reason: 'it ends the connection' },
}
