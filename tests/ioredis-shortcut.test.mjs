// The calls that minium/ioredis answers without ioredis's machinery must give what they give through it.
import assert from 'node:assert/strict'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { cpSync, mkdirSync, symlinkSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { root } from '../scripts/lib/system.mjs'

/** The entry, and the ioredis that it is built on, in a project that has this package under that name. */
function loadWith(name) {
  const folder = scratchDir()
  mkdirSync(join(folder, 'node_modules'))
  for (const [from, to] of [
    [name, 'ioredis'],
    ['ws', 'ws'],
  ])
    symlinkSync(join(root, 'node_modules', from), join(folder, 'node_modules', to))
  for (const file of ['ioredis.cjs', 'minium.wasm']) cpSync(join(root, 'pkg/dist', file), join(folder, file))
  const load = createRequire(join(folder, 'main.cjs'))
  return [load('./ioredis.cjs'), load('ioredis')]
}

const CALLS = [
  (it) => it.set('text', '\ufeffé\ud800😀', 'EX', 100),
  (it) => it.get('text'),
  (it) => it.set('bytes', Buffer.of(0xc3, 0xff, 0)),
  (it) => it.get('bytes'),
  (it) => it.getBuffer('bytes'),
  (it) => it.set('n', '9007199254740990'),
  (it) => it.incrby('n', 1),
  (it) => it.incrby('n', 4),
  (it) => it.incrbyfloat('float', 0.25),
  (it) => it.set('empty', null),
  (it) => it.mget(['empty', 'none'], 'float'),
  (it) => it.mset({ a: 1, b: 2 }),
  (it) => it.hset('hash', new Map([['__proto__', 1e21]])),
  (it) => it.hset('hash', 'f', -0),
  (it) => it.hgetall('hash'),
  (it) => it.hgetall('none'),
  (it) => it.hrandfield('none', 1, 'WITHVALUES'),
  (it) => it.zadd('z', 1.5, 'a', 'inf', 'b'),
  (it) => it.zrange('z', 0, -1, 'WITHSCORES'),
  (it) => it.zscore('z', 'b'),
  (it) => it.zpopmin('z', 1),
  (it) => it.sadd('set', 'only'),
  (it) => it.smembers('set'),
  (it) => it.xadd('stream', '*', 'f', 'v'),
  (it) => it.xrange('stream', '-', '+'),
  (it) => it.config('GET', 'maxmemory-policy'),
  (it) => it.eval('return {1, {err = "E inner"}, true}', 0),
  (it) => it.eval('redis.setresp(3) return {true, {double = 2.5}, {big_number = "12"}}', 0),
  (it) => it.lpush('text', 1),
  (it) => it.get(),
  (it) => it.incr('count'),
  (it) => it.publish('news', 1),
  (it) => it.call('JSON.SET', 'json', '$', '{"n":[1.5,null]}'),
  (it) => it.call('json.type', 'json', '$.n[*]'),
  (it) => it.call('JSON.GET', 'text'),
  (it) => it.call('BF.MADD', 'filter', ['a', 1]),
  (it) => it.call('BF.EXISTS', 'filter', 1),
  (it) => it.call('HGETALL', 'hash'),
]

const describeError = (error) => ({ name: error.name, ...error, message: error.message })
const outcomeOf = (promise) => promise.then((value) => ({ value }), describeError)

for (const name of ['ioredis', 'ioredis6']) {
  describe(name, () => {
    const [Redis, Real] = loadWith(name)
    async function connected(t, host = '') {
      const redis = new Redis({ host: `${name} ${t.name} ${host}`, now: () => 1e12 })
      t.after(() => redis.disconnect())
      await redis.ping()
      return redis
    }

    test('calls, pipelines and transactions give the same results, and run once', async (t) => {
      const [quick, usual] = [await connected(t, 'quick'), await connected(t, 'usual')]
      const sent = t.mock.method(usual, 'sendCommand')
      const queued = t.mock.method(quick.commandQueue, 'push')
      const compare = async (run) =>
        assert.deepEqual(await outcomeOf(run(quick)), await outcomeOf(run(usual)), String(run))
      for (const call of CALLS) await compare(call)
      assert.equal(sent.mock.callCount(), CALLS.length)
      assert.ok(queued.mock.callCount() < CALLS.length / 2, 'most calls took the shortcut')
      for (const kind of ['pipeline', 'multi']) {
        for (const [at, call] of CALLS.entries()) {
          const next = CALLS[(at * 7 + 3) % CALLS.length]
          await compare((redis) => next(call(redis[kind]().incr('count'))).exec())
        }
        await compare((redis) => redis[kind]().exec())
      }
      await compare((redis) => redis.get('count'))
    })

    test('a batch is ioredis’s, with its scripts, its length and WATCH', async (t) => {
      const redis = await connected(t)
      redis.defineCommand('seven', { numberOfKeys: 0, lua: 'return 7' })
      const batch = redis.pipeline()
      assert.ok(batch instanceof Real.Pipeline)
      batch.incr('n')
      assert.equal(batch.length, 1)
      batch.seven()
      batch.incr('n')
      assert.deepEqual((await batch.exec()).flat(), [null, 1, null, 7, null, 2])
      await redis.watch('n')
      await redis.incr('n')
      assert.equal(await redis.multi().incr('n').exec(), null)
    })

    test('replies keep their order, and come after the messages that their commands caused', async (t) => {
      const [redis, listener] = [await connected(t), await connected(t)]
      const events = []
      await listener.on('message', (_, text) => events.push(text)).subscribe('news')
      await redis.publish('news', 'message')
      assert.deepEqual(events, ['message'])
      const calls = [redis.get(), redis.incr('n'), redis.getBuffer('n'), redis.incr('n')]
      await Promise.all(calls.map((call, at) => outcomeOf(call).then(() => events.push(at))))
      assert.deepEqual(events, ['message', 0, 1, 2, 3])
    })

    test('tracing and a spy on ioredis itself see every command', async (t) => {
      const redis = await connected(t)
      const seen = []
      const note = ({ command }) => seen.push(command)
      subscribe('tracing:ioredis:command:start', note)
      await redis.incr('n')
      unsubscribe('tracing:ioredis:command:start', note)
      assert.deepEqual(seen, ['incr'])
      const sent = t.mock.method(Real.prototype, 'sendCommand')
      await redis.multi().incr('n').exec()
      assert.equal(sent.mock.callCount(), 3)
    })
  })
}
