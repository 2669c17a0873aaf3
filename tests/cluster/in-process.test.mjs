import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startCluster } from 'minium/testing'
import { addressOf } from '../../scripts/lib/fleets.mjs'
import { respClientFor } from '../support/resp.mjs'
import { eventually } from '../support/stores.mjs'
import { ioredisFor, keepCounting } from './support.mjs'

async function clusterFor(t, options) {
  const cluster = await startCluster(options)
  t.after(cluster.close)
  return cluster
}

const PATIENT = { 'cluster-node-timeout': 15_000 }
const messageOf = (promise) => promise.catch(({ message }) => message)

test('a slot on the move gives ASK and TRYAGAIN, and then turns its waiters away', async (t) => {
  const { nodes, primaryOf } = await clusterFor(t, {
    primaries: 2,
    replicas: 0,
    config: { ...PATIENT, requirepass: 'secret' },
  })
  const from = await primaryOf('{a}')
  const to = nodes.find((node) => node !== from)
  const [fromId, toId] = await Promise.all([from, to].map(({ db }) => db.cluster('MYID')))
  const listener = await respClientFor(t, from.port)
  await Promise.all([listener.call('AUTH', 'secret'), listener.call('SSUBSCRIBE', '{a}news')])
  const farewell = listener.nextReply()
  const waiter = messageOf(from.db.blpop('{a}jobs', 0))
  await from.db.mset('{a}1', 1, '{a}2', 2)
  await to.db.cluster('SETSLOT', 15495, 'IMPORTING', fromId)
  await from.db.cluster('SETSLOT', 15495, 'MIGRATING', toId)
  const migrate = (key) => from.db.migrate(to.host, to.port, key, 0, 5000, 'AUTH', 'secret')

  // The write comes while its key is on the way, and must not be lost with the old copy.
  const [, late] = await Promise.all([migrate('{a}1'), messageOf(from.db.duplicate().incr('{a}1'))])
  assert.equal(late, `ASK 15495 ${addressOf(to)}`)
  assert.equal(await from.db.get('{a}2'), '2')
  assert.match(await messageOf(from.db.mget('{a}1', '{a}2')), /^TRYAGAIN/)
  assert.equal(await messageOf(to.db.get('{a}1')), `MOVED 15495 ${addressOf(from)}`)
  const replies = await to.db.pipeline().asking().get('{a}1').get('{a}1').exec()
  assert.deepEqual([replies[1][1], replies[2][0].message.split(' ')[0]], ['1', 'MOVED'])
  assert.match(await messageOf(from.db.cluster('SETSLOT', 15495, 'NODE', toId)), /still hold keys/)

  await migrate('{a}2')
  await to.db.cluster('SETSLOT', 15495, 'NODE', toId)
  assert.match(await waiter, new RegExp(`^(MOVED|ASK) 15495 ${addressOf(to)}`))
  assert.equal((await farewell).items[0].text, 'sunsubscribe')
  assert.equal(await messageOf(from.db.get('{a}1')), `MOVED 15495 ${addressOf(to)}`)
})

test('a manual failover under writes loses none', async (t) => {
  const { nodes, primaryOf } = await clusterFor(t, { config: PATIENT })
  const [client, old] = [ioredisFor(t, nodes), await primaryOf('a')]
  const successor = nodes[nodes.indexOf(old) + 3]
  const stop = keepCounting(client, ['a', 'b', 'c'])
  await eventually(async () => (await client.get('a')) > 20)
  await successor.db.cluster('FAILOVER')
  await eventually(async () => (await old.db.replication()).link === 'connected')
  for (const [key, count] of await stop()) assert.equal(Number(await client.get(key)), count)
  assert.equal(await primaryOf('a'), successor)
})

test('a primary that is cut off stops serving, is replaced, and follows its successor after a restart', async (t) => {
  const { primaryOf, cut, heal } = await clusterFor(t)
  const old = await primaryOf('a')
  await old.db.set('a', 'before')
  await old.db.wait(1, 0)
  cut(old)
  await eventually(async () => /^CLUSTERDOWN/.test(await messageOf(old.db.get('a'))))
  const successor = await primaryOf('a')
  assert.equal(await successor.db.append('a', ' and after'), 16)
  await old.kill()
  heal()
  await old.restart()
  assert.match(await messageOf(old.db.set('a', 'stale')), /^(CLUSTERDOWN|MOVED)/)
  await old.db.readonly()
  await eventually(async () => (await messageOf(old.db.get('a'))) === 'before and after')
})

test('nodes with URLs link and replicate over WebSocket', async (t) => {
  const { nodes } = await clusterFor(t, { primaries: 1, config: { ...PATIENT, 'http-port': 0 } })
  const [primary, replica] = nodes
  await primary.db.config('SET', 'cluster-announce-url', primary.webSocketUrl)
  await eventually(async () => (await replica.db.replication()).primary === primary.webSocketUrl)
  await primary.db.set('k', 'v')
  assert.equal(await primary.db.wait(1, 0), 1)
  assert.ok((await replica.db.cluster('SHARDS')).flat(3).includes(primary.webSocketUrl))
  const heard = new Promise((resolve) => primary.db.subscribe('news', resolve))
  await replica.db.publish('news', 'hello')
  assert.equal(await heard, 'hello')
})

test('CLUSTER FAILOVER right after CLUSTER REPLICATE waits for the data of the new primary', async (t) => {
  const { nodes, primaryOf } = await clusterFor(t, { primaries: 2, replicas: 1, config: PATIENT })
  const [former, primary] = [await primaryOf('b'), await primaryOf('a')]
  const followed = await Promise.all(nodes.map(async ({ db }) => (await db.replication()).primary))
  const { db } = nodes[followed.indexOf(addressOf(former))]
  // The replica is then further into its old stream than the new one is long.
  await former.db.set('b', 'x'.repeat(100_000))
  await former.db.call('WAIT', 1, 0)
  await primary.db.set('a', 'kept')
  const id = await primary.db.cluster('MYID')
  await db.pipeline().cluster('REPLICATE', id).cluster('FAILOVER').exec()
  await eventually(async () => (await db.replication()).role === 'primary')
  assert.deepEqual(await db.keys('*'), ['a'])
})
