import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Ratelimit } from '@upstash/ratelimit'
import { Redis } from '@upstash/redis'
import { PASSWORD, workerFor } from '../cloudflare/support.mjs'
import { bridgeFor, clientFor, miniumFor, redisFor, relayFor } from '../network/support.mjs'
import { eventually, openFor } from '../support/stores.mjs'

const httpOf = ({ url }) => url.replace(/^ws/, 'http')

async function ask(
  url,
  body,
  headers = { authorization: `Bearer ${PASSWORD}` },
  method = body ? 'POST' : 'GET',
) {
  const response = await fetch(url, { method, headers, body })
  return [response.status, await response.text()]
}

for (const [host, start] of Object.entries({
  'minium serve': async (t) => httpOf(await miniumFor(t, { requirepass: PASSWORD })),
  'a Durable Object': async (t) => (await workerFor(t)).restOf('rest'),
})) {
  test(`Upstash's protocol on ${host}`, async (t) => {
    const url = await start(t)
    const redis = new Redis({ url, token: PASSWORD, retry: false })

    for (const responseEncoding of ['base64', false]) {
      await t.test(`@upstash/redis, with the encoding ${responseEncoding}`, async () => {
        const redis = new Redis({ url, token: PASSWORD, responseEncoding, retry: false })
        await redis.flushall()
        assert.equal(await redis.set('user', { name: 'Åda 😀' }, { ex: 100 }), 'OK')
        await redis.mset({ ok: 'OK', n: 1 })
        assert.deepEqual(await redis.mget('user', 'ok', 'none'), [{ name: 'Åda 😀' }, 'OK', null])
        await redis.hset('h', { a: 1, b: true })
        await redis.zadd('z', { score: 1.5, member: 'm' })
        const reads = [redis.hgetall('h'), redis.zrange('z', 0, -1, { withScores: true }), redis.incr('n')]
        assert.deepEqual(await Promise.all(reads), [{ a: 1, b: true }, ['m', 1.5], 2])
        assert.deepEqual(await redis.multi().incr('n').set('k', 'v').exec(), [3, 'OK'])
        const [failed, passed] = await redis.pipeline().incr('h').get('k').exec({ keepErrors: true })
        assert.deepEqual([failed.error.split(' ')[0], passed.result], ['WRONGTYPE', 'v'])
        await assert.rejects(redis.incr('h'), /WRONGTYPE/)
        assert.deepEqual(await redis.createScript('return {1, {"OK", ARGV[1]}}').exec([], ['x']), [
          1,
          ['OK', 'x'],
        ])
        assert.deepEqual(await redis.scan(0, { match: 'us*', count: 100 }), ['0', ['user']])
      })
    }

    await t.test('subscriptions', async () => {
      const heard = []
      const subscribers = [redis.subscribe('a/b c'), redis.psubscribe('a*')]
      for (const [index, type] of ['message', 'pmessage'].entries())
        subscribers[index].on(type, (it) => heard.push(it))
      await Promise.all(
        subscribers.map((it, i) => new Promise((resolve) => it.on(i ? 'psubscribe' : 'subscribe', resolve))),
      )
      assert.equal(await redis.publish('a/b c', 'one\n\ndata: message,a/b c,forged'), 2)
      await redis.publish('a/b c', { n: 2 })
      await eventually(() => heard.filter(({ message }) => message.n === 2).length === 2)
      assert.deepEqual(
        heard.filter((it) => !it.pattern).map(({ message }) => message),
        ['one', { n: 2 }],
      )
      assert.deepEqual(
        heard.findLast((it) => it.pattern),
        { pattern: 'a*', channel: 'a/b c', message: { n: 2 } },
      )
      for (const subscriber of subscribers) await subscriber.unsubscribe()
      await eventually(async () => (await redis.publish('a/b c', 'anyone?')) === 0)
    })

    await t.test('@upstash/ratelimit', async () => {
      for (const [prefix, limiter] of Object.entries({
        fixed: Ratelimit.fixedWindow(3, '1000 d'),
        sliding: Ratelimit.slidingWindow(3, '1000 d'),
        bucket: Ratelimit.tokenBucket(3, '1000 d', 3),
      })) {
        const ratelimit = new Ratelimit({ redis, limiter, prefix, timeout: 0, analytics: true })
        const results = await Promise.all([1, 2, 3, 4, 5].map(() => ratelimit.limit('ada')))
        await Promise.all(results.map(({ pending }) => pending))
        assert.equal(results.filter(({ success }) => success).length, 3, prefix)
        assert.equal((await ratelimit.getRemaining('ada')).remaining, 0)
        await ratelimit.resetUsedTokens('ada')
        assert.equal((await ratelimit.getRemaining('ada')).remaining, 3)
      }
    })

    await t.test('paths, bodies and long numbers', async () => {
      assert.deepEqual(await ask(`${url}/set/a%2Fb?EX=100`, 'the body'), [200, '{"result":"OK"}'])
      assert.deepEqual(await ask(`${url}/get/a%2Fb?_token=${PASSWORD}`, undefined, {}), [
        200,
        '{"result":"the body"}',
      ])
      await ask(`${url}/set/bytes/%FF%00`)
      const headers = { authorization: `Bearer ${PASSWORD}`, 'upstash-encoding': 'base64' }
      assert.deepEqual(await ask(`${url}/get/bytes`, undefined, headers), [200, '{"result":"/wA="}'])
      assert.deepEqual(await ask(url, '["INCRBY","\\"1\\\\",9007199254740993]'), [
        200,
        '{"result":9007199254740993}',
      ])
      await ask(url, '["ACL","SETUSER","reader","on",">pw","~*","+get"]')
      const reader = { authorization: 'Bearer reader:pw' }
      assert.equal((await ask(`${url}/get/k`, undefined, reader))[0], 200)
      assert.match((await ask(`${url}/multi-exec`, '[["GET","k"]]', reader))[1], /^{"error":"NOPERM/)
    })

    await t.test('refusals', async () => {
      for (const [status, pattern, path, ...rest] of [
        [401, /NOAUTH/, '/ping', undefined, {}],
        [401, /WRONGPASS/, '/ping', undefined, { authorization: 'Bearer wrong' }],
        [405, /GET, POST/, '/ping', undefined, {}, 'DELETE'],
        [400, /not valid JSON/, '', '['],
        [400, /an argument must be/, '', '["SET","k",null]'],
        [400, /array of commands/, '/pipeline', '[]'],
        [400, /unknown command/, '/multi-exec', '[["SET","never",1],["NOPE"]]'],
        [400, /EXEC cannot be sent/, '/multi-exec', '[["SET","never",1],["EXEC"]]'],
        [400, /SUBSCRIBE cannot be sent/, '', '["SUBSCRIBE","a"]'],
        [400, /CLIENT cannot be sent/, '', '["CLIENT","REPLY","OFF"]'],
        [400, /POST cannot be sent/, '/post/1'],
        [400, /wrong number/, '/subscribe'],
        [413, /at the most/, '/set/never', 'x'.repeat(11 << 20)],
        [413, /100000 commands/, '/pipeline', JSON.stringify(Array(100_001).fill(['INCR', 'never']))],
        [413, /the replies/, '/pipeline', `[["SETRANGE","big",1e6,"x"]${',["GET","big"]'.repeat(1000)}]`],
      ]) {
        const [got, text] = await ask(url + path, ...rest)
        assert.equal(got, status, text)
        assert.match(JSON.parse(text).error, pattern)
      }
      assert.equal(await redis.exists('never'), 0)
    })
  })
}

test('with no password, any token will do in the header, and none in the URL', async (t) => {
  const server = await miniumFor(t, { 'allow-origin': 'http://app.example' })
  const url = httpOf(server)
  assert.equal(await new Redis({ url, token: 'any' }).incr('n'), 1)
  for (const token of ['any', 'default:any'])
    assert.equal((await ask(`${url}/flushall?_token=${token}`, undefined, {}))[0], 401)

  const preflight = (origin) =>
    fetch(url, { method: 'OPTIONS', headers: { origin, 'access-control-request-headers': 'authorization' } })
  const { headers } = await preflight('http://app.example')
  assert.equal(headers.get('access-control-allow-origin'), 'http://app.example')
  assert.equal(headers.get('access-control-allow-headers'), 'authorization')
  assert.equal((await preflight('http://other.example')).status, 403)

  const [db, leaving] = [await clientFor(t, server.tcp), new AbortController()]
  const blocked = fetch(`${url}/blpop/jobs/0`, {
    headers: { authorization: 'Bearer any' },
    signal: leaving.signal,
  })
  await eventually(async () => (await db.info('clients')).includes('blocked_clients:1'))
  leaving.abort()
  await assert.rejects(blocked, { name: 'AbortError' })
  await eventually(async () => (await db.info('clients')).includes('blocked_clients:0'))
})

test('a bridge puts it in front of Redis', async (t) => {
  const url = httpOf(await bridgeFor(t, (await redisFor(t, { requirepass: PASSWORD })).tcp))
  assert.deepEqual(await new Redis({ url, token: PASSWORD }).multi().incr('n').get('n').exec(), [1, 1])
  assert.equal((await ask(`${url}/ping`, undefined, { authorization: 'Bearer wrong' }))[0], 401)
})

test('a relay puts it in front of a store that has dialled in', async (t) => {
  const [relay, db] = [await relayFor(t, { token: PASSWORD }), await openFor(t)]
  assert.equal((await ask(`${httpOf(relay)}/ping`))[0], 503)
  await db.expose(relay.url, { token: PASSWORD })
  await new Redis({ url: httpOf(relay), token: PASSWORD }).set('k', 'v')
  assert.equal(db.sync.get('k'), 'v')
})
