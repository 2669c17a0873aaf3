import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { describe, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { runInNewContext } from 'node:vm'
import { open, ReplyError, StoreClosedError, StoreCrashedError } from 'minium'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { tableId } from '../scripts/table/methods.mjs'
import { readTable } from '../scripts/table/read.mjs'
import { openFor, STORE_KINDS } from './support/stores.mjs'

const require = createRequire(import.meta.url)
const bytesOf = (text) => new TextEncoder().encode(text)

for (const [kind, location] of STORE_KINDS) {
  describe(`a store ${kind}`, () => {
    test('gives results as ioredis does', async (t) => {
      const db = await openFor(t, location())
      const results = await Promise.all([
        db.set('k', 'v'),
        db.mget('k', 'none'),
        db.getBuffer('k'),
        db.hset('h', 'a', 1),
        db.hgetall('h'),
        db.hgetallBuffer('h'),
        db.hgetall('none'),
        db.zadd('z', 1.5, 'a', -Infinity, 'b'),
        db.zrange('z', 0, -1, 'WITHSCORES'),
        db.lpop('none', 2),
        db.call('OBJECT', 'ENCODING', 'h'),
        db.callBuffer('hgetall', 'h'),
      ])
      assert.deepEqual(results, [
        'OK',
        ['v', null],
        bytesOf('v'),
        1,
        { a: '1' },
        { a: bytesOf('1') },
        {},
        2,
        ['b', '-inf', 'a', '1.5'],
        null,
        'listpack',
        [bytesOf('a'), bytesOf('1')],
      ])
    })

    test('rejects a refused command and goes on', async (t) => {
      const db = await openFor(t, location())
      const [, refused, read] = await Promise.allSettled([db.set('k', 'v'), db.lpush('k', 'x'), db.get('k')])
      assert.ok(refused.reason instanceof ReplyError)
      assert.match(refused.reason.message, /^WRONGTYPE /)
      assert.equal(read.value, 'v')
    })

    test('runs a pipeline once, with an outcome per command', async (t) => {
      const db = await openFor(t, location())
      const pipeline = db.pipeline().incr('n').hgetall('n').hset('h', { a: 1 }).hgetall('h').getBuffer('n')
      assert.equal(pipeline.length, 5)
      assert.throws(() => pipeline.set('k', undefined), TypeError)
      assert.equal(await db.exists('n'), 0)
      assert.deepEqual(await pipeline.exec(), [
        [null, 1],
        [new ReplyError('WRONGTYPE Operation against a key holding the wrong kind of value'), null],
        [null, 1],
        [null, { a: '1' }],
        [null, bytesOf('1')],
      ])
      assert.deepEqual(await pipeline.exec(), [])
    })

    test('answers many calls in flight in order', async (t) => {
      const db = await openFor(t, location())
      const expected = Array.from({ length: 20_000 }, (_, index) => index + 1)
      assert.deepEqual(await Promise.all(expected.map(() => db.incr('n'))), expected)
    })

    test('gives a duplicate a database and a life of its own', async (t) => {
      const db = await openFor(t, location())
      await db.select(3)
      const other = db.duplicate()
      await db.select(0)
      const written = other.set('k', 'three')
      await other.close()
      assert.equal(await written, 'OK')
      await assert.rejects(other.get('k'), StoreClosedError)
      assert.equal(await db.get('k'), null)
      await db.select(3)
      assert.equal(await db.get('k'), 'three')
    })

    test('completes pending calls on close, and refuses later ones', async () => {
      const db = await open(location())
      const other = db.duplicate()
      const written = db.set('k', 'v')
      const closed = db[Symbol.asyncDispose]()
      await assert.rejects(db.get('k'), StoreClosedError)
      await closed
      assert.equal(await written, 'OK')
      await assert.rejects(other.get('k'), StoreClosedError)
      await assert.rejects(db.pipeline().get('k').exec(), StoreClosedError)
      assert.throws(() => db.duplicate(), StoreClosedError)
      await db.close()
    })

    test('ends a connection on QUIT, and the store on SHUTDOWN', async (t) => {
      const db = await openFor(t, location())
      const other = db.duplicate()
      assert.equal(await other.quit(), 'OK')
      await assert.rejects(other.ping(), StoreClosedError)
      assert.equal(await db.ping(), 'PONG')
      await assert.rejects(db.shutdown(), StoreClosedError)
      await assert.rejects(db.ping(), StoreClosedError)
    })

    test('ends only itself when its engine throws, and frees its lock', async (t) => {
      const place = location()
      let broken = false
      const cause = new Error('no clock')
      const now = () => {
        if (broken) throw cause
        return Date.now()
      }
      const [db, bystander] = [await open({ ...place, now }), await openFor(t)]
      broken = true
      await assert.rejects(db.time(), { name: 'StoreCrashedError', cause })
      await assert.rejects(db.ping(), StoreCrashedError)
      await assert.rejects(db.close(), StoreCrashedError)
      assert.equal(await bystander.ping(), 'PONG')
      assert.equal(await (await openFor(t, place)).ping(), 'PONG')
    })
  })
}

describe('arguments', () => {
  test('may be arrays, objects and Maps', async (t) => {
    const { sync } = await openFor(t)
    sync.mset({ a: 1, b: 2n })
    sync.mset(new Map([['c', bytesOf('3')]]))
    sync.mset(['d', 4], 'e', 5)
    assert.deepEqual(sync.mget(['a', 'b'], 'c', ['d', 'e']), ['1', '2', '3', '4', '5'])
    sync.config('SET', { 'hash-max-listpack-entries': 7 })
    assert.deepEqual(sync.config('GET', 'hash-max-listpack-entries'), ['hash-max-listpack-entries', '7'])
    assert.equal(sync.rpush('list', new Array(300_000).fill('x')), 300_000)
  })

  test('may be option objects', async (t) => {
    const { sync } = await openFor(t, { now: () => 1_000_000 })
    assert.equal(sync.set('k', 'v', { ex: 60, nx: true, get: false, px: undefined }), 'OK')
    assert.equal(sync.set('k', 'w', { nx: true }), null)
    assert.equal(sync.pttl('k'), 60_000)
    assert.equal(sync.zadd('z', { nx: true }, 1, 'a', 2, 'b'), 2)
    assert.equal(sync.zadd('z', [2, 'a'], { incr: true }), '3')
    assert.deepEqual(sync.zrange('z', 0, Infinity, { byscore: true, limit: [1, 1] }), ['a'])
    const options = { weights: [1, 2], aggregate: 'MAX', withscores: true }
    assert.deepEqual(sync.zunion(2, 'z', 'z', options), ['b', '4', 'a', '6'])
  })

  test('that are anything else are a TypeError, and nothing runs', async (t) => {
    const db = await openFor(t)
    const strays = [undefined, null, Number.NaN, true, {}, { ex: 1 }, new Date(), Symbol(), () => {}, [['v']]]
    for (const stray of strays) {
      await assert.rejects(db.set('k', stray), TypeError)
      await assert.rejects(db.hset('h', 'f', stray), TypeError)
      await assert.rejects(db.mset({ k: stray }), TypeError)
    }
    for (const options of [{ ttl: 1 }, { toString: 1 }, { nx: 1 }, { ex: null }, { ex: [1] }]) {
      await assert.rejects(db.set('k', 'v', options), TypeError)
    }
    await assert.rejects(db.zrange('z', 0, 1, { limit: [1] }), TypeError)
    await assert.rejects(db.call(), TypeError)
    assert.equal(await db.dbsize(), 0)
  })
})

describe('values', () => {
  test('of any length and script come back as they went', async (t) => {
    const { sync } = await openFor(t)
    const lengths = [...Array(70).keys(), 4095, 4096, 70_000, 5_000_000]
    const texts = ['x', 'é', '€', '😀', '\ufeff', '\r\n\0'].flatMap((piece) =>
      lengths.flatMap((length) => [piece + 'a'.repeat(length), 'a'.repeat(length) + piece]),
    )
    texts.push('', '😀'.repeat(100_000))
    for (const text of texts) assert.ok(sync.echo(text) === text, `${text.length} characters`)
    const elements = texts.filter((text) => text.length < 100_000)
    sync.rpush('list', elements)
    assert.deepEqual(sync.lrange('list', 0, -1), elements)
  })

  test('that are not UTF-8 do not disturb their neighbours', async (t) => {
    const { sync } = await openFor(t)
    const odd = [Uint8Array.of(0xff), Uint8Array.of(0xe2, 0x82), Uint8Array.of(0xc3)]
    const elements = Array.from({ length: 3000 }, (_, i) => (i % 500 ? bytesOf(`n${i}`) : odd[(i / 500) % 3]))
    sync.rpush('list', elements)
    assert.deepEqual(sync.lrangeBuffer('list', 0, -1), elements)
    const texts = elements.map((bytes) => new TextDecoder().decode(bytes))
    assert.deepEqual(sync.lrange('list', 0, -1), texts)
  })

  test('may be bytes of any kind or realm, and come back as copies', async (t) => {
    const { sync } = await openFor(t)
    const views = [
      Buffer.from([9, 1, 2, 9]).subarray(1, 3),
      Uint8Array.of(1, 2).buffer,
      runInNewContext('Uint8Array.of(9, 1, 2).subarray(1)'),
      runInNewContext('Uint8Array.of(1, 2).buffer'),
    ]
    const echoes = views.map((view) => sync.echoBuffer(view))
    sync.echo('something else')
    for (const echo of echoes) assert.deepEqual(new Uint8Array(echo.buffer), Uint8Array.of(1, 2))
  })

  test('a large integer is sent with all its digits', async (t) => {
    const { sync } = await openFor(t)
    for (const base of [2 ** 31, 1e10, 1e12, 1700000000000, 9007199e9, 2 ** 53])
      for (const number of [base - 1, base, base + 1, -base]) assert.equal(sync.echo(number), String(number))
  })

  test('beyond 2^53 are bigints', async (t) => {
    const { sync } = await openFor(t)
    assert.equal(sync.incrby('n', Number.MAX_SAFE_INTEGER), Number.MAX_SAFE_INTEGER)
    assert.equal(sync.incrby('n', 2), 2n ** 53n + 1n)
    assert.equal(sync.incrby('least', -(2n ** 63n)), -(2n ** 63n))
  })

  test('may be in a field called __proto__', async (t) => {
    const { sync } = await openFor(t)
    sync.hset('h', '__proto__', 'v')
    assert.deepEqual(Object.entries(sync.hgetall('h')), [['__proto__', 'v']])
    assert.equal(Object.getPrototypeOf(sync.hgetallBuffer('h')), Object.prototype)
  })

  test('have the same shape in RESP3', async (t) => {
    const { sync } = await openFor(t, { now: () => 0 })
    sync.hset('h', 'a', 1)
    sync.sadd('s', 'a')
    sync.zadd('z', 1.5, 'a', 2, 'b')
    const read = () => [
      sync.get('none'),
      sync.hgetall('h'),
      sync.hrandfield('h', 1, 'WITHVALUES'),
      sync.smembers('s'),
      sync.zscoreBuffer('z', 'a'),
      sync.zrange('z', 0, -1, 'WITHSCORES'),
      sync.info('keyspace'),
    ]
    const inResp2 = read()
    assert.ok(sync.hello(3).includes(3))
    assert.deepEqual(read(), inResp2)
  })
})

describe('open', () => {
  test('makes independent stores, by import and by require', async (t) => {
    const [first, second] = [await openFor(t), await require('minium').open()]
    await first.set('k', 'v')
    assert.equal(await second.get('k'), null)
    await second.close()
  })

  test('gives a method, and its Buffer form, for every command', async (t) => {
    const db = await openFor(t)
    for (const { name, arity } of require('minium/commands.json')) {
      const method = name.split(' ')[0].toLowerCase()
      if (/^(multi|exec|discard|minium(\..*)?|monitor|.*subscribe)$/.test(method)) continue
      // REPLICAOF has a method of its own, and the others pass between servers only.
      if (/^(replicaof|p?sync|replconf|restore-asking)$/.test(method)) continue
      // Their replies are bytes, and a namespace has no Buffer forms.
      if (method.endsWith('.scandump')) continue
      const [own, namespace] = method.split('.').reverse()
      if (!namespace) assert.equal(typeof db[`${method}Buffer`], 'function', name)
      // The engine names the command that it ran, so this also checks the numbering.
      const wrongArguments = method === 'persist' ? ['two', 'keys'] : []
      if (Math.abs(arity) > 1 && !name.includes(' '))
        await assert.rejects((db[namespace] ?? db)[own](...wrongArguments), {
          message: new RegExp(`'${method}'`, 'i'),
        })
    }
  })

  test('follows the given clock and settings', async (t) => {
    let time = 1_000_000
    const db = await openFor(t, { now: () => time, config: { 'set-max-intset-entries': 1 } })
    await db.sadd('s', 1, 2)
    assert.equal(await db.object('ENCODING', 's'), 'listpack')
    await db.pexpire('s', 10)
    time += 11
    assert.equal(await db.exists('s'), 0)
  })

  test('takes the engine as a module, bytes, a path or a URL', async (t) => {
    const path = require.resolve('minium/minium.wasm')
    const bytes = readFileSync(path)
    for (const wasm of [await WebAssembly.compile(bytes), bytes, path, pathToFileURL(path)]) {
      assert.equal(await (await openFor(t, { wasm })).ping(), 'PONG')
    }
    await assert.rejects(open({ wasm: bytes.subarray(0, 100) }), WebAssembly.CompileError)
  })

  test('an engine of another version is refused', async () => {
    const bytes = readFileSync(require.resolve('minium/minium.wasm'))
    const changed = (from, to) => {
      const at = bytes.indexOf(from)
      assert.notEqual(at, -1)
      return Buffer.concat([bytes.subarray(0, at), Buffer.from(to), bytes.subarray(at + from.length)])
    }
    // An i32.const with the low 21 bits of its value, which is enough to find it.
    const constant = (value) =>
      Buffer.from([0x41, ...[0, 7, 14].map((shift) => ((value >> shift) & 0x7f) | 0x80)])
    const id = tableId(readTable())
    const [{ module, name }] = WebAssembly.Module.imports(await WebAssembly.compile(bytes))
    const others = {
      'another table': changed(constant(id), constant(id ^ 1)),
      'no number for its table': changed('table_id', 'table_xx'),
      'other glue': changed(name, name.toUpperCase()),
      'glue in another module': changed(module, module.toUpperCase()),
    }
    for (const [difference, wasm] of Object.entries(others))
      await assert.rejects(open({ wasm }), /^StoreVersionError: The engine is of another version/, difference)
  })

  test('refuses options that it does not know or cannot honour', async () => {
    const dir = scratchDir()
    for (const [options, message] of [
      ['./data', /must be an object/],
      [{ directory: dir }, /no option "directory"/],
      [{ name: 'app' }, /"name" does not work/],
      [{ dir: '' }, /"dir" must be/],
      [{ durability: 'strict' }, /needs "dir"/],
      [{ dir, durability: 'always' }, /"durability" must be/],
      [{ dir, durability: 'strict', config: { appendfsync: 'no' } }, /not both/],
      [{ dir, config: { 'no-such-setting': 1 } }, /no-such-setting/],
      [{ config: { databases: null } }, /must be a string or a number/],
      [{ now: 5 }, /"now" must be/],
      [{ wasm: {} }, /"wasm" must be/],
    ]) {
      await assert.rejects(open(options), message)
    }
    assert.deepEqual(readdirSync(dir), [])
  })

  test('has no sync commands on a persistent store', async (t) => {
    const db = await openFor(t, { dir: scratchDir() })
    assert.throws(() => db.sync.set('k', 'v'), /needs a store in memory/)
    assert.equal(await db.exists('k'), 0)
  })
})
