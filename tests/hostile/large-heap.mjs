// npm run test:memory: stores that fill most of wasm32's addresses. It needs 8 GB of memory and 3 GB of disk.
import assert from 'node:assert/strict'
import { connect } from 'node:net'
import { test } from 'node:test'
import { open } from 'minium'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { clientFor, miniumFor, statistic } from '../network/support.mjs'
import { eventually, openFor } from '../support/stores.mjs'

const MB = 2 ** 20
const config = { maxmemory: '3gb', 'auto-aof-rewrite-percentage': '0' }
/** Too long for any gap that the filling leaves, so it and each buffer that it crosses lie beyond 2 GiB. */
const LARGE = `é${'v'.repeat(20 * MB)}`

/** Returns how many keys it took. */
async function fillLowHalf(db) {
  let count = 0
  while ((await statistic(db, 'used_memory')) < 2100 * MB) await db.setrange(`filler:${count++}`, 8 * MB, 'x')
  return count
}

async function writeHigh(db) {
  await db.set('text', LARGE)
  await db.rpush('list', LARGE, 'small')
  const batch = db.pipeline()
  for (let i = 0; i < 200_000; i++) batch.set(`key:${i}`, i).hset('hash', i, i).zadd('board', i, i)
  await batch.xadd('stream', '1-1', 'field', LARGE).pexpireat('key:7', 4e12).exec()
}

async function checkHigh(db, fillers) {
  assert.equal(await db.dbsize(), fillers + 200_005)
  assert.ok((await db.get('text')) === LARGE)
  assert.ok((await db.lrange('list', 0, -1)).join() === `${LARGE},small`)
  assert.ok((await db.xrange('stream', '-', '+'))[0][1][1] === LARGE)
  assert.deepEqual(await db.mget('key:0', 'key:199999'), ['0', '199999'])
  assert.equal(await db.hget('hash', 123_456), '123456')
  assert.deepEqual(await db.zrange('board', -2, -1), ['199998', '199999'])
  assert.equal(await db.pexpiretime('key:7'), 4e12)
  assert.equal(await db.getrange(`filler:${fillers - 1}`, -2, -1), '\0x')
  assert.equal(await db.eval("return redis.call('GET', 'text'):upper():sub(-2)", 0), 'VV')
}

test('the log, a snapshot and an export hold what lies beyond 2 GiB', async (t) => {
  const options = { dir: scratchDir(), durability: 'relaxed', config }
  let db = await open(options)
  const fillers = await fillLowHalf(db)
  await writeHigh(db)
  for (const source of ['log', 'snapshot']) {
    if (source === 'snapshot') await db.save()
    await db.close()
    db = await open(options)
    await checkHigh(db, fillers)
  }
  const file = await db.export()
  await db.close()
  const copy = await openFor(t, { config })
  await copy.import(file)
  await checkHigh(copy, fillers)
})

test('a server beyond 2 GiB serves TCP, WebSocket and a replica', async (t) => {
  const server = await miniumFor(t, config)
  const [overTcp, overWebSocket] = [await clientFor(t, server.tcp), await clientFor(t, server.url)]
  const fillers = await fillLowHalf(overTcp)
  await writeHigh(overTcp)
  await checkHigh(overWebSocket, fillers)
  const replica = await openFor(t, { config })
  await replica.replicaof(server.tcp)
  await eventually(async () => (await replica.info('replication')).includes('link_status:up'), 600_000)
  await checkHigh(replica, fillers)
})

test('a store that is filled to 3 GB during a snapshot refuses by name, and reopens', async () => {
  const options = { dir: scratchDir(), durability: 'relaxed', config: { ...config, maxmemory: '0' } }
  const db = await open(options)
  let count = await fillLowHalf(db)
  const saved = db.duplicate().save()
  await assert.rejects(async () => {
    for (; ; count++) await db.setrange(`filler:${count}`, 8 * MB, 'x')
  }, /OOM .*maxmemory/)
  for (let i = 0; i < count; i += 2) await db.del(`filler:${i}`)
  await saved
  await db.close()
  const reopened = await open(options)
  assert.equal(await reopened.dbsize(), count >> 1)
  await reopened.close()
})

function socketsTo(t, { port }, count, opening) {
  const sockets = Array.from({ length: count }, () => connect(port, HOST).on('error', () => {}))
  t.after(() => sockets.map((socket) => socket.destroy()))
  for (const socket of sockets) socket.write(opening)
  return sockets
}

test('subscribers that never read, each within its limit, cannot fill the memory', async (t) => {
  const server = await miniumFor(t)
  const db = await clientFor(t, server.tcp)
  socketsTo(t, server, 200, 'SUBSCRIBE news\r\n')
  await eventually(async () => (await db.pubsub('NUMSUB', 'news'))[1] === 200)
  await db.publish('news', 'x'.repeat(30 * MB))
  assert.ok((await statistic(db, 'client_output_buffer_limit_disconnections')) > 0)
  assert.equal(await db.ping(), 'PONG')
})

test('unfinished commands, each within its limit, cannot fill the memory', async (t) => {
  const server = await miniumFor(t)
  const [db, piece] = [await clientFor(t, server.tcp), Buffer.alloc(100 * MB)]
  for (const socket of socketsTo(t, server, 45, `*2\r\n$4\r\nECHO\r\n$${500 * MB}\r\n`))
    await new Promise((resolve) => socket.write(piece, resolve))
  assert.ok((await statistic(db, 'client_query_buffer_limit_disconnections')) > 0)
  assert.ok((await statistic(db, 'used_memory_rss')) < 3500 * MB)
})
