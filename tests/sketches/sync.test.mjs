import assert from 'node:assert/strict'
import { test } from 'node:test'
import { catchUp, deviceFor, FORBIDDEN, offlineDeviceFor, serverFor } from '../sync/support.mjs'

const KEYS = ['p:bloom', 'p:cuckoo', 'p:counts', 'p:top', 'p:digest']
const dumps = (db) => Promise.all(KEYS.map((key) => db.dumpBuffer(key)))

async function write(db, items) {
  await db.bf.madd('p:bloom', items)
  await db.cf.insert('p:cuckoo', 'ITEMS', items)
  await db.cms.incrby('p:counts', new Map(items.map((it) => [it, 1])))
  await db.topk.add('p:top', items)
  await db.tdigest.add('p:digest', [...items.keys()])
}

test('devices end with the bytes of the server, after writes on both sides and a rejection', async (t) => {
  const server = await serverFor(t)
  await server.db.bf.reserve('p:bloom', 0.01, 100_000)
  await server.db.cms.initbydim('p:counts', 5000, 4)
  await server.db.topk.reserve('p:top', 5)
  await server.db.tdigest.create('p:digest')
  const watcher = await deviceFor(t, server)
  const device = await offlineDeviceFor(t, server)
  const names = (prefix) => Array.from({ length: 900 }, (_, at) => `${prefix}${at}`)
  await write(device.db, names('device'))
  await write(device.db, [FORBIDDEN])
  await write(server.db, names('server'))
  for (const it of [device, watcher]) {
    await catchUp(server, it)
    assert.deepEqual(await dumps(it.db), await dumps(server.db))
  }
  assert.equal(device.rejections.length, 4)
  assert.deepEqual(await device.db.bf.mexists('p:bloom', 'device7', 'server7', FORBIDDEN), [1, 1, 0])
})
