// Redis's own programs against `minium serve`.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { HOST, startMinium } from '../../scripts/lib/servers.mjs'
import { findRedis } from '../../scripts/toolchain.mjs'
import { RespClient } from '../support/resp.mjs'

const programs = await findRedis()

async function serve(t) {
  const { port, kill, closed } = await startMinium()
  t.after(kill)
  const run = (program, args, input) => {
    const address = ['-h', HOST, '-p', String(port)]
    const result = spawnSync(program, [...address, ...args], { input, encoding: 'utf8', timeout: 120_000 })
    assert.deepEqual({ status: result.status, stderr: result.stderr }, { status: 0, stderr: '' })
    return result.stdout.trim()
  }
  return { port, closed, run, cli: (...args) => run(programs.cli, args) }
}

test('redis-cli runs commands in both protocols', async (t) => {
  const { cli } = await serve(t)
  assert.equal(cli('HSET', 'user', 'name', 'Zoë'), '1')
  assert.equal(cli('HGETALL', 'user'), 'name\nZoë')
  assert.equal(cli('-3', '--json', 'HGETALL', 'user'), '{"name":"Zoë"}')
  assert.equal(cli('-n', '1', 'EXISTS', 'user'), '0')
  assert.match(cli('INFO'), /^redis_version:\d+\.\d+\.\d+\r$/m)
  assert.match(cli('INFO', 'keyspace'), /^db0:keys=1,expires=0/m)
})

test('redis-cli --pipe loads inline commands, and --scan, --bigkeys and --memkeys find them', async (t) => {
  const { run, cli } = await serve(t)
  const keys = Array.from({ length: 5000 }, (_, i) => `key:${i}`)
  const input = keys.map((key) => `SET ${key} "a value"\r\n`).join('')
  assert.match(run(programs.cli, ['--pipe'], input), /errors: 0, replies: 5000/)
  assert.deepEqual(new Set(cli('--scan').split('\n')), new Set(keys))
  cli('XADD', 'events', '*', 'a', 'b')
  assert.match(
    cli('--bigkeys'),
    /5000 strings with 35000 bytes.*1 streams with 1 entries|1 streams with 1 entries.*5000 strings with 35000 bytes/s,
  )
  assert.match(cli('--memkeys'), /5000 strings with \d+ bytes/)
})

test('redis-benchmark runs its tests', async (t) => {
  const { run, cli } = await serve(t)
  const tests =
    'PING_INLINE PING_MBULK SET GET INCR LPUSH RPUSH LPOP RPOP SADD HSET SPOP ZADD ZPOPMIN LRANGE_100 MSET XADD'.split(
      ' ',
    )
  const csv = run(programs.benchmark, ['-t', tests.join(), '-n', '1600', '-P', '16', '--csv'])
  for (const name of tests) assert.match(csv, new RegExp(`^"${name}\\b`, 'm'))
  assert.equal(cli('GET', 'counter:__rand_int__'), '1600')
})

test('QUIT ends the connection, and SHUTDOWN the server', async (t) => {
  const { port, closed, cli } = await serve(t)
  const client = await RespClient.connect(port)
  assert.equal((await client.call('QUIT')).raw, '+OK\r\n')
  await assert.rejects(client.nextReply(), /closed/)
  assert.equal(cli('SHUTDOWN'), '')
  assert.deepEqual(await closed, [0, null])
  await assert.rejects(RespClient.connect(port), { code: 'ECONNREFUSED' })
})
