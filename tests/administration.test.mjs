import assert from 'node:assert/strict'
import { test } from 'node:test'
import { readParts } from '../scripts/table/parts.mjs'
import { miniumFor } from './network/support.mjs'
import { respClientFor } from './support/resp.mjs'
import { eventually, openFor } from './support/stores.mjs'

const fields = (info) =>
  Object.fromEntries([...info.matchAll(/^([^#\r\n:]+):(.*)\r$/gm)].map((match) => match.slice(1)))
const figures = async (db) => fields(await db.info('all'))

/** Resolves to a function that connects to a new server. */
async function serverFor(t, config) {
  const server = await miniumFor(t, config)
  return async (...login) => {
    const client = await respClientFor(t, server.port)
    if (login.length > 0) assert.equal((await client.call('AUTH', ...login)).text, 'OK')
    return client
  }
}

test('the program that opened the store has every right until it logs in', async (t) => {
  const db = await openFor(t, { config: { requirepass: 'secret' } })
  await db.acl('SETUSER', 'default', 'off', '-@all')
  await db.acl('SETUSER', 'reader', 'on', '>pass', '+get', '+acl|whoami', '~public:*')
  await db.call('RESET')
  await db.set('public:a', '1')
  const reader = db.duplicate()
  await reader.auth('reader', 'pass')
  const copy = reader.duplicate()
  assert.equal(await copy.acl('WHOAMI'), 'reader')
  assert.equal(await copy.get('public:a'), '1')
  await assert.rejects(copy.get('private'), /NOPERM/)
  await reader.call('RESET')
  await assert.rejects(reader.get('public:a'), /NOAUTH/)
  await assert.rejects(reader.duplicate().get('public:a'), /NOAUTH/)
  assert.equal((await figures(db)).acl_access_denied_key, '1')
})

test("requirepass is the default user's password", async (t) => {
  const connect = await serverFor(t, { requirepass: 'old' })
  const admin = await connect('old')
  await admin.call('CONFIG', 'SET', 'requirepass', 'new')
  const client = await connect()
  assert.match((await client.call('AUTH', 'old')).text, /^WRONGPASS/)
  assert.match((await admin.call('ACL', 'LOG')).raw, /reason\r\n\$4\r\nauth/)
  assert.match((await admin.call('ACL', 'LIST')).raw, /user default on sanitize-payload #[0-9a-f]{64} ~/)
  await admin.call('ACL', 'SETUSER', 'default', 'nopass')
  assert.equal((await client.call('PING')).text, 'PONG')
})

test('connections end with their user, or with a channel that they listen to', async (t) => {
  const connect = await serverFor(t)
  const admin = await connect()
  await admin.call('ACL', 'SETUSER', 'app', 'on', '>pass', '+@all', '&a', '&b')
  const [onA, onB] = [await connect('app', 'pass'), await connect('app', 'pass')]
  await Promise.all([onA.call('SUBSCRIBE', 'a'), onB.call('SUBSCRIBE', 'b')])
  await admin.call('ACL', 'SETUSER', 'app', 'resetchannels', '&a')
  await assert.rejects(onB.nextReply(), /closed/)
  assert.equal((await admin.call('CLIENT', 'LIST')).text.match(/ user=app /g).length, 1)
  assert.equal((await admin.call('CLIENT', 'KILL', 'USER', 'app')).text, '1')
  const last = await connect('app', 'pass')
  await admin.call('ACL', 'DELUSER', 'app')
  await assert.rejects(last.nextReply(), /closed/)
})

test('EXEC checks the keys of its commands again', async (t) => {
  const connect = await serverFor(t)
  const admin = await connect()
  await admin.call('ACL', 'SETUSER', 'app', 'on', '>pass', '+@all', '~*')
  const app = await connect('app', 'pass')
  await Promise.all([app.call('MULTI'), app.call('SET', 'k', 'v')])
  await admin.call('ACL', 'SETUSER', 'app', 'resetkeys')
  assert.match((await app.call('EXEC')).items[0].text, /^NOPERM .* touch the specified keys$/)
})

test('acl-pubsub-default and acllog-max-len', async (t) => {
  const db = await openFor(t, { config: { 'acl-pubsub-default': 'allchannels', 'acllog-max-len': 2 } })
  await db.acl('SETUSER', 'app')
  assert.equal((await db.acl('LIST'))[0], 'user app off sanitize-payload &* -@all')
  for (const name of ['app', 'b', 'c']) await assert.rejects(db.auth(name, 'x'), /WRONGPASS/)
  assert.equal((await db.acl('LOG')).length, 2)
  assert.notEqual(await db.acl('GENPASS'), await db.acl('GENPASS'))
})

test('maxclients turns the next connection away', async (t) => {
  const connect = await serverFor(t, { maxclients: '1' })
  const first = await connect()
  await first.call('PING')
  assert.equal((await (await connect()).nextReply()).text, 'ERR max number of clients reached')
  assert.equal(fields((await first.call('INFO')).text).rejected_connections, '1')
  assert.match(
    (await first.call('CLIENT', 'INFO')).text,
    / tot-net-in=54 tot-net-out=\d{4} tot-cmds=2 read-events=3 /,
  )
})

test('CONFIG remembers tuning, and refuses a safeguard that it lacks', async (t) => {
  const db = await openFor(t)
  await db.config('SET', 'hz', 50, 'slave-lazy-flush', 'YES')
  assert.deepEqual(await db.config('GET', 'hz', 'replica-lazy-flush'), [
    'hz',
    '50',
    'replica-lazy-flush',
    'yes',
  ])
  await assert.rejects(db.config('SET', 'activedefrag', 'maybe'), /'yes' or 'no'/)
  await assert.rejects(db.config('SET', 'tls-port', 6380), /cannot honour/)
  await assert.rejects(openFor(t, { config: { port: 1 } }), /minium serve/)
  const names = (await db.config('GET', '*')).filter((_, i) => i % 2 === 0)
  assert.equal(new Set(names).size, names.length)
})

test('a size with no number, or too large a one, is refused and leaves the limit as it was', async (t) => {
  const db = await openFor(t, { config: { maxmemory: '100mb' } })
  for (const size of ['', 'b', 'mb', '5\0x', '18446744073709551616', '18014398509481984kb'])
    await assert.rejects(db.call('CONFIG', 'SET', 'maxmemory', size), /argument must be a memory value/)
  assert.deepEqual(await db.call('CONFIG', 'GET', 'maxmemory'), ['maxmemory', '104857600'])
})

test('INFO counts what happens, until CONFIG RESETSTAT', async (t) => {
  const db = await openFor(t)
  await db.set('k', 'v')
  await assert.rejects(db.lpush('k', 'v'), /WRONGTYPE/)
  await assert.rejects(db.call('GET'), /wrong number of arguments/)
  const waiting = db.blpop('queue', 0)
  await db.set('big', 'x'.repeat(3 << 20))
  await db.del('big')
  const info = await figures(db)
  assert.equal(info.blocked_clients, '1')
  assert.equal(info.role, 'master')
  assert.equal(info.errorstat_WRONGTYPE, 'count=1')
  assert.equal(info.maxmemory_human, '2.00G')
  assert.match(info.cmdstat_get, /^calls=0,usec=0,usec_per_call=0.00,rejected_calls=1,failed_calls=0$/)
  assert.ok(info.used_memory_peak - info.used_memory > 2 << 20)
  assert.ok(info.used_cpu_user > 0)
  assert.doesNotMatch(await db.info(), /cmdstat/)
  await db.rpush('queue', 'job')
  await waiting
  await db.config('RESETSTAT')
  assert.equal((await figures(db)).total_error_replies, '0')
})

test('MEMORY USAGE is what deleting the key gives back', async (t) => {
  // On a slow machine the DEL would enter the slow log, which takes memory.
  const db = await openFor(t, { config: { 'slowlog-log-slower-than': -1 } })
  const used = async () => Number(fields(await db.info('memory')).used_memory)
  await db.set('other', 'v')
  // The first call of a command makes its histogram. A large value is freed in slices, which PURGE finishes.
  const remove = () => Promise.all([db.del('k'), db.memory('PURGE')])
  await remove()
  for (const count of [20, 20_000]) {
    const words = Array.from({ length: count }, (_, i) => [i, `member:${i}`]).flat()
    for (const command of ['RPUSH', 'SADD', 'HSET', 'ZADD', 'XADD']) {
      await db.call(command, 'k', ...(command === 'XADD' ? ['*'] : []), ...words)
      const [exact, sampled] = [await db.memory('USAGE', 'k', 'SAMPLES', 0), await db.memory('USAGE', 'k')]
      await used()
      const before = await used()
      await remove()
      const freed = before - (await used())
      assert.ok(Math.abs(freed - exact) <= 128, `${command}: ${exact} counted, ${freed} freed`)
      assert.ok(Math.abs(sampled - exact) < exact / 3, `${command}: ${sampled} for ${exact}`)
    }
  }
})

test('a command that is quick on a small value is timed on a large one', async (t) => {
  const db = (await openFor(t, { config: { 'slowlog-log-slower-than': 1000 } })).sync
  const items = Array.from({ length: 5000 }, (_, i) => `item ${i}`)
  for (let i = 0; i < 100; i++) db.rpush('long', items)
  // The first call of each command is a sample.
  db.lrem('absent', 0, 'x')
  db.slowlog('RESET')
  await eventually(() => db.lrem('long', 0, 'x') === 0 && db.slowlog('LEN') > 0)
  assert.deepEqual(db.slowlog('GET', 1)[0][3], ['lrem', 'long', '0', 'x'])
  const [, [, calls, , buckets]] = db.latency('HISTOGRAM', 'lrem')
  assert.equal(buckets.at(-1), calls)
})

test('the latency monitor records slow commands', async (t) => {
  const db = await openFor(t, { config: { 'latency-monitor-threshold': 1 } })
  await db.mset('a', 'ab'.repeat(1000), 'b', 'ba'.repeat(1000))
  await eventually(async () => (await db.lcs('a', 'b')) && (await db.latency('HISTORY', 'command')).length)
  assert.ok((await db.latency('LATEST')).some(([event]) => event === 'command'))
  assert.match(await db.latency('GRAPH', 'command'), /^command - high \d+ ms/)
  assert.match(await db.latency('DOCTOR'), /^command: \d+ spikes/m)
  const [name, [, calls, , buckets]] = await db.latency('HISTOGRAM', 'lcs')
  assert.deepEqual([name, buckets.at(-1)], ['lcs', calls])
  assert.equal(await db.latency('RESET', 'command'), 1)
})

test('COMMAND, and what Minium lacks', async (t) => {
  const db = await openFor(t)
  assert.equal((await db.command()).length, await db.command('COUNT'))
  const [name, docs, ...others] = await db.command('DOCS', 'zadd', 'bogus')
  assert.deepEqual([name, docs.slice(2, 5), others], ['zadd', ['group', 'sorted-set', 'arguments'], []])
  assert.deepEqual(await db.acl('CAT', 'list'), await db.command('LIST', 'FILTERBY', 'ACLCAT', 'list'))
  assert.deepEqual(
    await db.module('LIST'),
    ['vectorset', 'ReJSON', 'search', 'bf', 'timeseries'].map((name) => [
      'name',
      name,
      'ver',
      name === 'vectorset' ? 1 : 80800,
      'path',
      '',
      'args',
      [],
    ]),
  )
  assert.ok((await db.module('HELP')).includes('LIST'))
  await assert.rejects(db.cluster('SLOTS'), /cluster support disabled/)
})

test('MINIUM SPLIT gives the words of a line as an inline command has them', async (t) => {
  const db = await openFor(t)
  const split = (line) => db.call('MINIUM', 'SPLIT', line)
  assert.deepEqual(await split(' DEL\t山田\u3000太郎 "a\\x20b" \'\''), ['DEL', '山田\u3000太郎', 'a b', ''])
  assert.deepEqual([await split(' '), await split("O'Brien")], [[], null])
})

test('INFO names the parts that the engine has', async (t) => {
  const { minium_parts } = await figures(await openFor(t))
  assert.deepEqual(minium_parts.split(','), ['core', ...readParts().map(({ name }) => name)])
})
