// node-redis's cluster and sentinel clients first ask where the data is. A store of a test is neither a cluster's node
// nor a sentinel, so each such question becomes a script with the answer. It keeps its place among the replies.
import { encodeCommands } from '../resp/request-writer.js'
import { SLOTS } from '../routing/slots.js'
import type { Rewrite } from './socket.js'

const CLUSTER_SLOTS = /^\*2\r\n\$7\r\nCLUSTER\r\n\$5\r\nSLOTS\r\n$/
const SENTINEL = /^\*3\r\n\$8\r\nSENTINEL\r\n\$\d+\r\n(MASTER|SENTINELS|REPLICAS)\r\n\$\d+\r\n(.*)\r\n$/

const script = (lua: string, ...args: string[]): Uint8Array => encodeCommands([['EVAL', lua, '0', ...args]])

/** One node has all the slots. */
export const asCluster =
  (host: string, port: number): Rewrite =>
  (command) =>
    CLUSTER_SLOTS.test(command)
      ? script(
          `return {{0, ${SLOTS - 1}, {ARGV[1], tonumber(ARGV[2]), ARGV[3]}}}`,
          host,
          `${port}`,
          '0'.repeat(40),
        )
      : command

/** One primary has no replicas, and no other sentinel watches it. */
export const asSentinel: Rewrite = (command) => {
  const [, question, name = ''] = SENTINEL.exec(command) ?? []
  if (question === undefined) return command
  if (question !== 'MASTER') return script('return {}')
  return script("return {map = {name = ARGV[1], ip = 'localhost', port = '6379', flags = 'master'}}", name)
}
