// Minium as the primary and as the replica of itself, Redis and Valkey.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { promisify } from 'node:util'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { findRedis } from '../../scripts/toolchain.mjs'
import { classicDataset, fill, fullDataset } from '../support/dataset.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { assertSameData, caughtUp, follow, node, syncs } from './support.mjs'

const LIBRARY =
  "#!lua name=lib\nredis.register_function{function_name='one',callback=function() return 1 end,flags={'no-writes'}}"

for (const [first, second] of [
  ['Minium', 'Minium'],
  ['Redis', 'Minium'],
  ['Minium', 'Redis'],
]) {
  describe(`${first} → ${second}`, { concurrency: true }, () => {
    test('a full sync under writes, then the stream, then a partial resync', async (t) => {
      const config = { requirepass: 'secret' }
      const primary = await node(t, first, { config })
      const replica = await node(t, second, { config: { masterauth: 'secret' } })
      await fill(primary.client, [...fullDataset(), ['FUNCTION', 'LOAD', LIBRARY]])
      await replica.call('SET', 'stale', 1)
      await replica.call('REPLICAOF', HOST, primary.port)
      do await primary.call('RPUSH', 'during', 'x')
      while ((await replica.info()).master_link_status !== 'up')
      assert.equal(await primary.call('WAIT', 1, 0), '1')
      await assertSameData(replica, primary)
      assert.equal(await replica.call('FCALL', 'one', 0), '1')
      assert.match(await replica.call('SET', 'k', 1), /^READONLY You can't write against a read only replica/)
      assert.match(await replica.call('EVAL', "return redis.call('DEL','k')", 0), /^READONLY You can't/)
      assert.equal(await replica.call('EVAL', "return redis.call('EXISTS','during')", 0), '1')

      const listener = await replica.connect()
      await listener.call('SUBSCRIBE', 'news')
      const [message] = await Promise.all([listener.nextReply(), primary.call('PUBLISH', 'news', 'hello')])
      assert.equal(message.items[2].text, 'hello')

      await fill(primary.client, [
        ['SELECT', 3],
        ['INCR', 'n'],
        ['WAIT', 1, 0],
      ])
      await fill(primary.client, [
        ['CLIENT', 'KILL', 'TYPE', 'replica'],
        ['INCR', 'n'],
      ])
      await assertSameData(replica, primary)
      assert.deepEqual(await syncs(primary), { full: 1, partial: 1 })
    })

    test('keys and fields expire on the replica when the primary says so', async (t) => {
      const [primary, replica] = [await node(t, first), await node(t, second)]
      await follow(replica, primary)
      await fill(primary.client, [
        ['SET', 'brief', 1, 'PX', 30],
        ['HSET', 'hash', 'brief', 1, 'lasting', 2],
        ['HPEXPIRE', 'hash', 30, 'FIELDS', 1, 'brief'],
        ['WAIT', 1, 0],
      ])
      await eventually(async () => /^keys=1,expires=0.*subexpiry=0/.test((await replica.info()).db0))
      await assertSameData(replica, primary)
    })

    test('FAILOVER swaps the roles, loses no write and needs no full sync', async (t) => {
      const [primary, replica] = [await node(t, first), await node(t, second)]
      await follow(replica, primary)
      await primary.call('WAIT', 1, 0)
      await primary.call('INCR', 'n')
      assert.equal(await primary.call('FAILOVER', 'TO', HOST, replica.port), 'OK')
      assert.match(await primary.call('INCR', 'n'), /^READONLY/)
      await eventually(async () => (await replica.info()).role === 'master')
      assert.equal(await replica.call('INCR', 'n'), '2')
      await assertSameData(primary, replica)
      assert.deepEqual(await syncs(replica), { full: 0, partial: 1 })
      const role = (await primary.client.call('ROLE')).items.map(({ text }) => text)
      assert.deepEqual(role.slice(0, 4), ['slave', HOST, String(replica.port), 'connected'])
    })

    test('WAITAOF counts the disks', async (t) => {
      const stored = () => ({ dir: scratchDir(), config: { appendfsync: 'everysec' } })
      const [primary, replica] = [await node(t, first, stored()), await node(t, second, stored())]
      await follow(replica, primary)
      await primary.call('SET', 'k', 1)
      assert.equal((await primary.client.call('WAITAOF', 1, 1, 0)).raw, '*2\r\n:1\r\n:1\r\n')
      assert.equal(await primary.call('WAIT', 2, 20), '1')
    })
  })
}

describe('other primaries', { concurrency: true }, () => {
  test('Valkey', async (t) => {
    const [primary, replica] = [await node(t, 'Valkey'), await node(t, 'Minium')]
    const expiring = (key) => [
      ['HSETEX', key, 'EX', 9000, 'FIELDS', 2, 'a', 1, 'b', 2],
      ['HGETEX', key, 'PERSIST', 'FIELDS', 1, 'a'],
      ['HINCRBYFLOAT', key, 'b', 0.5],
    ]
    await fill(primary.client, [
      ...classicDataset().filter(([name]) => name[0] !== 'X'),
      ...expiring('before'),
    ])
    await follow(replica, primary)
    await fill(primary.client, [
      ...expiring('after'),
      ['SET', 'empty', 'full', 'IFEQ', ''],
      ['SET', 'empty', 'fuller', 'IFEQ', 'full', 'EX', 9000],
      ['DELIFEQ', 'number', -70_000],
      ['SPOP', 'set:3'],
    ])
    await assertSameData(replica, primary)
  })

  test('a Redis that syncs from its disk', async (t) => {
    const primary = await node(t, 'Redis', { config: { 'repl-diskless-sync': 'no' } })
    await fill(primary.client, fullDataset())
    const replica = await node(t, 'Minium', { config: { replicaof: `${HOST} ${primary.port}` } })
    await assertSameData(replica, primary)
  })
})

test('a chain resumes everywhere after a promotion, and after a restart', async (t) => {
  const dir = scratchDir()
  const [top, middle] = [await node(t, 'Minium'), await node(t, 'Minium')]
  let bottom = await node(t, 'Minium', { dir })
  await follow(middle, top)
  await fill(top.client, [
    ['SELECT', 5],
    ['INCR', 'n'],
    ['WAIT', 1, 0],
  ])
  await follow(bottom, middle)
  await top.call('INCR', 'n')
  await caughtUp(middle, top)
  await assertSameData(bottom, top)

  await middle.call('REPLICAOF', 'NO', 'ONE')
  await follow(top, middle)
  await middle.call('INCR', 'n')
  assert.equal(await middle.call('WAIT', 2, 0), '2')
  await bottom.kill()
  await middle.call('INCR', 'n')
  bottom = await node(t, 'Minium', { dir })
  for (const replica of [top, bottom]) await assertSameData(replica, middle)
  assert.deepEqual(await syncs(middle), { full: 1, partial: 3 })
})

test('redis-cli --rdb, and a SYNC that needs the length first, get the data', async (t) => {
  const primary = await node(t, 'Minium')
  await fill(primary.client, fullDataset())
  const file = join(scratchDir(), 'dump.rdb')
  await promisify(execFile)((await findRedis()).cli, ['-h', HOST, '-p', primary.port, '--rdb', file])
  const keys = Number(await primary.call('DBSIZE')) + 1
  assert.equal((await (await openFor(t)).import(readFileSync(file))).keys, keys)

  // The first write ends the snapshot's bulk string for this client, which expects two more bytes.
  const old = await primary.connect()
  const snapshot = old.call('SYNC')
  await eventually(async () => /online/.test((await primary.info()).slave0))
  await primary.call('INCR', 'n')
  const bytes = Buffer.from((await snapshot).text, 'latin1')
  assert.equal((await (await openFor(t)).import(bytes)).keys, keys)
})

test('WAIT asks for acknowledgements in a stream that is shorter than the last', async (t) => {
  const [store, other] = await Promise.all([node(t, 'Minium'), node(t, 'Redis')])
  await follow(other, store)
  const writeAndWait = async (value) => {
    await caughtUp(other, store)
    await store.call('SET', 'k', value)
    const before = (await store.info()).master_repl_offset
    await store.call('WAIT', 2, 1)
    return (await store.info()).master_repl_offset - before
  }
  const request = await writeAndWait('x'.repeat(100_000))
  await follow(store, await node(t, 'Redis'))
  await store.call('REPLICAOF', 'NO', 'ONE')
  assert.ok(request > 0 && (await writeAndWait('x')) > 0)
})

test('a replica that sends empty lines while it loads outlasts a silent one', async (t) => {
  const primary = await node(t, 'Minium', { config: { 'repl-timeout': 1 } })
  const attach = async (port) => {
    const socket = connect(primary.port, HOST).on('error', () => {})
    t.after(() => socket.destroy())
    socket.resume().write(`REPLCONF listening-port ${port} capa eof\r\nPSYNC ? -1\r\n`)
    await eventually(async () => (await primary.call('INFO')).includes(`port=${port},state=online`))
    return socket
  }
  const loading = await attach(1)
  const timer = setInterval(() => loading.write('\n'), 50)
  t.after(() => clearInterval(timer))
  await attach(2)
  await eventually(async () => !(await primary.call('INFO')).includes('port=2,'))
  assert.match((await primary.info()).slave0 ?? '', /port=1,/)
})

test('a connection that wants only a snapshot gets one, whatever offset it names', async (t) => {
  const primary = await node(t, 'Minium', { config: { 'repl-backlog-size': 16_384 } })
  const replica = await node(t, 'Redis')
  await follow(replica, primary)
  await primary.call('SET', 'k', 'x'.repeat(100_000))
  await caughtUp(replica, primary)
  const { master_replid: id, repl_backlog_first_byte_offset: offset } = await primary.info()
  const socket = connect(primary.port, HOST).on('error', () => {})
  t.after(() => socket.destroy())
  // The message pushes that offset out of the backlog.
  const message = `PUBLISH news ${'x'.repeat(17_000)}\r\n`
  socket.resume().write(`REPLCONF rdb-only 1\r\nPSYNC ${id} ${offset}\r\n${message}`)
  await eventually(async () => (await syncs(primary)).full === 2)
})
