// Input that is meant to trap or hang the engine. A hang ends in the test's time limit.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { connect } from 'node:net'
import { describe, test } from 'node:test'
import { open } from 'minium'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { exchange, statistic } from '../network/support.mjs'
import { node } from '../replication/support.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { extremeCommands } from './extremes.mjs'

describe('hostile input', { timeout: 300_000 }, () => {
  test('any command with extreme numbers or patterns gets a reply', async (t) => {
    const db = await openFor(t, { config: { 'proto-max-bulk-len': '1mb' } })
    let answered = 0
    for (const words of extremeCommands(1, 20_000)) {
      try {
        db.sync.callBuffer(...words.map((word) => Buffer.from(word, 'latin1')))
        answered++
      } catch (error) {
        assert.equal(error.name, 'ReplyError', `${words.join(' ').slice(0, 200)}: ${error.message}`)
      }
    }
    assert.ok(answered > 5000)
  })

  test('a size past a limit is refused by its name', async (t) => {
    const db = await openFor(t)
    await db.sadd('set', 'member')
    await db.mset('a', 'a'.repeat(40_000), 'b', 'b'.repeat(40_000))
    for (const [words, refusal] of [
      [['SETRANGE', 'k', 2 ** 29, 'x'], /proto-max-bulk-len/],
      [['SETBIT', 'k', 2 ** 32, 1], /bit offset is not an integer or out of range/],
      [['SRANDMEMBER', 'set', -(2 ** 40)], /proto-max-bulk-len/],
      [['LCS', 'a', 'b'], /proto-max-bulk-len/],
      [['EVAL', `return ${'('.repeat(100_000)}1${')'.repeat(100_000)}`, 0], /syntax levels/],
      [['EVAL', "return cjson.decode(string.rep('[', 1e5))", 0], /too many nested/],
      [['EVAL', "return cmsgpack.unpack(string.rep('\\145', 1e5))", 0], /nest|deep/],
    ]) {
      await assert.rejects(db.call(...words), refusal)
    }
    assert.deepEqual(await db.keys(`${'*a'.repeat(5000)}c`), [])
    await db.set('a'.repeat(5000), 1)
    assert.deepEqual(await db.keys(`${'*a'.repeat(500)}c`), [])
  })

  test('a glob that would take for ever is refused, and a long one that is quick is not', async (t) => {
    const db = await openFor(t)
    const text = 'a'.repeat(100_000)
    await db.sadd(text, text)
    for (const words of [
      ['KEYS', `*${'?'.repeat(50_000)}b`],
      ['SCAN', 0, 'MATCH', `*[${'b'.repeat(50_000)}]`],
      ['SSCAN', text, 0, 'MATCH', `*[${'b'.repeat(50_000)}]`],
    ]) {
      await assert.rejects(db.call(...words), /128 steps for each byte/)
    }
    assert.deepEqual(await db.keys('*?'.repeat(50_000)), [text])
  })

  test('arrays within a command are a protocol error', async (t) => {
    const { port } = await node(t, 'Minium')
    assert.match(await exchange(port, '*1\r\n'.repeat(10_000)), /^-ERR Protocol error: expected '\$'/)
  })

  test('a subscriber that never reads is closed at the default limit', async (t) => {
    const server = await node(t, 'Minium')
    const socket = connect(server.port, HOST).on('error', () => {})
    t.after(() => socket.destroy())
    socket.write('SUBSCRIBE news\r\n')
    await once(socket, 'readable')
    let megabytes = 0
    while ((await server.call('PUBLISH', 'news', 'x'.repeat(2 ** 20))) === '1') assert.ok(++megabytes < 100)
    assert.ok(megabytes >= 32)
    assert.equal((await server.info()).client_output_buffer_limit_disconnections, '1')
  })

  test('a declared length reserves nothing', async (t) => {
    const server = await node(t, 'Minium')
    const before = Number((await server.info()).used_memory_rss)
    for (const opening of ['*2147483647\r\n$1\r\nx\r\n', '*1\r\n$536870912\r\nx']) {
      assert.equal(await exchange(server.port, opening, { half: true }), '')
    }
    assert.ok((await server.info()).used_memory_rss - before < 2 ** 20)
  })

  test('5,000 connections are all served', async (t) => {
    const server = await node(t, 'Minium')
    const sockets = []
    t.after(() => sockets.map((socket) => socket.destroy()))
    const subscribe = async () => {
      const socket = connect(server.port, HOST)
      sockets.push(socket)
      socket.write('SUBSCRIBE news\r\n')
      await once(socket, 'data')
    }
    while (sockets.length < 5000) await Promise.all(Array.from({ length: 250 }, subscribe))
    const heard = Promise.all(sockets.map((socket) => once(socket, 'data')))
    assert.equal(await server.call('PUBLISH', 'news', 'x'), '5000')
    await heard
    for (const socket of sockets) socket.destroy()
    await eventually(async () => (await server.info()).connected_clients === '1')
  })

  test('data that lies beyond 2 GiB is read and written', async (t) => {
    const db = await openFor(t, { config: { maxmemory: '3gb' } })
    for (let i = 0; (await statistic(db, 'used_memory_rss')) < 2.2 * 2 ** 30; i++)
      await db.setrange(`filler:${i}`, 2 ** 27, 'x')
    const large = `é${'v'.repeat(5_000_000)}`
    await db.set('k', large)
    await db.rpush('list', large, 'small')
    assert.deepEqual([await db.get('k'), await db.lrange('list', 0, -1)], [large, [large, 'small']])
    assert.equal(await db.eval("return redis.call('GET', 'k'):upper():sub(-2)", 0), 'VV')
  })

  test('a store at its ceiling is overwritten during a snapshot, and loses nothing', async () => {
    const options = { dir: scratchDir(), durability: 'relaxed', config: { maxmemory: '24mb' } }
    const db = await open(options)
    const fits = (promise) => promise.then(Boolean, (error) => assert.match(error.message, /^OOM/))
    let count = 0
    while (await fits(db.set(`k${count}`, 'a'.repeat(20_000)))) count++
    const saved = db.duplicate().save()
    const keys = Array.from({ length: count }, (_, i) => `k${i}`)
    const rewrite = async (key) => (await db.getdel(key)) && fits(db.set(key, 'b'.repeat(19_000)))
    const kept = []
    for (const key of keys) if (await rewrite(key)) kept.push(key)
    await saved
    assert.ok(kept.length > count / 2)
    assert.ok((await statistic(db, 'used_memory_rss')) < 2 * 24 * 2 ** 20)
    await db.close()
    const reopened = await open(options)
    assert.deepEqual((await reopened.keys('*')).sort(), kept.sort())
    await reopened.close()
  })

  test('memory that deletes free is used for values of other sizes', async (t) => {
    const db = await openFor(t)
    const fill = async (size) => {
      db.sync.flushall()
      for (let n = 0; n === 0 || (await statistic(db, 'used_memory')) < 8_000_000; )
        for (let bytes = 0; bytes < 100_000; bytes += size + 40) db.sync.set(`key:${n++}`, 'v'.repeat(size))
      return statistic(db, 'used_memory_rss')
    }
    const first = await fill(10)
    for (const size of [25, 100, 3000, 100_000]) assert.ok((await fill(size)) < 1.25 * first, `${size}`)
  })
})
