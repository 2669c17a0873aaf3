// The installed `minium serve` in the place of a Redis or a Valkey.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { startProgram, startRedis } from '../../scripts/lib/servers.mjs'
import { findRedis, findValkey } from '../../scripts/toolchain.mjs'
import { folderWith } from '../support/files.mjs'
import { installedWith } from '../support/project.mjs'
import { respClientFor } from '../support/resp.mjs'

const { folder } = await installedWith()

async function serve(t, dir, ...flags) {
  const args = [join(folder, 'node_modules/.bin/minium'), 'serve', 'redis.conf', '--port', '0', '--dir', '.']
  const server = await startProgram(process.execPath, [...args, ...flags], /Ready .*:(\d+)\n/, dir)
  t.after(server.kill)
  const port = Number(server.match[1])
  return { ...server, port, client: await respClientFor(t, port) }
}

const serveWith = (t, lines, files) => serve(t, folderWith({ 'redis.conf': lines, ...files }))

for (const [name, find] of Object.entries({
  Redis: async () => (await findRedis()).server,
  Valkey: findValkey,
})) {
  test(`a file that spells out every default of ${name} starts`, async (t) => {
    const real = await startRedis({ program: await find() })
    t.after(real.kill)
    const { items } = await (await respClientFor(t, real.port)).call('CONFIG', 'GET', '*')
    const lines = items.flatMap(({ text }, i) =>
      i % 2 ? [] : `${text} ${JSON.stringify(items[i + 1].text)}`,
    )
    assert.ok(lines.length >= 218)
    const { client } = await serveWith(t, lines.join('\n'))
    assert.equal((await client.call('PING')).text, 'PONG')
  })
}

test("Valkey's names set Redis's parameters, and its safeguards must be off", async (t) => {
  const lines = 'commandlog-execution-slower-than 7\ntls-cluster no\noom-score-adj-values 1 2 3\nmptcp yes'
  const { client, output } = await serveWith(t, lines)
  assert.equal((await client.call('CONFIG', 'GET', 'slowlog-log-slower-than')).items[1].text, '7')
  assert.match(output(), /no effect here: oom-score-adj-values, mptcp\n/)
  for (const line of ['tls-cluster yes', 'unixsocketgroup app', 'tls-cert-file a.crt\ntls-auth-clients yes'])
    await assert.rejects(serveWith(t, line), /Minium cannot honour it/)
})

test('rename-command with an empty name takes a command away, but not from the log', async (t) => {
  const dir = folderWith({ 'redis.conf': '' })
  const first = await serve(t, dir)
  for (const line of ['SET old 1', 'FLUSHALL', 'SET kept 1']) await first.client.call(...line.split(' '))
  await first.kill()
  writeFileSync(join(dir, 'redis.conf'), 'rename-command FLUSHALL ""\nrename-command config ""')
  const { client } = await serve(t, dir)
  const reply = async (...args) => (await client.call(...args)).text
  assert.equal(await reply('FLUSHALL'), "ERR unknown command 'FLUSHALL'")
  assert.match(await reply('CONFIG', 'GET', 'port'), /^ERR unknown command 'CONFIG'/)
  assert.match(await reply('EVAL', "return redis.call('flushall')", 0), /Unknown Redis command/)
  await reply('MULTI')
  await reply('FLUSHALL')
  assert.match(await reply('EXEC'), /^EXECABORT/)
  await reply('MINIUM', 'IMPORT-FEED', 'FLUSHALL\n')
  let applied = await client.call('MINIUM', 'IMPORT-APPLY')
  while (Number(applied.items?.[2].text) > 0) applied = await client.call('MINIUM', 'IMPORT-APPLY')
  assert.match(applied.text, /unknown command 'FLUSHALL'/)
  assert.equal((await client.call('COMMAND', 'INFO', 'flushall', 'config|get')).raw, '*2\r\n$-1\r\n$-1\r\n')
  assert.equal((await client.call('KEYS', '*')).raw, '*1\r\n$4\r\nkept\r\n')
  await assert.rejects(
    serveWith(t, 'rename-command FLUSHAL ""'),
    /line 1: rename-command: there is no such command/,
  )
})

const resp = (...lines) =>
  lines
    .map((line) => line.split(' '))
    .map((words) => `*${words.length}\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join('')}`)
    .join('')

// Taking over runs MINIUM IMPORT-TRIM.
test('aof-load-truncated decides whether a log that is cut short is taken over', async (t) => {
  const whole = resp('SELECT 0', 'SET a 1')
  for (const tail of [
    resp('SET b 2').slice(0, -3),
    resp('MULTI', 'SET b 2'),
    `${resp('MULTI', 'SET b 2')}*1`,
  ]) {
    const files = { 'appendonly.aof': whole + tail }
    const { client, output } = await serveWith(t, 'aof-load-truncated yes', files)
    assert.equal((await client.call('KEYS', '*')).raw, '*1\r\n$1\r\na\r\n')
    assert.match(output(), /cut short, so its last command or transaction was left out/)
    await assert.rejects(serveWith(t, 'aof-load-truncated no', files), /appendonly\.aof is cut short/)
  }
  await assert.rejects(serveWith(t, '', { 'appendonly.aof': `${whole}junk` }), /unknown command 'junk'/)
  const cutInTheMiddle = {
    'appendonlydir/appendonly.aof.manifest': 'file one seq 1 type i\nfile two seq 2 type i\n',
    'appendonlydir/one': whole.slice(0, -3),
    'appendonlydir/two': whole,
  }
  await assert.rejects(serveWith(t, '', cutInTheMiddle), /one is cut short/)
})

test('the eviction that a read causes is announced before its reply', async (t) => {
  const { client } = await serveWith(t, 'maxmemory-policy volatile-lru')
  await client.call('HELLO', 3)
  await client.call('SET', 'cached', 'x', 'EX', 1000)
  const used = Number(/used_memory:(\d+)/.exec((await client.call('INFO', 'memory')).text)[1])
  await client.call('CONFIG', 'SET', 'maxmemory', used + 500_000)
  await client.call('CLIENT', 'TRACKING', 'ON')
  await client.call('GET', 'cached')
  const frames = await client.transcribe([
    ['SETBIT', 'large', 8_000_000, 1],
    ['GETBIT', 'large', 8_000_000],
  ])
  assert.deepEqual(
    frames.map(({ raw }) => raw),
    [':0\r\n', '>2\r\n$10\r\ninvalidate\r\n*1\r\n$6\r\ncached\r\n', ':1\r\n'],
  )
})

test('redis-cli makes its help from COMMAND DOCS', async (t) => {
  const { port } = await serveWith(t, '')
  const help = execFileSync((await findRedis()).cli, ['-p', port, 'help', 'minium', 'import-feed'], {
    encoding: 'utf8',
  })
  assert.match(help, /MINIUM IMPORT-FEED\S* \S*bytes.*summary:\S* Reads and checks/s)
})
