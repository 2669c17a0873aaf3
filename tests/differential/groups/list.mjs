const key = (g) => g.key('list')
const side = (g) => g.oneOf('LEFT', 'RIGHT')
const push = (g) => [key(g), g.some(() => g.value())]
const pop = (g) => [key(g), g.maybe(() => g.integer(0, 4))]

export const families = { list: (g) => ['RPUSH', push(g)] }

export const readers = { list: { args: (name) => ['LRANGE', name, 0, -1] } }

export const commands = {
  lindex: (g) => [key(g), g.index()],
  linsert: { weight: 2, args: (g) => [key(g), g.oneOf('BEFORE', 'AFTER'), g.value(), g.value()] },
  llen: (g) => [key(g)],
  lmove: (g) => [key(g), key(g), side(g), side(g)],
  lmpop: (g) => [g.countedKeys(() => key(g)), side(g), g.options(() => ['COUNT', g.integer(0, 4)])],
  lpop: pop,
  lpos: (g) => [
    key(g),
    g.value(),
    g.options(
      () => ['RANK', g.integer(-3, 3)],
      () => ['COUNT', g.integer(-1, 4)],
      () => ['MAXLEN', g.integer(-1, 12)],
    ),
  ],
  lpush: { weight: 3, args: push },
  lpushx: push,
  lrange: { weight: 2, args: (g) => [key(g), g.index(), g.index()] },
  lrem: (g) => [key(g), g.integer(-3, 3), g.value()],
  lset: (g) => [key(g), g.index(), g.value()],
  ltrim: (g) => [key(g), g.oneOf([g.index(), g.index()], [g.int(0, 2), g.int(-3, -1)])],
  rpop: pop,
  rpoplpush: (g) => [key(g), key(g)],
  rpush: { weight: 3, args: push },
  rpushx: push,
}
