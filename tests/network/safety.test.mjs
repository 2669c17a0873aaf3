import assert from 'node:assert/strict'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { get } from 'node:http'
import { connect as dial } from 'node:net'
import { join } from 'node:path'
import { test } from 'node:test'
import { connect } from 'minium'
import WebSocket from 'ws'
import { HOST, scratchDir, startProgram } from '../../scripts/lib/servers.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import {
  bridgeFor,
  clientFor,
  exchange,
  makeCertificate,
  miniumFor,
  redisFor,
  relayFor,
  runMinium,
  statistic,
  TOKEN,
} from './support.mjs'

/** Each has a store behind it, and TOKEN for its password. */
const LISTENERS = {
  serve: (t, flags) => miniumFor(t, { requirepass: TOKEN, ...flags }),
  bridge: async (t, flags) => bridgeFor(t, (await redisFor(t)).tcp, { requirepass: TOKEN, ...flags }),
  async relay(t, flags, tls) {
    const relay = await relayFor(t, flags)
    await (await openFor(t)).expose(relay.url, { token: TOKEN, tls })
    return relay
  },
}

/** 101, or the status of the refusal. */
function statusOf(url, headers, options) {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url, { headers, ...options })
    socket.on('open', () => socket.close() ?? resolve(101)).on('error', reject)
    socket.on('unexpected-response', (_, response) => resolve(response.destroy().statusCode))
  })
}

async function openSocket(url, protocols) {
  const socket = new WebSocket(url, protocols).on('error', () => {})
  await once(socket, 'open')
  return socket
}

const closeOf = (socket) => new Promise((resolve) => socket.on('close', resolve))

for (const [kind, start] of Object.entries(LISTENERS)) {
  test(kind, async (t) => {
    const server = await start(t, { 'allow-origin': 'https://App.example/', 'allow-host': 'store.example' })
    const { url, port } = server
    const { host } = new URL(url)
    const db = await clientFor(t, url, { password: TOKEN })

    await t.test('binds loopback', () => assert.equal(host.split(':')[0], HOST))

    await t.test('refuses an Origin that is not its own or allowed', async () => {
      for (const [origin, status] of [
        [`http://${host}`, 101],
        ['https://app.example', 101],
        ['http://app.example', 403],
        ['https://app.example.other.example', 403],
        [`http://${HOST}:1`, 403],
        ['null', 403],
        ['', 403],
      ]) {
        assert.equal(await statusOf(url, { origin }), status, origin)
      }
      assert.equal(await statusOf(url, {}, { protocolVersion: 8, origin: 'https://other.example' }), 403)
    })

    await t.test('checks Host', async () => {
      for (const [host, status] of [
        ['localhost:1', 101],
        ['[::1]:1', 101],
        ['Store.example', 101],
        ['other.example', 403],
        ['localhost.other.example', 403],
        ['other.example@localhost', 403],
      ]) {
        assert.equal(await statusOf(url, { host, origin: `http://${host.toLowerCase()}` }), status, host)
      }
    })

    await t.test('holds plain requests to the same rules', async () => {
      for (const [headers, status] of [
        [{}, kind === 'serve' ? 200 : 426],
        [{ origin: 'https://other.example' }, 403],
        [{ host: 'other.example' }, 403],
      ]) {
        const [response] = await once(get(`http://${host}/`, { headers, agent: false }), 'response')
        assert.equal(response.resume().statusCode, status)
      }
    })

    await t.test('drops HTTP on the TCP port', async () => {
      for (const method of ['POST', 'PUT']) {
        await exchange(port, `${method} / HTTP/1.1\r\nHost: localhost\r\n\r\nAUTH ${TOKEN}\r\nSET page 1\r\n`)
      }
      assert.equal(await db.exists('page'), 0)
    })

    await t.test('runs nothing before a login', async () => {
      const attempts = `SET k 1\r\nAUTH wrong\r\nAUTH ada ${TOKEN}\r\nHELLO 3 AUTH default wrong\r\nSET k 1\r\nQUIT\r\n`
      const replies = (await exchange(port, attempts)).match(/^\S+/gm)
      assert.deepEqual(replies, ['-NOAUTH', '-WRONGPASS', '-WRONGPASS', '-WRONGPASS', '-NOAUTH', '+OK'])
      await assert.rejects(connect(url), /NOAUTH/)
      assert.equal(await db.exists('k'), 0)
    })

    await t.test('bounds input before a login', async () => {
      for (const input of ['*1000\r\n', '*2\r\n$4\r\nAUTH\r\n$100000\r\n']) {
        assert.match(await exchange(port, input), /^-ERR Protocol error/)
      }
      const socket = await openSocket(url)
      socket.send(Buffer.alloc(200_000, 'x'))
      await closeOf(socket)
    })

    await t.test('takes a byte stream from a plain WebSocket', async () => {
      const socket = await openSocket(url)
      let received = ''
      socket.on('message', (bytes) => {
        received += bytes
      })
      for (const byte of Buffer.from(`AUTH ${TOKEN}\r\n*1\r\n$4\r\nPING\r\nQUIT\r\n`))
        socket.send(Buffer.of(byte))
      assert.equal(await closeOf(socket), 1000)
      assert.equal(received, '+OK\r\n+PONG\r\n+OK\r\n')
    })

    await t.test('ends a WebSocket for text, a message over 1 MiB, or false credit', async () => {
      for (const [message, protocol] of [
        ['PING\r\n'],
        [Buffer.alloc(2 ** 20 + 1, '\n')],
        ['1000', 'minium'],
      ]) {
        const socket = await openSocket(url, protocol)
        socket.send(message)
        await closeOf(socket)
      }
      assert.equal(await db.ping(), 'PONG')
    })

    await t.test('drops a subscriber that does not read, and serves the others', async () => {
      await db.config('SET', 'client-output-buffer-limit', 'pubsub 4mb 0 0')
      const socket = await openSocket(url)
      t.after(() => socket.terminate())
      socket.send(Buffer.from(`AUTH ${TOKEN}\r\nSUBSCRIBE news\r\n`))
      socket.pause()
      await eventually(async () => (await db.pubsub('NUMSUB', 'news'))[1] === 1)
      await eventually(async () => (await db.publish('news', 'x'.repeat(500_000))) === 0)
      assert.equal(await statistic(db, 'client_output_buffer_limit_disconnections'), 1)
    })

    await t.test('bounds the query buffer', async () => {
      await db.config('SET', 'client-query-buffer-limit', '1mb')
      await exchange(
        port,
        `AUTH ${TOKEN}\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9000000\r\n${'x'.repeat(3_000_000)}`,
      )
      assert.equal(await statistic(db, 'client_query_buffer_limit_disconnections'), 1)
    })

    await t.test('exits cleanly on SIGTERM, having printed no secret', async () => {
      server.signal('SIGTERM')
      assert.deepEqual(await server.closed, [0, null])
      assert(!server.output().includes(TOKEN))
    })
  })

  test(`${kind} with a certificate`, async (t) => {
    const { flags, ca } = makeCertificate()
    const { url } = await LISTENERS[kind](t, flags, { ca })
    assert.match(url, /^wss:/)
    await assert.rejects(connect(url, { password: TOKEN }), /self.signed certificate/)
    assert.equal(await (await clientFor(t, url, { password: TOKEN, tls: { ca } })).ping(), 'PONG')
    assert.equal(await statusOf(url, { host: 'store.test', origin: 'https://store.test' }, { ca }), 101)
    assert.equal(await statusOf(url, { host: 'store.test', origin: 'http://store.test' }, { ca }), 403)
  })
}

test('a relay takes only so many connections, and ends those that do not log in', async (t) => {
  const { port } = await relayFor(t, { maxclients: '1' })
  const first = dial({ host: HOST, port }).on('error', () => {})
  t.after(() => first.destroy())
  first.write('PING\r\n')
  await once(first, 'data')
  assert.equal(await exchange(port, 'PING\r\n'), '')

  const hurry = 'data:text/javascript,const set=setTimeout;globalThis.setTimeout=(call,ms)=>set(call,ms/100)'
  const args = [
    '--import',
    hurry,
    'pkg/dist/cli.js',
    'relay',
    '--token',
    TOKEN,
    '--port',
    '0',
    '--http-port',
    '0',
  ]
  const hurried = await startProgram(process.execPath, args, /connections on \S+:(\d+)\n/)
  t.after(hurried.kill)
  assert.equal(await exchange(Number(hurried.match[1]), ''), '')
})

test('a writer that ignores its credit is dropped', async (t) => {
  const redis = await redisFor(t)
  const socket = await openSocket((await bridgeFor(t, redis.tcp)).url, 'minium')
  redis.signal('SIGSTOP')
  const piece = Buffer.alloc(500_000, '\n')
  await eventually(() => socket.send(piece) ?? socket.readyState === WebSocket.CLOSED)
})

test('an unsafe or senseless command line is refused, without its secrets', () => {
  const serve = ['serve', '--memory', '--port', '0']
  const bridge = ['bridge', '--http-port', '0', '--upstream']
  for (const [args, message] of [
    [[...serve, '--http-port', '0', '--bind', '0.0.0.0'], /needs --requirepass/],
    [[...serve, '--http-port', '0', '--allow-origin', '*'], /needs --requirepass/],
    [[...serve, '--http-port', '0', '--allow-origin', 'localhost:5173'], /takes an origin/],
    [[...serve, '--http-port', '0', '--tls-cert-file', 'cert.pem'], /give both/],
    [[...serve, '--tls-cert-file', 'cert.pem', '--tls-key-file', 'key.pem'], /needs http-port/],
    [
      [...bridge, `redis://${HOST}`, '--bind', '0.0.0.0', '--upstream-password', 'secret'],
      /needs --requirepass/,
    ],
    [[...bridge, `redis://:secret@${HOST}`], /must not hold a login/],
    [[...bridge, `redis://${HOST}/2`], /cannot name a database/],
    [['bridge'], /needs --upstream/],
    [['relay'], /needs --token/],
    [['relay', 'secret'], /takes one value/],
    [['relay', '--token', 'secret', '--port', 'x'], /between 0 and 65535/],
  ]) {
    const { status, stderr } = runMinium(...args)
    assert.match(stderr, message)
    assert.doesNotMatch(stderr, /secret/)
    assert.equal(status, 1)
  }
})

test('redis.conf sets up the WebSocket port, and SIGTERM stores what came through it', async (t) => {
  const dir = scratchDir()
  const lines = [
    'port 0',
    'appendfsync no',
    'allow-origin http://a.example',
    'allow-origin http://b.example http://c.example',
  ]
  writeFileSync(join(dir, 'redis.conf'), lines.join('\n'))
  const args = ['pkg/dist/cli.js', 'serve', join(dir, 'redis.conf'), '--http-port', '0', '--dir', dir]
  const server = await startProgram(process.execPath, args, /WebSockets on (\S+)\n/)
  t.after(server.kill)
  const url = server.match[1]
  for (const name of 'abc') assert.equal(await statusOf(url, { origin: `http://${name}.example` }), 101)
  await (await clientFor(t, url)).set('k', 'kept')
  server.signal('SIGTERM')
  assert.deepEqual(await server.closed, [0, null])
  assert.equal(await (await openFor(t, { dir })).get('k'), 'kept')
})
