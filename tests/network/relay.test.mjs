import assert from 'node:assert/strict'
import { test } from 'node:test'
import Redis from 'ioredis6'
import { connect } from 'minium'
import { HOST } from '../../scripts/lib/servers.mjs'
import { eventually, openFor, STORE_KINDS } from '../support/stores.mjs'
import {
  clientFor,
  exchange,
  redisCli,
  redisFor,
  relayFor,
  shareRunWhileUnread,
  statistic,
  TOKEN,
} from './support.mjs'

const LOGIN = `AUTH ${TOKEN}\r\n`
const cli = (relay, ...args) => redisCli(relay.port, '-a', TOKEN, ...args)

async function exposed(t, options, onStatus) {
  const [relay, db] = await Promise.all([relayFor(t), openFor(t, options)])
  return { relay, db, stop: await db.expose(relay.url, { token: TOKEN, onStatus }) }
}

for (const [kind, options] of STORE_KINDS) {
  test(`clients reach a store ${kind}`, async (t) => {
    const { relay, db } = await exposed(t, options())
    assert.equal(await cli(relay, 'SET', 'k', 'from the cli'), 'OK')
    assert.equal(await db.get('k'), 'from the cli')
    const ioredis = new Redis({ host: HOST, port: relay.port, password: TOKEN })
    assert.equal(await ioredis.get('k'), 'from the cli')
    await ioredis.quit()
    assert.match(
      await exchange(relay.port, `PING\r\nHELLO 3 SETNAME me AUTH default ${TOKEN}\r\nCLIENT INFO\r\n`, {
        half: true,
      }),
      new RegExp(`^-NOAUTH.*\r\n%7\r\n[^]* laddr=${HOST}:${relay.port} .*name=me .*resp=3`),
    )
    const clients = await Promise.all(
      Array.from({ length: 12 }, () => clientFor(t, relay.url, { password: TOKEN })),
    )
    const echoes = clients.map(async (client, index) => {
      const bytes = new Uint8Array(1_500_000).fill(index)
      assert.deepEqual(await client.echoBuffer(bytes), bytes)
    })
    await Promise.all(echoes)
  })
}

test('a client that does not read holds up no other', async (t) => {
  const { relay } = await exposed(t)
  const other = await clientFor(t, relay.url, { password: TOKEN })
  assert((await shareRunWhileUnread(other, relay.port, LOGIN)) < 0.5)
})

test('a Redis replica follows an exposed store, with the token as masterauth', async (t) => {
  const { relay, db } = await exposed(t)
  await db.set('before', 'x'.repeat(3_000_000))
  const replica = await redisFor(t, { masterauth: TOKEN })
  await redisCli(replica.port, 'REPLICAOF', HOST, `${relay.port}`)
  await eventually(async () => (await redisCli(replica.port, 'STRLEN', 'before')) === '3000000')
  await db.set('after', 'v')
  await eventually(async () => (await redisCli(replica.port, 'GET', 'after')) === 'v')
})

test('the store needs the token too', async (t) => {
  const [relay, db] = await Promise.all([relayFor(t), openFor(t)])
  await assert.rejects(db.expose(relay.url, { token: 'wrong' }), /WRONGPASS/)
  await assert.rejects(db.expose(relay.url), /needs the option "token"/)
  await assert.rejects(connect(relay.url, { password: TOKEN }), /no store is exposed/)
  const { tcp } = await redisFor(t)
  await assert.rejects(
    db.expose(tcp, { token: TOKEN }),
    ({ message }) => /unknown command/.test(message) && !message.includes(TOKEN),
  )
})

test('a store that breaks the protocol is dropped', async (t) => {
  const { relay } = await exposed(t)
  assert.equal(await exchange(relay.port, `MINIUM EXPOSE\r\n${LOGIN}${'x'.repeat(20)}`), '+OK\r\n+OK\r\n')
  await eventually(() => /has left/.test(relay.output()))
  assert.equal(await cli(relay, 'PING'), 'PONG')
})

test("the store's own users apply after the token", async (t) => {
  const { relay } = await exposed(t, { config: { requirepass: 'inner' } })
  const client = await clientFor(t, relay.url, { password: TOKEN })
  await assert.rejects(client.get('k'), /NOAUTH/)
  await client.auth('inner')
  assert.equal(await client.duplicate().get('k'), null)
})

test('the latest store serves, until it stops or closes', async (t) => {
  const { relay, db: first } = await exposed(t)
  const second = await openFor(t)
  await Promise.all([first.set('who', 'first'), second.set('who', 'second')])
  const stop = await second.expose(relay.tcp, { token: TOKEN })
  const client = await clientFor(t, relay.url, { password: TOKEN })
  assert.equal(await client.get('who'), 'second')
  await stop()
  assert.equal(await statistic(second, 'connected_clients'), 1)
  assert.equal(await client.get('who'), 'first')
  await first.close()
  await eventually(() => relay.output().match(/has left/g)?.length === 2)
  await assert.rejects(connect(relay.url, { password: TOKEN }), /no store is exposed/)
})

test('the store and its clients find a relay that was started again', async (t) => {
  const statuses = []
  const { relay, db, stop } = await exposed(t, undefined, (status) => statuses.push(status))
  const client = await clientFor(t, relay.url, { password: TOKEN, timeout: 60_000 })
  const heard = []
  await client.subscribe('news', (message) => heard.push(message))
  await relay.kill()
  await eventually(async () => (await statistic(db, 'connected_clients')) === 1)
  await relayFor(t, { 'http-port': new URL(relay.url).port })
  await eventually(() => db.publish('news', 'back'))
  await eventually(() => heard[0] === 'back')
  assert.equal(await client.ping(), 'PONG')
  await stop()
  assert.deepEqual(statuses, ['reconnecting', 'connected'])
})

test('a store dials again when the relay has gone silent', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] })
  const { relay } = await exposed(t)
  t.mock.timers.tick(60_000)
  await eventually(() => relay.output().match(/has joined/g)?.length === 2)
  assert.equal(await cli(relay, 'PING'), 'PONG')
})
