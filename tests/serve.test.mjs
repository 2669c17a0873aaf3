import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { buffer } from 'node:stream/consumers'
import { test } from 'node:test'
import Redis from 'ioredis'
import { open } from 'minium'
import { BIN, HOST, scratchDir, startMinium } from '../scripts/lib/servers.mjs'
import { root } from '../scripts/lib/system.mjs'
import { runMinium } from './network/support.mjs'
import { respClientFor } from './support/resp.mjs'

const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))

async function serverFor(t, options) {
  const server = await startMinium(options)
  t.after(server.kill)
  return server
}

test('--help and --version', () => {
  assert.match(runMinium('--help').stdout, /^Usage: minium serve/)
  assert.equal(runMinium('--version').stdout, `${manifest.version}\n`)
})

test('bad command lines are refused with their cause', () => {
  const serve = ['serve', '--port', '0', '--memory']
  for (const [args, message] of [
    [[], /a command is needed/],
    [['sever'], /unknown command "sever"/],
    [['serve', 'missing.conf', '--port', '0'], /ENOENT.*missing\.conf/],
    [['serve', 'redis.conf', 'stray', '--port', '0'], /unexpected argument "stray"/],
    [[...serve, '--port', '65536'], /--port: argument must be between 0 and 65535/],
    [[...serve, '--dir', 'data'], /not both/],
    [[...serve, '--requirepass'], /needs a value/],
    [[...serve, '--no-such-setting', '1'], /no-such-setting/],
    [[...serve, '--bind', '0.0.0.0'], /needs --requirepass/],
    [[...serve, '--bind', '0.0.0.0', '--requirepass', 'x', '--requirepass='], /needs --requirepass/],
  ]) {
    const { status, stderr } = runMinium(...args)
    assert.match(stderr, message)
    assert.equal(status, 1)
  }
})

test('a busy port and a locked directory are named', async (t) => {
  const dir = scratchDir()
  const { port } = await serverFor(t, { dir })
  assert.match(runMinium('serve', '--memory', '--port', String(port)).stderr, /:\d+ is already in use/)
  assert.match(runMinium('serve', '--dir', dir, '--port', '0').stderr, /is already open/)
})

test('ioredis logs in with the password given as a setting', async (t) => {
  const { port } = await serverFor(t, { config: { requirepass: 'secret' } })
  assert.match((await (await respClientFor(t, port)).call('GET', 'k')).text, /^NOAUTH/)
  const redis = new Redis({ host: HOST, port, password: 'secret' })
  t.after(() => redis.disconnect())
  await redis.hset('h', { a: 1 })
  assert.deepEqual(await redis.hgetall('h'), { a: '1' })
  assert.match(await redis.info('server'), new RegExp(`tcp_port:${port}\r\n`))
})

test('a client that has stopped sending gets its replies', async (t) => {
  const { port } = await serverFor(t, { dir: scratchDir() })
  const socket = connect(port, HOST).end('SET k v\r\nGET k\r\n')
  assert.equal(String(await buffer(socket)), '+OK\r\n$1\r\nv\r\n')
})

test('a client that does not read is held back, and holds up no other', async (t) => {
  const { port } = await serverFor(t)
  const other = await respClientFor(t, port)
  const [size, rounds] = [1_000_000, 100]
  await other.call('SETRANGE', 'big', size - 1, 'x')
  const slow = connect(port, HOST).setNoDelay()
  await once(slow, 'connect')
  for (let round = 0; round < rounds; round++) {
    slow.write('GET big\r\n')
    await other.call('PING')
  }
  slow.end('SET done 1\r\n')
  await other.call('PING')
  assert.equal((await other.call('EXISTS', 'done')).text, '0')
  assert.equal((await buffer(slow)).length, rounds * (`$${size}\r\n\r\n`.length + size) + '+OK\r\n'.length)
  assert.equal((await other.call('EXISTS', 'done')).text, '1')
})

test('a client that vanishes with replies pending does no harm', async (t) => {
  const { port } = await serverFor(t, { dir: scratchDir() })
  for (let round = 0; round < 20; round++) {
    const socket = connect(port, HOST)
    await once(socket, 'connect')
    socket.write('INCR n\r\n'.repeat(100), () => socket.resetAndDestroy())
    await once(socket, 'close')
  }
  assert.equal((await (await respClientFor(t, port)).call('ECHO', 'mine')).text, 'mine')
})

for (const signal of ['SIGTERM', 'SIGINT']) {
  test(`${signal} stores deferred writes, in ./minium-data, and exits cleanly`, async (t) => {
    const cwd = scratchDir()
    const child = spawn(process.execPath, [BIN, 'serve', '--port', '0', '--appendfsync=no'], { cwd })
    t.after(() => child.kill('SIGKILL'))
    const [line] = await once(createInterface(child.stdout), 'line')
    const [, port] = /^Ready to accept connections on 127\.0\.0\.1:(\d+)$/.exec(line)
    await (await respClientFor(t, Number(port))).call('SET', 'k', 'v')
    child.kill(signal)
    assert.deepEqual(await once(child, 'exit'), [0, null])
    const db = await open({ dir: join(cwd, 'minium-data') })
    assert.equal(await db.get('k'), 'v')
    await db.close()
  })
}
