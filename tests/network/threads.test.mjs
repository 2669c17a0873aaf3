// The setting io-threads. `npm run test:threads` also runs the other tests of servers with it.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { existsSync, readdirSync } from 'node:fs'
import { connect as dial } from 'node:net'
import { join } from 'node:path'
import { test } from 'node:test'
import { Redis } from '@upstash/redis'
import Ioredis from 'ioredis'
import { connect } from 'minium'
import { serve } from 'minium/server'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { eventually } from '../support/stores.mjs'
import { clientFor, exchange, makeCertificate, miniumFor, runMinium } from './support.mjs'

const threads = { 'io-threads': '4' }

test('clients of every kind share the store, and keep their addresses', async (t) => {
  const unixsocket = join(scratchDir(), 'a spaced é.sock')
  const server = await miniumFor(t, { ...threads, unixsocket, requirepass: 'secret' })
  const login = { password: 'secret' }
  const urls = [server.tcp, server.url]
  const clients = await Promise.all(urls.flatMap((url) => [1, 2, 3].map(() => clientFor(t, url, login))))
  const local = new Ioredis(unixsocket, login)
  t.after(() => local.disconnect())
  clients.push(local)
  await Promise.all(clients.flatMap((db) => Array.from({ length: 500 }, () => db.incr('n'))))
  const rest = new Redis({ url: server.url.replace('ws', 'http'), token: 'secret' })
  assert.equal(await rest.get('n'), 3500)
  assert.ok((await local.client('INFO')).includes(` addr=${unixsocket}:0 `))
  assert.match(await clients[0].client('INFO'), new RegExp(` laddr=${HOST}:${server.port} `))
  assert.match(await exchange(server.port, 'GET n\r\n', { half: true }), /^-NOAUTH/)
  assert.doesNotMatch(server.output(), /no effect/)
})

test('a huge value passes both ways under TLS, and a client that goes away takes no job', async (t) => {
  const { flags, ca } = makeCertificate()
  const server = await miniumFor(t, { ...threads, ...flags })
  const db = await clientFor(t, server.url, { tls: { ca } })
  const value = 'é'.repeat(6_000_000)
  await db.set('huge', value)
  assert.equal(await db.get('huge'), value)

  const socket = dial({ host: HOST, port: server.port })
  socket.write('BLPOP jobs 0\r\n')
  await eventually(async () => /blocked_clients:1/.test(await db.info('clients')))
  socket.destroy()
  await eventually(async () => /blocked_clients:0/.test(await db.info('clients')))
  await db.rpush('jobs', 'job')
  assert.equal(await db.llen('jobs'), 1)
})

test('a client that reads nothing is held back, and holds up no other', async (t) => {
  const server = await miniumFor(t, threads)
  const db = await clientFor(t, server.tcp)
  await db.set('large', 'x'.repeat(1 << 20))
  const socket = dial({ host: HOST, port: server.port }).pause()
  socket.end('GET large\r\nINCR done\r\n'.repeat(200))
  await eventually(async () => (await db.get('done')) > 0)
  for (let turn = 0; turn < 100; turn++) assert.ok((await db.get('done')) < 100)
  let received = 0
  for await (const bytes of socket) received += bytes.length
  assert.ok(received > 200 << 20)
  assert.equal(await db.get('done'), '200')
})

test('a port that is taken is refused, also by a server with threads', async (t) => {
  const { port } = await miniumFor(t, threads)
  const { status, stderr } = runMinium('serve', '--memory', '--port', `${port}`, '--io-threads', '4')
  assert.equal(status, 1)
  assert.match(stderr, /is already in use: choose another --port/)
})

test('serve() starts threads, and ends them after the last replies', async (t) => {
  t.mock.method(console, 'error', () => {})
  const countThreads = () =>
    existsSync('/proc/self/task') ? readdirSync('/proc/self/task').length : Number.NaN
  const server = await serve({ port: 0, dir: scratchDir(), config: threads })
  const during = countThreads()
  const db = await connect(server.url)
  t.after(() => db.close())
  const socket = dial({ host: HOST, port: Number(new URL(server.url).port) }).setEncoding('utf8')
  await db.set('k', 'v')
  socket.write('SET k last\r\nSHUTDOWN\r\n')
  assert.deepEqual(await once(socket, 'data'), ['+OK\r\n'])
  assert.equal(await server.closed, undefined)
  await eventually(() => !(countThreads() >= during))
})
