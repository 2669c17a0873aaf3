import assert from 'node:assert/strict'
import { once } from 'node:events'
import { statSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { BIN, startProgram } from '../scripts/lib/servers.mjs'
import { folderWith } from './support/files.mjs'
import { respClientFor } from './support/resp.mjs'

async function serve(t, dir, flags = ['--port', '0']) {
  const server = await startProgram(
    process.execPath,
    [BIN, 'serve', 'redis.conf', ...flags],
    /Ready .* on (\S+)\n/,
    dir,
  )
  t.after(server.kill)
  return server
}

const clientOf = (t, server) => respClientFor(t, Number(server.match[1].split(':')[1]))

const setting = async (client, name) => (await client.call('CONFIG', 'GET', name)).items[1].text

const TYPICAL = `# It's a comment
  MaxMemory\t1GB
requirepass "two words"
bind 127.0.0.2
bind 127.0.0.1 -::1
save 900 1
save 60 10000
hash-max-ziplist-entries '64'
client-output-buffer-limit replica 1mb 1k 5
timeout 100
appendonly no
tcp-backlog 511
slave-read-only yes
repl-diskless-sync-delay 5
include conf.d/*.conf
dir data
`

for (const [form, content] of [
  ['LF', TYPICAL],
  ['a BOM and CRLF', `\ufeff${TYPICAL.replaceAll('\n', '\r\n')}`],
  ['CR', TYPICAL.replaceAll('\n', '\r')],
  ['UTF-16', Buffer.from(`\ufeff${TYPICAL}`, 'utf16le')],
]) {
  test(`a redis.conf with ${form}`, async (t) => {
    const dir = folderWith({
      'redis.conf': content,
      'conf.d/a.conf': 'databases 3',
      'conf.d/b.conf': 'databases 4',
      'conf.d/c.old': 'x',
    })
    const server = await serve(t, dir, ['--port', '0', '--timeout', '200'])
    const client = await clientOf(t, server)
    assert.equal((await client.call('AUTH', 'two words')).text, 'OK')
    for (const [name, value] of Object.entries({
      maxmemory: '1073741824',
      bind: '127.0.0.1 -::1',
      save: '900 1 60 10000',
      'hash-max-listpack-entries': '64',
      'client-output-buffer-limit': 'normal 0 0 0 slave 1048576 1000 5 pubsub 33554432 8388608 60',
      timeout: '200',
      databases: '4',
      appendonly: 'yes',
      dir: join(dir, 'data'),
    })) {
      assert.equal(await setting(client, name), value)
    }
    assert.match(server.output(), /no effect here: appendonly no .*, tcp-backlog, repl-diskless-sync-delay\n/)
  })
}

const USERS = 'user default off\nuser app on >pass ~app:* +@all (+get ~shared)\n'

for (const [place, files] of [
  ['redis.conf', { 'redis.conf': USERS }],
  ['an aclfile', { 'redis.conf': 'aclfile users.acl', 'users.acl': USERS }],
]) {
  test(`users in ${place}`, async (t) => {
    const client = await clientOf(t, await serve(t, folderWith(files)))
    assert.match((await client.call('GET', 'app:1')).text, /^NOAUTH/)
    await client.call('AUTH', 'app', 'pass')
    assert.equal((await client.call('GET', 'shared')).raw, '$-1\r\n')
    assert.match((await client.call('DEL', 'shared')).text, /^NOPERM/)
  })
}

test('port 0 and a Unix socket, which a killed server leaves behind', async (t) => {
  const dir = folderWith({ 'redis.conf': 'port 0\nunixsocket m.sock\nunixsocketperm 600' })
  await (await serve(t, dir, ['--memory'])).kill()
  const path = (await serve(t, dir, ['--memory'])).match[1]
  assert.equal(statSync(path).mode & 0o777, 0o600)
  await assert.rejects(serve(t, dir, ['--memory']), /EADDRINUSE/)
  const socket = connect(path)
  await once(socket, 'connect')
  assert.match(await text(socket.end('CLIENT INFO\r\n')), / addr=\S+m\.sock:0 .* flags=U /)
})

test('what cannot be honoured stops the start, with its line', async (t) => {
  for (const [line, message, files] of [
    ['tls-port 6380', /line 2: tls-port: Minium cannot honour/],
    ['TLS-ca-cert-file a.crt', /line 2: TLS-ca-cert-file: Minium cannot honour/],
    ['loadmodule a.so', /line 2: loadmodule: Minium cannot honour/],
    ['rename-command FLUSHALL WIPE', /line 2: rename-command: Minium can only disable a command/],
    ['requirepas x', /line 2: requirepas: unknown directive/],
    ['requirepass x # mine', /line 2: requirepass: too many arguments/],
    ['requirepass "x', /line 2: unbalanced quotes/],
    ['maxmemory lots', /line 2: maxmemory: argument must be a memory value/],
    ['user app on +nope', /line 2: .*'\+nope'/],
    ['include missing.conf', /line 2: include: ENOENT/],
    ['include redis.conf', /include each other/],
    ['bind *', /needs --requirepass/],
    ['requirepass x\nuser default on nopass\nbind *', /needs --requirepass/],
    ['dir .', /dump\.rdb holds data of Redis/, { 'dump.rdb': 'REDIS' }],
    ['dir .', /appendonlydir holds data of Redis/, { 'appendonlydir/a': '' }],
  ]) {
    await assert.rejects(serve(t, folderWith({ 'redis.conf': `# first\n${line}`, ...files })), message)
  }
})
