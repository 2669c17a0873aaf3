import { SLOTS } from './routing/slots.js'
import type {
  ClusterOptions,
  SentinelGroupOptions,
  TestCluster,
  TestNode,
  TestSentinelGroup,
} from './testing/api.js'
import { all, Fleet, flagsOf, isLinked, until } from './testing/fleet.js'

export type * from './testing/api.js'

/** Resolves once every slot is served and every replica is in step. */
export function startCluster({
  primaries = 3,
  replicas = 1,
  config,
}: ClusterOptions = {}): Promise<TestCluster> {
  return Fleet.start(async (fleet) => {
    if (!(primaries >= 1)) throw new TypeError('A cluster needs a primary')
    const flags = flagsOf({ 'cluster-node-timeout': 1000, ...config, 'cluster-enabled': 'yes' })
    const [heads, followers] = [
      await fleet.add(primaries, flags),
      await fleet.add(primaries * replicas, flags),
    ]
    const nodes = [...heads, ...followers]
    const [first] = nodes as [TestNode]
    for (const [index, { db }] of nodes.entries()) {
      const start = (index: number): number => Math.round((index * SLOTS) / primaries)
      await db.call('CLUSTER', 'SET-CONFIG-EPOCH', index + 1)
      if (index < primaries) await db.call('CLUSTER', 'ADDSLOTSRANGE', start(index), start(index + 1) - 1)
    }
    for (const { db } of nodes.slice(1)) await db.call('CLUSTER', 'MEET', first.host, first.port)

    const allSee = (pattern: RegExp, count: number): Promise<boolean> =>
      all(nodes, async ({ db }) => ((await db.cluster('NODES')).match(pattern)?.length ?? 0) === count)
    await until('the nodes to meet', () => allSee(/ connected/g, nodes.length))
    for (const [index, { db }] of followers.entries()) {
      await db.cluster('REPLICATE', await (heads[index % primaries] as TestNode).db.cluster('MYID'))
    }
    await until(
      'the replicas to sync',
      async () => (await all(followers, isLinked)) && allSee(/slave /g, followers.length),
    )
    await until('the cluster', () =>
      all(nodes, async ({ db }) => (await db.cluster('INFO')).includes('state:ok')),
    )

    const primaryOf = (key: string): Promise<TestNode> =>
      until(`a node to serve ${key}`, async () => {
        for (const node of nodes.filter(({ isUp }) => isUp)) {
          if (await node.db.exists(key).then(Number.isInteger, () => false)) return node
        }
        return undefined
      })
    return { nodes, primaryOf }
  })
}

/** Resolves once every replica is in step, and every sentinel knows them and its peers. */
export function startSentinelGroup(options: SentinelGroupOptions = {}): Promise<TestSentinelGroup> {
  const { name = 'mymaster', replicas = 2, sentinels: count = 3, config = {}, watch } = options
  return Fleet.start(async (fleet) => {
    if (!(count >= 1)) throw new TypeError('A group needs a sentinel')
    const [first] = (await fleet.add(1, flagsOf(config))) as [TestNode]
    const address = [first.host, String(first.port)]
    const followers = await fleet.add(replicas, [...flagsOf(config), ['replicaof', ...address]])
    await until('the replicas to sync', () => all(followers, isLinked))

    const quorum = Math.floor(count / 2) + 1
    const settings = flagsOf({ 'down-after-milliseconds': 1000, 'failover-timeout': 5000, ...watch })
    const directives = [['monitor', ...address, String(quorum)], ...settings]
    const flags = directives.map(([option = '', ...values]) => ['sentinel', option, name, ...values])
    const sentinels = await fleet.add(count, flags, true)
    const complete = `slaves=${replicas},sentinels=${count}`
    await until('the sentinels to meet', () =>
      all(sentinels, async ({ db }) => (await db.info()).includes(complete)),
    )

    const servers = [first, ...followers]
    const primary = (): Promise<TestNode> =>
      until('a primary', async () => {
        const asked = sentinels
          .filter(({ isUp }) => isUp)
          .map(({ db }) => db.sentinel('GET-MASTER-ADDR-BY-NAME', name))
        const ports = (await Promise.all(asked)).map((address) => Number(address?.[1]))
        return servers.find(({ isUp, port }) => isUp && ports.filter((it) => it === port).length >= quorum)
      })
    return { name, sentinels, servers, primary }
  })
}
