import { viewedAs } from '../checks.mjs'

const PEERS = {
  test: 'tests/replication/peers.test.mjs',
  reason: 'it changes the roles of servers or connections',
}

export const worksOnData = false
export const weight = 0.1

/** With no replica, or as many as a replicated round has, none of these waits or changes a role. */
export const commands = {
  wait: {
    args: (g) => [g.oneOf(0, 0, -1, 'x'), g.oneOf(0, 1, -1, 'x')],
    check: viewedAs(errorOrType),
    allowed: waitsForNone(1),
  },
  waitaof: {
    args: (g) => [g.oneOf(0, 0, 2, 'x'), g.oneOf(0, 0, -1, 'x'), g.oneOf(0, 1, -1, 'x')],
    check: viewedAs(errorOrType),
    allowed: (args) => waitsForNone(1)(args) && waitsForNone(2)(args),
  },
  replconf: {
    args: (g) =>
      g.times(g.int(0, 2), () =>
        g.oneOf(
          ['listening-port', g.oneOf(1, 'x')],
          ['capa', 'any'],
          ['rdb-only', g.oneOf(0, 2)],
          ['bogus', 1],
        ),
      ),
  },
  role: { args: () => [], check: viewedAs((reply) => reply.items?.[0].raw ?? reply.raw) },
  failover: {
    args: (g) => g.oneOf('ABORT', ['TIMEOUT', g.oneOf(0, 'x')], ['TO', 'host', 'x'], ['FORCE', 'FORCE']),
    allowed: (args) =>
      args.length > 1 && !args.some((word) => Number(word) > 0) && args.join() !== `${args[0]},FORCE`,
  },
  slaveof: {
    args: (g) => g.oneOf(['NO', 'ONE'], ['host', 'x']),
    allowed: (args) => Number.isNaN(Number.parseInt(args[2], 10)),
  },
}

function errorOrType({ type, raw }) {
  return type === '-' ? raw : type
}

function waitsForNone(index) {
  return (args) => !(Number(args[index]) > 0)
}

export const coveredElsewhere = {
  replicaof: PEERS,
  sync: PEERS,
  psync: { ...PEERS, through: 'REPLICAOF' },
}
