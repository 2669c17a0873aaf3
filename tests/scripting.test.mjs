// What the differential test cannot compare: limits, the busy state, storage and defineCommand.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import Redis from 'ioredis'
import { open } from 'minium'
import { HOST, scratchDir, startRedis } from '../scripts/lib/servers.mjs'
import { openFor, STORE_KINDS } from './support/stores.mjs'

const SPIN = 'for i = 1, 3e6 do end'
const FOREVER = 'while true do end'
const library = (name, code) =>
  `#!lua name=${name}\nredis.register_function('${name}', function(keys, args) ${code} end)`
const infoField = async (db, name) => Number(new RegExp(`\n${name}:(\\d+)`).exec(await db.info())[1])

describe('a runaway script ends with an error, and the store goes on', () => {
  const BIG = "local big = 'x' for i = 1, 20 do big = big .. big end"
  const cases = {
    'a loop': [FOREVER, /more work than its limit/],
    'a loop that catches errors': [`while true do pcall(function() ${FOREVER} end) end`, /more work/],
    'a loop in a coroutine': [`coroutine.wrap(function() ${FOREVER} end)()`, /more work/],
    'a loop of commands': ["while true do redis.call('keys', '*') end", /more work/],
    recursion: ['local function f() return 1 + f() end return f()', /stack overflow/],
    'nested calls of the library': ['local function f() assert(pcall(f)) end f()', /stack overflow/],
    'nested source': [`return ${'('.repeat(100_000)}1${')'.repeat(100_000)}`, /Error compiling/],
    'a doubling string': ["local s = 'x' while true do s = s .. s end", /memory/],
    'one string as many arguments': [
      `${BIG} local t = {} for i = 1, 7000 do t[i] = big end redis.call('rpush', unpack(t))`,
      /memory/,
    ],
    'a result that holds itself twice': ['local t = {} t[1], t[2] = t, t return t', /^OOM the reply/],
    'packing tables that share their parts': [
      'local t = {} for i = 1, 99 do t[i] = t end cmsgpack.pack(t)',
      /work|memory/,
    ],
    'unpacking deep input': [
      "local s = '\\145' for i = 1, 20 do s = s .. s end cmsgpack.unpack(s)",
      /stack overflow/,
    ],
  }
  for (const [name, [source, message]] of Object.entries(cases)) {
    test(name, async (t) => {
      const db = await openFor(t, { config: { 'script-max-work': /memory/.test(message) ? 1e10 : 2e7 } })
      await assert.rejects(db.eval(source, 0), { name: 'ReplyError', message })
      assert.equal(await db.eval("return redis.call('incr', 'n')", 0), 1)
      assert((await infoField(db, 'used_memory')) < 8e6)
    })
  }

  test('endless writes', async (t) => {
    const db = await openFor(t)
    const source = "for i = 1, 1e9 do redis.call('setrange', i, 6e7, 'x') end"
    await assert.rejects(db.eval(source, 0), /more memory than their limit/)
    assert.equal(await db.flushall(), 'OK')
  })

  test('a library that never finishes loading', async (t) => {
    const db = await openFor(t)
    await assert.rejects(db.function('LOAD', `#!lua name=l\n${FOREVER}`), /FUNCTION LOAD timeout/)
    assert.equal(await db.function('LOAD', library('l', 'return 1')), 'l')
  })
})

describe('a script of many slices', () => {
  for (const [kind, options] of STORE_KINDS) {
    test(`lets timers run, and keeps other calls out, ${kind}`, async (t) => {
      const db = await openFor(t, options())
      let turns = 0
      setImmediate(() => turns++)
      // Longer than the slices that the calls themselves give it.
      const script = db.eval(
        `redis.call('incr', 'n') for i = 1, 2e7 do end return redis.call('incr', 'n')`,
        0,
      )
      const replies = [script.then((n) => [n, turns]), db.duplicate().get('n'), db.get('n')]
      assert.deepEqual(await Promise.all(replies), [[2, 1], '2', '2'])
    })

    test(`can be killed once it is busy, even in a transaction, ${kind}`, async (t) => {
      const db = await openFor(t, { ...options(), config: { 'busy-reply-threshold': 20 } })
      const other = db.duplicate()
      const source = `count = count + 1 if args[1] then ${FOREVER} end return count`
      await db.function('LOAD', library('spin', source).replace('\n', '\nlocal count = 0\n'))
      const outcome = db.multi().incr('n').fcall('spin', 0, 'yes').incr('n').exec()
      await assert.rejects(other.get('n'), /^ReplyError: BUSY .* FUNCTION KILL/)
      const [, running] = await other.function('STATS')
      assert.deepEqual(running.slice(0, 5), [
        'name',
        'spin',
        'command',
        ['fcall', 'spin', '0', 'yes'],
        'duration_ms',
      ])
      assert.equal(await other.function('KILL'), 'OK')
      const [[, first], [error], [, last]] = await outcome
      assert.match(error.message, /killed by user/)
      assert.deepEqual([first, last, await db.fcall('spin', 0)], [1, 2, 2])
    })

    test(`MINIUM END-SCRIPT ends one that has written, and its writes stay, ${kind}`, async (t) => {
      const db = await openFor(t, { ...options(), config: { 'busy-reply-threshold': 20 } })
      const other = db.duplicate()
      await assert.rejects(other.call('MINIUM', 'END-SCRIPT'), /NOTBUSY/)
      const source = `redis.call('incr', 'n') ${FOREVER}`
      await db.function('LOAD', library('spin', source))
      for (const start of [() => db.eval(source, 0), () => db.fcall('spin', 0)]) {
        const ended = assert.rejects(start(), /killed by user/)
        await assert.rejects(other.script('KILL'), /UNKILLABLE/)
        assert.equal(await other.call('MINIUM', 'END-SCRIPT'), 'OK')
        await ended
      }
      assert.equal(await db.get('n'), '2')
    })
  }

  test('runs to its end through db.sync and in an imported file, within a smaller limit', async (t) => {
    const db = await openFor(t, { config: { 'script-max-work': 5e8 } })
    assert.equal(db.sync.eval(`${SPIN} return 7`, 0), 7)
    assert.throws(() => db.sync.eval(FOREVER, 0), /cannot pause/)
    await db.import(`EVAL "${SPIN} redis.call('set', 'k', 1)" 0\nINCR k`)
    assert.equal(db.sync.get('k'), '2')
    const running = db.eval(SPIN, 0)
    assert.throws(() => db.duplicate().sync.incr('k'), /would have to wait/)
    await running
    assert.equal(db.sync.get('k'), '2')
  })

  test('is counted once, and enters the slow log whole', async (t) => {
    const db = await openFor(t, { config: { 'slowlog-log-slower-than': 0 } })
    await assert.rejects(db.eval(`${SPIN} error('late')`, 0), /late/)
    assert.deepEqual(
      (await db.slowlog('GET')).map((entry) => entry[3][0]),
      ['eval'],
    )
    assert.match(await db.info('commandstats'), /cmdstat_eval:calls=1,.*failed_calls=1/)
  })

  test('does not keep a store from closing', async () => {
    const options = { dir: scratchDir(), config: { 'busy-reply-threshold': 20 } }
    const db = await open(options)
    const [kept, lost] = [db.set('k', 'old'), db.eval(`redis.call('set', 'k', 'new') ${FOREVER}`, 0)]
    await Promise.all([kept, assert.rejects(lost, { name: 'StoreClosedError' }), db.close()])
    const reopened = await open(options)
    assert.equal(await reopened.get('k'), 'old')
    await reopened.close()
  })
})

test('over maxmemory, flags and earlier writes decide what a script may do', async (t) => {
  const db = await openFor(t)
  const write = "return redis.call('set', 'k', 'v')"
  await db.config('SET', 'maxmemory', 1)
  await assert.rejects(db.eval(write, 0), /^ReplyError: OOM .* script: /)
  await assert.rejects(db.eval('#!lua\nreturn 1', 0), /^ReplyError: OOM /)
  await assert.rejects(db.multi().eval('#!lua\nreturn 1', 0).exec(), /EXECABORT/)
  assert.equal(await db.eval('#!lua flags=no-writes\nreturn 1', 0), 1)
  assert.equal(await db.eval(`#!lua flags=allow-oom\n${write}`, 0), 'OK')
  assert.equal(await db.eval(`redis.call('del', 'k') ${write}`, 0), 'OK')
})

test('CLIENT PAUSE WRITE holds the scripts that may write', async (t) => {
  const db = await openFor(t)
  await db.client('PAUSE', 1e6, 'WRITE')
  assert.equal(db.sync.eval_ro('return 1', 0), 1)
  assert.equal(db.sync.eval('#!lua flags=no-writes\nreturn 1', 0), 1)
  assert.throws(() => db.sync.eval('return 1', 0), /would have to wait/)
})

test('an error is counted once', async (t) => {
  const db = await openFor(t)
  for (const [source, message] of [
    ["redis.call('get')", /^ERR Wrong number of args/],
    ["return redis.pcall('get')", /^ERR Wrong number of args/],
    ["return {err = 'MY own'}", /^MY own/],
  ]) {
    await assert.rejects(db.eval(source, 0), { name: 'ReplyError', message })
  }
  assert.match(await db.info('errorstats'), /errorstat_ERR:count=2\r\nerrorstat_MY:count=1\r\n/)
})

test('the cache keeps what was loaded, and the 500 scripts that EVAL used last', async (t) => {
  const db = await openFor(t)
  const loaded = await db.script('LOAD', 'return 0')
  const digests = []
  for (let i = 1; i <= 600; i++) {
    digests[i] = await db.eval(
      `return redis.sha1hex(ARGV[1]) -- ${i}`,
      0,
      `return redis.sha1hex(ARGV[1]) -- ${i}`,
    )
    await db.evalsha(digests[1], 0, '')
  }
  assert.deepEqual(await db.script('EXISTS', loaded, digests[1], digests[101], digests[102]), [1, 1, 0, 1])
  assert.deepEqual(
    [await infoField(db, 'number_of_cached_scripts'), await infoField(db, 'evicted_scripts')],
    [501, 100],
  )
})

describe('libraries', () => {
  const names = async (db) => (await db.function('LIST')).map(([, name]) => name).sort()

  for (const saved of [false, true]) {
    test(`come back from the ${saved ? 'snapshot' : 'log'}`, async (t) => {
      const [dir, source] = [scratchDir(), await openFor(t)]
      await source.function('LOAD', library('imported', 'return 3'))
      const db = await open({ dir })
      for (const name of ['kept', 'deleted']) await db.function('LOAD', library(name, 'return 1'))
      await db.function('LOAD', 'REPLACE', library('kept', 'return 2'))
      await db.function('DELETE', 'deleted')
      await db.import(await source.export())
      await db.flushall()
      if (saved) await db.save()
      await db.close()
      const reopened = await openFor(t, { dir })
      assert.deepEqual(await names(reopened), ['imported', 'kept'])
      assert.deepEqual([await reopened.fcall('kept', 0), await reopened.fcall('imported', 0)], [2, 3])
    })
  }

  test('go to Redis in an export, and come from it in an import', async (t) => {
    const [db, dir] = [await openFor(t), scratchDir()]
    await db.function('LOAD', library('ours', 'return 1'))
    writeFileSync(join(dir, 'dump.rdb'), await db.export())
    const server = await startRedis({ dir, config: { appendonly: 'no' } })
    t.after(server.kill)
    const redis = new Redis({ host: HOST, port: server.port })
    t.after(() => redis.disconnect())
    assert.equal(await redis.fcall('ours', 0), 1)
    await redis.function('DELETE', 'ours')
    await redis.function('LOAD', library('theirs', 'return 2'))
    await redis.save()
    await db.import(readFileSync(join(dir, 'dump.rdb')), { replace: true })
    assert.deepEqual([await names(db), await db.fcall('theirs', 0)], [['theirs'], 2])
  })

  test('that clash stop an import before it changes anything', async (t) => {
    const [db, source] = [await openFor(t), await openFor(t)]
    await db.function('LOAD', library('f', 'return 1'))
    await source.function('LOAD', library('f', 'return 2').replace('name=f', 'name=other'))
    await source.set('k', 'v')
    await assert.rejects(db.import(await source.export()), /nothing has changed: Function f already exists/)
    assert.deepEqual([await db.dbsize(), await names(db)], [0, ['f']])
  })
})

describe('defineCommand', () => {
  const ADD = { numberOfKeys: 1, lua: "return tostring(redis.call('incrby', KEYS[1], ARGV[1]))" }

  for (const [kind, options] of STORE_KINDS) {
    test(`works everywhere and in order, even after SCRIPT FLUSH, ${kind}`, async (t) => {
      const db = await openFor(t, options())
      db.defineCommand('add', ADD)
      const calls = [db.add('n', 1), db.script('FLUSH'), db.add(['n', 2]), db.get('n')]
      assert.deepEqual(await Promise.all(calls), ['1', 'OK', '3', '3'])
      assert.deepEqual(await db.pipeline().script('FLUSH').add('n', 1).exec(), [
        [null, 'OK'],
        [null, '4'],
      ])
      assert.deepEqual(await db.multi().script('FLUSH').addBuffer('n', 1).exec(), [
        [null, 'OK'],
        [null, Uint8Array.of(53)],
      ])
      assert.equal(await db.duplicate().add('n', 1), '6')
    })
  }

  test('takes the number of keys from the call, and can be read-only', async (t) => {
    const [db, other] = [await openFor(t), await openFor(t)]
    db.defineCommand('echo', { lua: 'return {KEYS, ARGV}' })
    db.defineCommand('peek', { ...ADD, readOnly: true })
    assert.deepEqual(db.sync.echo(2, 'a', 'b', 3), [['a', 'b'], ['3']])
    await assert.rejects(db.peek('n', 1), /read-only scripts/)
    await assert.rejects(db.peek('n', undefined), /^TypeError: peek: an argument must be/)
    assert.deepEqual([await other.echo('x'), other.peek], ['x', undefined])
  })

  test('refuses a definition that cannot work', async (t) => {
    const db = await openFor(t)
    for (const name of ['', 'close', 'exec', 'sync', 'then', 'constructor', 5]) {
      assert.throws(() => db.defineCommand(name, ADD), /cannot be named/)
    }
    assert.throws(() => db.defineCommand('add'), /"lua" must be/)
    assert.throws(() => db.defineCommand('add', { ...ADD, numberOfKeys: -1 }), /"numberOfKeys" must be/)
  })
})
