// What an app sees of a replica, and what a replica does with a primary that misbehaves.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { test } from 'node:test'
import { open } from 'minium'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { eventually, openFor, STORE_KINDS } from '../support/stores.mjs'
import { caughtUp, follow, node, syncs } from './support.mjs'

const linkIs = (db, state) =>
  eventually(async () => {
    const status = await db.replication()
    return status.link === state && status
  })

const command = (...words) =>
  `*${words.length}\r\n${words.map((it) => `$${it.length}\r\n${it}\r\n`).join('')}`

/** Answers the greeting, and then leaves the socket to the test. */
async function fakePrimary(t) {
  const server = createServer((socket) => {
    t.after(() => socket.destroy())
    socket.on('error', () => {})
    socket.on('data', (bytes) => {
      if (bytes.includes('PSYNC')) server.emit('psync', socket, String(bytes))
      else if (!bytes.includes('ACK')) socket.write('+OK\r\n'.repeat(String(bytes).match(/\*\d/g).length))
    })
  })
  await once(server.listen(0, HOST), 'listening')
  t.after(() => server.close())
  return { url: `redis://${HOST}:${server.address().port}`, psync: () => once(server, 'psync') }
}

async function snapshotOf(t, ...args) {
  const db = await openFor(t)
  await db.call(...args)
  const file = await db.export()
  return Buffer.concat([Buffer.from(`+FULLRESYNC ${'a'.repeat(40)} 0\r\n\n\n$${file.length}\r\n`), file])
}

for (const [kind, options] of STORE_KINDS) {
  test(`${kind}: the link's state is reported, a wrong password included`, async (t) => {
    const primary = await node(t, 'Redis', { config: { requirepass: 'p@ss' } })
    await primary.call('SET', 'k', 'v')
    const [db, seen] = [await openFor(t, options()), []]
    await db.onReplication(({ link }) => seen.push(link))
    const popped = assert.rejects(db.blpop('jobs', 0), /^ReplyError: UNBLOCKED/)
    await db.replicaof(`redis://${HOST}:${primary.port}`, { password: 'wrong' })
    await popped
    assert.match((await linkIs(db, 'down')).error, /WRONGPASS/)
    await db.replicaof(`redis://:p%40ss@${HOST}:${primary.port}`)
    const { primary: address, error } = await linkIs(db, 'connected')
    assert.deepEqual([address, error], [`redis://${HOST}:${primary.port}`, undefined])
    assert.equal(await db.get('k'), 'v')
    await eventually(() => seen.at(-1) === 'connected')
    await db.replicaof('NO', 'ONE')
    assert.equal(await db.incr('n'), 1)
    await eventually(() => seen.at(-1) === undefined)
  })

  test(`${kind}: the old data stays until a snapshot is whole`, async (t) => {
    const [primary, db] = [await fakePrimary(t), await openFor(t, options())]
    const snapshot = await snapshotOf(t, 'SET', 'k', 'new')
    await db.set('k', 'old')
    await db.replicaof(primary.url)
    const [first] = await primary.psync()
    first.write(snapshot.subarray(0, -1))
    await linkIs(db, 'syncing')
    assert.equal(await db.get('k'), 'old')
    first.end()
    const [second] = await primary.psync()
    assert.equal(await db.get('k'), 'old')
    second.write(Buffer.concat([snapshot, Buffer.from(command('MULTI') + command('APPEND', 'k', '!'))]))
    await linkIs(db, 'connected')
    assert.equal(await db.get('k'), 'new')
    second.write(command('EXEC'))
    await eventually(async () => (await db.get('k')) === 'new!')
  })
}

for (const [words, cause] of [
  [['GRAPH.QUERY', 'k', 'x'], /GRAPH.QUERY command cannot be applied: Minium has no such command/],
  [['LPUSH', 'k', 'x'], /LPUSH command cannot be applied: WRONGTYPE/],
  [['CONFIG', 'SET', 'requirepass', 'x'], /CONFIG command cannot be applied: it is no write/],
]) {
  test(`${words[0]} from the primary stops the link, until it is asked to sync in full`, async (t) => {
    const [primary, db] = [await fakePrimary(t), await openFor(t)]
    const snapshot = await snapshotOf(t, 'SET', 'k', 'v')
    await db.replicaof(primary.url)
    const [socket] = await primary.psync()
    socket.write(Buffer.concat([snapshot, Buffer.from(command(...words) + command('DEL', 'k'))]))
    assert.match((await linkIs(db, 'stopped')).error, cause)
    assert.equal(await db.get('k'), 'v')
    await db.replicaof(primary.url)
    assert.equal((await primary.psync())[1], command('PSYNC', '?', '-1'))
  })
}

test('a damaged snapshot stops the link and changes nothing', async (t) => {
  const [primary, db] = [await fakePrimary(t), await openFor(t)]
  const snapshot = await snapshotOf(t, 'SET', 'k', 'new')
  snapshot[snapshot.length - 1] ^= 1
  await db.set('k', 'old')
  await db.replicaof(primary.url)
  ;(await primary.psync())[0].write(snapshot)
  assert.match((await linkIs(db, 'stopped')).error, /snapshot cannot be loaded.*checksum/)
  assert.equal(await db.get('k'), 'old')
})

test('an expired key is hidden, and stays for the primary to decide on', async (t) => {
  let now = Date.now()
  const [primary, db] = [await node(t, 'Minium'), await openFor(t, { now: () => now })]
  for (const key of ['k', 'own']) await primary.call('SET', key, 'v', 'EX', 30)
  await db.replicaof(HOST, primary.port)
  await linkIs(db, 'connected')
  now += 40_000
  assert.deepEqual([await db.get('k'), await db.keys('*')], [null, []])
  await primary.call('PERSIST', 'k')
  await eventually(() => db.get('k'))
  await db.call('CONFIG', 'SET', 'replica-read-only', 'no')
  assert.equal(await db.rpush('own', 'x'), 1)
  assert.match(await db.info('keyspace'), /keys=2,expires=0/)
})

test('a stored replica is one still when it is reopened, and resumes', async (t) => {
  const [primary, dir] = [await node(t, 'Redis'), scratchDir()]
  await primary.call('SET', 'k', 1)
  const first = await open({ dir })
  await first.replicaof(HOST, primary.port)
  await linkIs(first, 'connected')
  await first.close()
  await primary.call('INCR', 'k')
  const second = await openFor(t, { dir })
  await assert.rejects(second.incr('k'), /READONLY/)
  await eventually(async () => (await second.get('k')) === '2')
  assert.deepEqual(await syncs(primary), { full: 1, partial: 1 })
})

test('min-replicas-to-write and replica-serve-stale-data refuse', async (t) => {
  const primary = await node(t, 'Minium', { config: { 'min-replicas-to-write': '1' } })
  const replica = await node(t, 'Minium', { config: { 'replica-serve-stale-data': 'no' } })
  assert.equal(await primary.call('SET', 'k', 1), 'NOREPLICAS Not enough good replicas to write.')
  await follow(replica, primary)
  await primary.call('WAIT', 1, 0)
  assert.equal(await primary.call('SET', 'k', 1), 'OK')
  await primary.kill()
  await eventually(async () => /^MASTERDOWN/.test(await replica.call('GET', 'k')))
})

test('a replica that does not read is dropped, and the primary goes on', async (t) => {
  const primary = await node(t, 'Minium', { config: { 'client-output-buffer-limit': 'replica 2mb 0 0' } })
  const stalled = connect(primary.port, HOST).on('error', () => {})
  t.after(() => stalled.destroy())
  stalled.pause().write(command('SYNC'))
  await eventually(async () => (await primary.info()).connected_slaves === '1')
  await eventually(async () => {
    assert.equal(await primary.call('SET', 'k', 'v'.repeat(500_000)), 'OK')
    return (await primary.info()).connected_slaves === '0'
  })
  const info = await primary.info()
  assert.equal(info.client_output_buffer_limit_disconnections, '1')
  assert.ok(info.repl_backlog_histlen < 1.1 * 2 ** 20)
})

test('an address with a password or a line break is refused', async (t) => {
  const db = await openFor(t)
  await assert.rejects(db.call('REPLICAOF', `redis://:secret@${HOST}`, 0), /password does not belong/)
  await assert.rejects(db.call('REPLICAOF', 'a\r\nrole:master', 1), /not a name/)
  await assert.rejects(db.replicaof('ftp://localhost'), TypeError)
  await assert.rejects(db.call('SYNC'), /connection of its own/)
})

test('a hash with field deadlines that loses its last field goes from a replica too', async (t) => {
  const [primary, replica] = [await node(t, 'Redis'), await node(t, 'Minium')]
  await follow(replica, primary)
  for (const line of ['HSET h f 1', 'HEXPIRE h 1000 FIELDS 1 f', 'HDEL h f', 'HSET h g 2'])
    await primary.call(...line.split(' '))
  await caughtUp(replica, primary)
  assert.deepEqual([await replica.call('DBSIZE'), await replica.call('HGET', 'h', 'g')], ['1', '2'])
})
