// Files from and to real servers.
import assert from 'node:assert/strict'
import { cpSync, createReadStream, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { open } from 'minium'
import { scratchDir, startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { findValkey } from '../../scripts/toolchain.mjs'
import { rememberDataset } from '../differential/dataset.mjs'
import { classicDataset, fill, fullDataset } from '../support/dataset.mjs'
import { RespClient, respClientFor } from '../support/resp.mjs'
import { eventually, openFor } from '../support/stores.mjs'

/** A real server, which starts from `dump` if that is given. */
async function realServer(t, { dump, program, appendonly = 'no' } = {}) {
  const dir = scratchDir()
  if (dump) writeFileSync(join(dir, 'dump.rdb'), dump)
  const server = await startRedis({ dir, program, config: { appendonly, 'enable-debug-command': 'local' } })
  t.after(server.kill)
  const client = await respClientFor(t, server.port)
  const digest = async () => (await client.call('DEBUG', 'DIGEST')).text
  const save = () => client.call('SAVE').then(() => join(dir, 'dump.rdb'))
  return { client, dir, digest, save }
}

const headerOf = (dump) => Buffer.from(dump.subarray(0, 9)).toString()

test('a dump with every type goes from Redis to Minium, through a reopening, and back unchanged', async (t) => {
  const source = await realServer(t)
  await fill(source.client, fullDataset())
  const dir = scratchDir()
  const first = await open({ dir })
  assert.deepEqual(await first.import(createReadStream(await source.save())), { keys: 24, commands: 0 })
  await first.close()
  const target = await realServer(t, { dump: await (await openFor(t, { dir })).export() })
  assert.equal(await target.digest(), await source.digest())
  await (await rememberDataset(source.client))(target.client)
})

test("Valkey's dump loads, and Valkey loads an export that has no field deadlines", async (t) => {
  const program = await findValkey()
  const valkey = await realServer(t, { program })
  const db = await openFor(t)
  await fill(valkey.client, classicDataset())
  await db.import(readFileSync(await valkey.save()))
  assert.equal(
    await (await realServer(t, { program, dump: await db.export() })).digest(),
    await valkey.digest(),
  )

  await fill(valkey.client, fullDataset().slice(classicDataset().length))
  await db.import(readFileSync(await valkey.save()))
  for (const key of ['expiring:3', 'expiring:3000']) {
    assert.deepEqual(await db.hpexpiretime(key, 'FIELDS', 2, 'f0', 'f1'), [4_102_444_800_000, -1])
  }
})

test('a dump of Redis 6, with its ziplists, loads as it does in Redis 8', async (t) => {
  const dump = readFileSync(new URL('../fixtures/redis-6.rdb', import.meta.url))
  const db = await openFor(t)
  await db.import(new Blob([dump]))
  const [direct, indirect] = [await realServer(t, { dump }), await realServer(t, { dump: await db.export() })]
  assert.equal(await indirect.digest(), await direct.digest())
  assert.deepEqual(await db.hgetall('hash:3'), { 'field 0': '0', 'field 1': '300', 'field 2': '600' })
})

test('an export has the oldest version that holds its data, as of its start', async (t) => {
  const db = await openFor(t)
  for (let i = 0; i < 20_000; i++) db.sync.set(`key:${i}`, 'x'.repeat(30))
  const exports = [db.export(), db.export()]
  await db.flushall()
  const copy = await openFor(t)
  assert.deepEqual(await copy.import(await exports[0]), { keys: 20_000, commands: 0 })
  assert.equal(headerOf(await exports[1]), 'REDIS0005')
  await db.hsetex('h', 'EX', 1000, 'FIELDS', 1, 'f', 'v')
  assert.equal(headerOf(await db.export()), 'REDIS0012')
})

test("Redis's append-only files load, and a key that was saved from expiry stays", async (t) => {
  const source = await realServer(t, { appendonly: 'yes' })
  await fill(source.client, [...fullDataset(200), ['SET', 'saved', 1, 'PX', 60_000], ['PERSIST', 'saved']])
  await source.client.call('WAITAOF', 1, 0, 0)
  const folder = join(source.dir, 'appendonlydir')
  const parts = readdirSync(folder)
    .filter((name) => !name.endsWith('manifest'))
    .sort()
  const db = await openFor(t, { now: () => Date.now() + 120_000 })
  await db.import(Buffer.concat(parts.map((name) => readFileSync(join(folder, name)))))
  assert.equal(await (await realServer(t, { dump: await db.export() })).digest(), await source.digest())
})

/** Starts `minium serve` on a folder, and resolves to the values of some keys. */
async function servedValues(dir, keys, config) {
  const server = await startMinium({ dir, config })
  const client = await RespClient.connect(server.port)
  const { items } = await client.call('MGET', ...keys)
  await client.call('APPEND', keys[0], '!')
  client.close()
  await server.kill()
  return items.map(({ text }) => text)
}

test("minium serve takes in Redis's dump on its first start only", async (t) => {
  const source = await realServer(t)
  await fill(source.client, fullDataset(200))
  const [dir, dump] = [scratchDir(), readFileSync(await source.save())]
  writeFileSync(join(dir, 'dump.rdb'), dump.subarray(0, -20))
  await assert.rejects(startMinium({ dir }), /dump\.rdb holds data of Redis that was not loaded.*cut short/)
  assert.deepEqual(readdirSync(dir), ['dump.rdb'])

  writeFileSync(join(dir, 'dump.rdb'), dump)
  assert.deepEqual(await servedValues(dir, ['number']), ['-70000'])
  assert.deepEqual(await servedValues(dir, ['number']), ['-70000!'])
  assert.deepEqual(readFileSync(join(dir, 'dump.rdb')), dump)
  const db = await openFor(t, { dir })
  await db.set('number', -70_000)
  assert.equal(await (await realServer(t, { dump: await db.export() })).digest(), await source.digest())
})

test('appendonly chooses between a dump and the append-only files beside it', async (t) => {
  const source = await realServer(t, { appendonly: 'yes' })
  await fill(source.client, [['MSET', 'early', 'base', 'late', 'dumped'], ['SAVE'], ['BGREWRITEAOF']])
  await eventually(async () => /aof_rewrite_in_progress:0/.test((await source.client.call('INFO')).text))
  await fill(source.client, [
    ['SET', 'late', 'logged'],
    ['WAITAOF', 1, 0, 0],
  ])
  await assert.rejects(startMinium({ dir: source.dir }), /choose with --appendonly/)
  for (const [appendonly, late] of Object.entries({ yes: 'logged', no: 'dumped' })) {
    const dir = scratchDir()
    cpSync(source.dir, dir, { recursive: true })
    assert.deepEqual(await servedValues(dir, ['early', 'late'], { appendonly }), ['base', late])
  }
})

test("an import is held to its user's rules", async (t) => {
  const [db, other] = [await openFor(t), await openFor(t)]
  await db.acl('SETUSER', 'app', 'on', 'nopass', '+@all', '-flushall', '-lpush', '~app:*')
  const app = db.duplicate()
  await app.auth('app', 'any')
  await other.mset({ 'app:1': 1, secret: 2 })
  await assert.rejects(app.import('SET app:1 1\nSET secret 2'), /line 2: .*No permissions to access a key/)
  await assert.rejects(app.import('SET app:1 1\nLPUSH app:2 2'), /line 2: .*the 'lpush' command/)
  await assert.rejects(app.import('SET app:1 1', { replace: true }), /the 'flushall' command/)
  await assert.rejects(app.import(await other.export()), /No permissions to access a key/)
  assert.equal(await db.dbsize(), 0)
  await other.del('secret')
  assert.deepEqual(await app.import(await other.export()), { keys: 1, commands: 0 })
})

test('imported hash fields expire, and a hash that has none left stays out', async (t) => {
  let now = 1e12
  const [source, db] = [await openFor(t, { now: () => 1e12 }), await openFor(t, { now: () => now })]
  await source.hsetex('gone', 'EX', 1, 'FIELDS', 1, 'a', 1)
  for (const seconds of [1, 100]) await source.hsetex('kept', 'EX', seconds, 'FIELDS', 1, seconds, 'v')
  now += 2000
  assert.deepEqual(await db.import(await source.export()), { keys: 1, commands: 0 })
  assert.deepEqual(await db.hkeys('kept'), ['100'])
  now += 100_000
  assert.equal(await db.exists('kept'), 0)
})

test('a file of commands gives the same result however it was saved', async (t) => {
  const lines = ['# fruit', 'rpush l "é a" b', '', 'MULTI', '  RPUSH l c  ', 'EXEC']
  for (const text of ['\n', '\r\n', '\r'].flatMap((end) => [
    lines.join(end),
    `\ufeff${lines.join(end)}${end}`,
  ])) {
    const db = await openFor(t)
    await db.rpush('l', 'first')
    await db.import(text)
    assert.deepEqual(await db.lrange('l', 0, -1), ['first', 'é a', 'b', 'c'])
  }
})

test('a file that cannot be imported says why, and changes nothing', async (t) => {
  const source = await realServer(t)
  await fill(source.client, classicDataset(50))
  const sound = readFileSync(await source.save())
  await fill(source.client, [['VADD', 'vectors', 'VALUES', 1, 1, 'x']])
  // The type's name is renamed, and the checksum turned off.
  const foreign = readFileSync(await source.save())
  foreign[foreign.indexOf('bde72da2bb1eb4', 'hex')] ^= 4
  foreign.fill(0, foreign.length - 8)
  const db = await openFor(t)
  await db.set('number', 'mine')
  for (const [file, cause] of [
    [sound.subarray(0, -20), /cut short/],
    [sound.with(-1, sound.at(-1) ^ 1), /checksum/],
    [foreign, /'uectorset', from one of Redis's modules/],
    ['', /it is empty/],
    ['REDIS0099', /version 99/],
    ['SET a 1\nSTE b 2', /line 2: unknown command 'STE'/],
    ['SET a 1\nGET', /line 2: wrong number/],
    ['ZADD board ada 120', /line 1: value is not a valid float/],
    ['SET a 1\nSET name Ada Lovelace', /line 2: syntax error/],
    ['# Nothing but a comment', /gives no key/],
    ['SET a 1\nDEL a', /gives no key/],
    ['SET a "1', /quotes/],
    ['SET a 1\nSHUTDOWN', /cannot run 'shutdown'/],
    ['MULTI\nSET a 1', /within a transaction/],
    ['*3\r\n$3\r\nSET\r\n$1\r\na\r\n$5\r\nab', /within a command/],
    ['*3\r\n$3\r\nSET\r\n$1\r\na\r\n$1\r\né\r\n', /not as long as it says/],
    ['*1\n$4\nPING\n', /needs CRLF/],
    [Buffer.from('\ufeffSET a 1\r\n', 'utf16le'), /UTF-16/],
  ]) {
    await assert.rejects(db.import(file, { replace: true }), cause)
    assert.deepEqual([await db.keys('*'), await db.get('number')], [['number'], 'mine'])
  }
  await assert.rejects(
    db.import('SET a 1\nINCR number\nSET b 1'),
    /nothing has changed: line 2: value is not/,
  )
  assert.equal(await db.exists('a', 'b'), 0)
  await db.set('a', 1)
  await db.import(sound, { replace: true })
  assert.deepEqual(await db.mget('a', 'number'), [null, '-70000'])
})

test('a snapshot that does not fit changes nothing', async (t) => {
  const [big, small] = [await openFor(t), await openFor(t, { config: { maxmemory: '2mb' } })]
  for (let i = 0; i < 5000; i++) big.sync.set(`key:${i}`, 'x'.repeat(1000))
  await assert.rejects(small.import(await big.export()), /maxmemory/)
  assert.equal(await small.dbsize(), 0)
})
