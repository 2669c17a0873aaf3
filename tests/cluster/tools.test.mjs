// Redis's own tools and clients, against processes of `minium serve --cluster-enabled yes`.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createCluster } from 'redis'
import { addressOf, manage } from '../../scripts/lib/fleets.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { node } from '../replication/support.mjs'
import { eventually } from '../support/stores.mjs'
import { ioredisFor, keepCounting } from './support.mjs'

const config = { 'cluster-enabled': 'yes', 'cluster-node-timeout': '3000', appendfsync: 'everysec' }

async function member(t, dir = scratchDir(), port = 0) {
  return { ...(await node(t, 'Minium', { dir, config: { ...config, port: String(port) } })), dir }
}

const isUp = async ({ call }) => (await call('CLUSTER', 'INFO')).includes('cluster_state:ok')

test('redis-cli builds, grows, reshards and shrinks a cluster, which then survives a kill', async (t) => {
  const nodes = await Promise.all(Array.from({ length: 6 }, () => member(t)))
  const entry = addressOf(nodes[0])
  await manage('create', ...nodes.map(addressOf), '--cluster-replicas', 1)
  for (const it of nodes) await eventually(() => isUp(it))
  assert.match(await manage('check', entry), /All nodes agree.*All 16384 slots covered/s)

  const client = ioredisFor(t, nodes)
  const newcomer = await member(t)
  const [giver, taker] = [await nodes[0].call('CLUSTER', 'MYID'), await newcomer.call('CLUSTER', 'MYID')]
  // The first 40 slots are the ones that move.
  const candidates = Array.from({ length: 30_000 }, (_, i) => `counter:${i}`)
  const slots = await Promise.all(candidates.map((key) => nodes[0].call('CLUSTER', 'KEYSLOT', key)))
  const moving = candidates.filter((_, i) => slots[i] < 40)
  const keys = [...moving, ...candidates.slice(0, 20)]
  await Promise.all(keys.map((key) => client.set(key, 0, 'EX', 9000)))

  await t.test('a reshard under writes loses and repeats nothing', async () => {
    await manage('add-node', addressOf(newcomer), entry)
    for (const it of nodes) await eventually(async () => (await it.call('CLUSTER', 'NODES')).includes(taker))
    await eventually(() => isUp(newcomer))
    const stop = keepCounting(client, keys)
    await manage('reshard', entry, '--cluster-from', giver, '--cluster-to', taker, '--cluster-slots', 40)
    assert.equal(await newcomer.call('DBSIZE'), String(moving.length))
    await eventually(() => manage('check', entry).catch(() => false))
    await manage('reshard', entry, '--cluster-from', taker, '--cluster-to', giver, '--cluster-slots', 40)
    const counts = await stop()
    for (const key of keys) assert.equal(Number(await client.get(key)), counts.get(key), key)
    assert.ok((await client.ttl(moving[0])) > 8000)
    await manage('del-node', entry, taker)
    assert.doesNotMatch(await eventually(() => manage('check', entry).catch(() => false)), new RegExp(taker))
  })

  await t.test("node-redis's cluster client", async () => {
    const other = createCluster({ rootNodes: [{ url: `redis://${entry}` }], useReplicas: true })
    await other.connect()
    const heard = []
    await other.subscribe('news', (message) => heard.push(message))
    await other.sSubscribe('local news', (message) => heard.push(message))
    for (const key of ['a', 'b', 'c']) await other.multi(key).set(key, key).append(key, '!').exec()
    await eventually(
      async () => (await Promise.all(['a', 'b', 'c'].map((key) => other.get(key)))).join() === 'a!,b!,c!',
    )
    for (const it of nodes) await it.call('PUBLISH', 'news', 'all')
    await other.sPublish('local news', 'shard')
    await eventually(() => heard.length === 7)
    await other.close()
  })

  await t.test('a replica replaces a killed primary, which comes back as its replica', async () => {
    await client.set(moving[0], 'kept')
    assert.notEqual(await nodes[0].call('WAIT', 1, 0), '0')
    await nodes[0].kill()
    assert.equal(await client.append(moving[0], '!'), 5)
    const back = await member(t, nodes[0].dir, nodes[0].port)
    assert.equal(await back.call('CLUSTER', 'MYID'), giver)
    await back.call('READONLY')
    await eventually(async () => (await back.call('GET', moving[0])) === 'kept!')
  })
})
