import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startSentinelGroup } from 'minium/testing'
import { eventually } from '../support/stores.mjs'

test('a primary that is cut off is replaced, and is made a replica when it is back', async (t) => {
  const { servers, primary, cut, heal, close } = await startSentinelGroup()
  t.after(close)
  const old = await primary()
  await old.db.set('k', 'before')
  await old.db.wait(2, 0)
  cut(old)
  const successor = await eventually(async () => {
    const named = await primary()
    return named !== old && named
  })
  await old.db.set('k', 'lost')
  await successor.db.append('k', ' and after')
  heal()
  for (const { db } of servers) await eventually(async () => (await db.get('k')) === 'before and after')
  assert.equal((await old.db.replication()).primary, `${successor.host}:${successor.port}`)
})

test('SENTINEL FAILOVER needs no failure, and reaches servers by WebSocket', async (t) => {
  const { name, servers, sentinels, close } = await startSentinelGroup({
    replicas: 1,
    sentinels: 1,
    config: { 'http-port': 0 },
  })
  t.after(close)
  const [[primary, replica], [{ db }]] = [servers, sentinels]
  await db.sentinel('REMOVE', name)
  await replica.db.config('SET', 'replica-announce-ip', replica.webSocketUrl)
  await replica.db.replicaof(primary.webSocketUrl)
  await eventually(async () => (await primary.db.info()).includes('ip=ws://'))
  await db.sentinel('MONITOR', name, primary.webSocketUrl, 0, 1)
  await eventually(() =>
    db.sentinel('FAILOVER', name).catch(({ message }) => assert.match(message, /^NOGOODSLAVE/)),
  )
  await eventually(async () => (await primary.db.replication()).primary === replica.webSocketUrl)
  assert.equal((await db.sentinel('GET-MASTER-ADDR-BY-NAME', name))[0], replica.webSocketUrl)
})
