import assert from 'node:assert/strict'
import { once } from 'node:events'
import { connect as dial } from 'node:net'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { createServer } from 'node:tls'
import { connect } from 'minium'
import { freePort, HOST } from '../../scripts/lib/servers.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import {
  bridgeFor,
  clientFor,
  exchange,
  makeCertificate,
  miniumFor,
  networkTo,
  redisCli,
  redisFor,
  shareRunWhileUnread,
} from './support.mjs'

test('redis-cli reaches a store behind a WebSocket, with its own password', async (t) => {
  const { port } = await bridgeFor(t, (await miniumFor(t, { requirepass: 'secret' })).url)
  assert.match(await redisCli(port, 'GET', 'k'), /^NOAUTH/)
  assert.equal(await redisCli(port, '-a', 'secret', 'SET', 'k', 'v'), 'OK')
  assert.equal(await exchange(port, 'AUTH secret\r\nGET k\r\n', { half: true }), '+OK\r\n$1\r\nv\r\n')
  assert.equal(await exchange(port, 'POST / HTTP/1.1\r\n\r\nPING\r\n'), '')
})

test('a reader that stalls holds the server back, through two bridges', async (t) => {
  const server = await miniumFor(t)
  const { port } = await bridgeFor(t, (await bridgeFor(t, server.tcp)).url)
  assert((await shareRunWhileUnread(await clientFor(t, server.url), port)) < 0.5)
})

test('a server that stalls holds the writer back, through two bridges', async (t) => {
  const redis = await redisFor(t)
  const network = await networkTo(t, redis.tcp)
  const { port } = await bridgeFor(t, (await bridgeFor(t, network.url)).url)
  const append = `*3\r\n$6\r\nAPPEND\r\n$1\r\nk\r\n$1000000\r\n${'x'.repeat(1_000_000)}\r\n`
  /** Resolves once the server has run all 96. */
  async function write(socket, onSent = () => {}) {
    for (let n = 0; n < 96; n++) await new Promise((resolve) => socket.write(append, resolve)).then(onSent)
    socket.write('ECHO done\r\n')
    for await (const line of createInterface(socket)) if (line === 'done') break
    socket.destroy()
  }
  const socket = dial({ host: HOST, port })
  socket.write('PING\r\n')
  await once(socket, 'data')
  const resume = network.stall()
  let sent = 0
  const writing = write(socket, () => sent++)
  // A later writer gets as much through the same bridges, so the first has had its chance.
  await write(dial({ host: HOST, port }))
  assert(sent < 48, `${sent} MB went`)
  resume()
  await writing
  assert.equal(await redisCli(redis.port, 'STRLEN', 'k'), '192000000')
})

test('the bridge can log in upstream for its clients', async (t) => {
  const redis = await redisFor(t, { requirepass: 'inner' })
  await redisCli(redis.port, '-a', 'inner', 'ACL', 'SETUSER', 'web', 'on', '>theirs', '+@all')
  const flags = { requirepass: 'outer', 'upstream-user': 'web', 'upstream-password': 'theirs' }
  const { port } = await bridgeFor(t, redis.tcp, flags)
  assert.equal(await redisCli(port, '-3', '-a', 'outer', 'ACL', 'WHOAMI'), 'web')
  await assert.rejects(
    (await openFor(t)).expose(`redis://${HOST}:${port}`, { token: 'outer' }),
    /not a relay/,
  )
  const wrong = await bridgeFor(t, redis.tcp, { 'upstream-password': 'mistaken' })
  await assert.rejects(connect(wrong.url), /no upstream: WRONGPASS/)
  assert.doesNotMatch(wrong.output(), /mistaken/)
})

test("a Redis replica gives the bridge's password as masterauth", async (t) => {
  const primary = await redisFor(t, { 'repl-diskless-sync-delay': '0' })
  await redisCli(primary.port, 'SET', 'k', 'v')
  const { port } = await bridgeFor(t, (await bridgeFor(t, primary.tcp)).url, { requirepass: 'outer' })
  const replica = await redisFor(t, { masterauth: 'outer' })
  await redisCli(replica.port, 'REPLICAOF', HOST, `${port}`)
  await eventually(async () => (await redisCli(replica.port, 'GET', 'k')) === 'v')
})

test('an upstream that is down is named', async (t) => {
  const { url } = await bridgeFor(t, `redis://${HOST}:${await freePort()}`)
  await assert.rejects(connect(url), /no upstream: Cannot connect to redis:.*ECONNREFUSED/)
})

test('rediss:// needs a certificate that is trusted', async (t) => {
  const redis = await redisFor(t)
  const { ca, key, flags } = makeCertificate()
  const front = createServer({ cert: ca, key }, (socket) => {
    const back = dial({ host: HOST, port: redis.port })
    socket.pipe(back).pipe(socket)
    for (const end of [socket, back]) end.on('error', () => {})
  })
  await once(front.listen(0, HOST), 'listening')
  t.after(() => front.close())
  const url = `rediss://${HOST}:${front.address().port}`
  await assert.rejects(connect(url), /self.signed certificate/)
  assert.equal(await (await clientFor(t, url, { tls: { ca } })).ping(), 'PONG')
  await assert.rejects(connect((await bridgeFor(t, url)).url), /self.signed certificate/)
  process.env.NODE_EXTRA_CA_CERTS = flags['tls-cert-file']
  t.after(() => delete process.env.NODE_EXTRA_CA_CERTS)
  assert.equal(await (await clientFor(t, (await bridgeFor(t, url)).url)).ping(), 'PONG')
})
