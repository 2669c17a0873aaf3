// Several tabs act as the clients of one Redis.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, until } from './support.mjs'

/**
 * A browser that compiles Lua's interpreter on a busy machine can stall its leader long enough to lose the lead. The
 * script then starts again under the next one, and for a moment none is running.
 */
async function killScript(tab) {
  for (;;) {
    const outcome = await call(tab, 'SCRIPT', 'KILL')
    if (!/^NOTBUSY/.test(outcome.message)) return outcome
  }
}

export function testSharing(site) {
  test('transactions, scripts, binary values and large pipelines work from any tab', async () => {
    const [leader, other] = await site.tabs(2)
    const results = await other.evaluate(async () => {
      const big = Uint8Array.from({ length: 3_000_000 }, (_, i) => i % 251)
      await db.set('big', big)
      const pipeline = db.pipeline()
      for (let i = 0; i < 30_000; i++) pipeline.incr('n').getrange('big', 0, 40)
      return {
        leads: db.isLeader,
        counted: (await pipeline.exec()).every(([, reply], i) => i % 2 || reply === i / 2 + 1),
        same: (await db.getBuffer('big')).every((byte, i) => byte === big[i]),
        multi: await db.multi().set('a', 1).incr('a').exec(),
        script: await db.call('EVAL', "return redis.call('incrby', KEYS[1], 5)", 1, 'a'),
        error: await db.lpush('a', 'x').catch(({ name }) => name),
        save: await db.save(),
      }
    })
    const multi = [
      [null, 'OK'],
      [null, 2],
    ]
    assert.deepEqual(results, {
      leads: false,
      counted: true,
      same: true,
      multi,
      script: 7,
      error: 'ReplyError',
      save: 'OK',
    })
    assert.equal(await call(leader, 'GET', 'a'), '7')
  })

  test('a blocked call holds up nothing and is woken from another tab', async () => {
    const [, waiter, pusher] = await site.tabs(3)
    const timedOut = await waiter.evaluate(() => {
      window.popped = db.blpop('jobs', 0)
      return db.blpop('nothing', 0.05)
    })
    assert.equal(timedOut, null)
    await call(pusher, 'RPUSH', 'jobs', 'first')
    assert.deepEqual(await waiter.evaluate(() => popped), ['jobs', 'first'])
  })

  test('closing a connection or a tab ends its blocked calls, which then take nothing', async () => {
    const [leader, closing, dying] = await site.tabs(3)
    const outcomes = await closing.evaluate(async () => {
      const second = db.duplicate()
      const calls = [second.blpop('jobs', 0), db.blpop('jobs', 0), db.incr('n')].map((it) =>
        it.catch(({ name }) => name),
      )
      await second.close()
      await db.close()
      return Promise.all(calls)
    })
    assert.deepEqual(outcomes, ['StoreClosedError', 'StoreClosedError', 1])
    await dying.evaluate(() => Promise.race([db.blpop('jobs', 0), db.ping()]))
    await dying.close()
    while (!/blocked_clients:0/.test(await call(leader, 'INFO', 'clients')));
    await call(leader, 'RPUSH', 'jobs', 'kept')
    assert.equal(await call(leader, 'LLEN', 'jobs'), 1)
  })

  test('a runaway script from one tab makes the others BUSY, and they can kill it', async () => {
    const [leader, runner, killer] = await site.tabs(3)
    await call(leader, 'CONFIG', 'SET', 'busy-reply-threshold', 50)
    await runner.evaluate(() => {
      window.outcomes = [
        db.incr('n'),
        db.call('EVAL', 'while true do end', 0).catch(({ message }) => message),
      ]
    })
    while (!/^BUSY/.test((await call(killer, 'PING')).message));
    assert.equal(await killScript(killer), 'OK')
    const [count, message] = await runner.evaluate(() => Promise.all(outcomes))
    assert.equal(count, 1)
    assert.match(message, /killed/i)
  })

  test('SHUTDOWN NOSAVE ends a script that cannot be killed, without its writes, and the store goes on', async () => {
    const [leader, runner, stopper] = await site.tabs(3)
    await call(leader, 'CONFIG', 'SET', 'busy-reply-threshold', 50)
    await leader.evaluate(() => {
      window.popped = db.blpop('jobs', 0)
      return db.ping()
    })
    await runner.evaluate(() => {
      const script = "redis.call('rpush', 'jobs', 'half') redis.call('select', 3) while true do end"
      window.outcomes = [db.incr('n'), db.eval(script, 0).catch(({ message }) => message), db.incr('n')]
    })
    while (!/^BUSY/.test((await call(stopper, 'PING')).message));
    assert.match((await killScript(stopper)).message, /^UNKILLABLE/)
    await call(stopper, 'SHUTDOWN', 'NOSAVE')
    const [before, message, after] = await runner.evaluate(() => Promise.all(outcomes))
    assert.deepEqual([before, after], [1, 2])
    assert.match(message, /SHUTDOWN NOSAVE/)
    await call(runner, 'RPUSH', 'jobs', 'whole')
    assert.deepEqual(await leader.evaluate(() => popped), ['jobs', 'whole'])
  })

  test('a SCRIPT KILL that has waited for the store to be busy gets its refusal', async () => {
    const [page] = await site.tabs(1)
    await call(page, 'EVAL', 'return 1', 0)
    await call(page, 'CONFIG', 'SET', 'busy-reply-threshold', 300)
    const refusal = await page.evaluate(() => {
      const killer = db.duplicate()
      db.eval("redis.call('incr', 'n') while true do end", 0).catch(() => {})
      return killer
        .script('KILL')
        .catch(({ message }) => killer.call('MINIUM', 'END-SCRIPT').then(() => message))
    })
    assert.match(refusal, /^UNKILLABLE/)
    assert.equal(await call(page, 'GET', 'n'), '1')
  })

  test('messages and keyspace notifications reach other tabs', async () => {
    const [leader, listener] = await site.tabs(2)
    await listener.evaluate(async () => {
      window.heard = []
      await db.call('CONFIG', 'SET', 'notify-keyspace-events', 'Ex')
      await db.subscribe('news', (message) => heard.push(message))
      await db.psubscribe('__keyevent@*', (key) => heard.push(key))
    })
    assert.equal(await call(leader, 'PUBLISH', 'news', 'hello'), 1)
    await call(leader, 'SET', 'brief', 1, 'PX', 20)
    await until(listener, () => heard.length === 2)
    assert.deepEqual(await listener.evaluate(() => heard), ['hello', 'brief'])
  })

  test('dedicated, shared and service workers join, and lead', async () => {
    const page = await site.page()
    const answers = await page.evaluate(async (name) => {
      const [script, options] = ['/tests/tabs/worker.mjs', { type: 'module' }]
      const registration = await navigator.serviceWorker.register(script, { ...options, scope: '/' })
      const service = (await navigator.serviceWorker.ready).active
      const [dedicated, shared] = [new Worker(script, options), new SharedWorker(script, options).port]
      const ask = (worker) =>
        new Promise((resolve) => {
          const { port1, port2 } = new MessageChannel()
          port1.onmessage = ({ data }) => resolve(data)
          worker.postMessage({ name, words: ['INCR', 'n'] }, [port2])
        })
      const answers = [await ask(dedicated), await ask(shared), await ask(service)]
      dedicated.terminate()
      answers.push(await ask(shared))
      await registration.unregister()
      return answers
    }, site.name)
    assert.deepEqual(
      answers.map(({ reply, leads }) => [reply, leads]),
      [
        [1, true],
        [2, false],
        [3, false],
        [4, true],
      ],
    )
  })

  test('the strictest durability that any tab asks for applies', async () => {
    const leader = await site.tab({ durability: 'deferred' })
    assert.deepEqual(await call(leader, 'CONFIG', 'GET', 'appendfsync'), ['appendfsync', 'no'])
    await site.tab()
    assert.deepEqual(await call(leader, 'CONFIG', 'GET', 'appendfsync'), ['appendfsync', 'always'])
  })

  test("reads: 'local' serves reads at once, with the tab's own writes, across a handover", async () => {
    const leader = await site.tab()
    await leader.evaluate(() =>
      Promise.all(Array.from({ length: 20_000 }, (_, i) => db.set(`key:${i}`, 'x'.repeat(100)))),
    )
    const reader = await site.tab({ reads: 'local' })
    const ownWrites = () =>
      reader.evaluate(async () => {
        for (let i = 0; i < 20; i++) {
          const [written, read] = await Promise.all([db.incr('own'), db.get('own')])
          if (Number(read) !== written || db.sync.get('own') !== read) return 'stale'
        }
        return db.sync.dbsize()
      })
    assert.equal(await ownWrites(), 20_001)
    await leader.evaluate(() => db.multi().hset('h', 'f', 'v').set('brief', 1, 'PX', 300).exec())
    await until(reader, () => db.sync.hget('h', 'f') === 'v' && db.sync.get('brief') === null)
    const refusal = await reader.evaluate(async () => db.sync.set('k', 'v')).catch(String)
    assert.match(refusal, /only reads/)
    await leader.close()
    assert.equal(await ownWrites(), 20_002)
  })

  test('persist and estimate ask the browser, and PERSIST is still a command', async () => {
    const tab = await site.tab()
    const facts = await tab.evaluate(async () => {
      await db.set('k', 'v', 'EX', 100)
      // Firefox would wait for a person to answer.
      if (navigator.storage) navigator.storage.persist = async () => true
      const { usage, quota } = await db.estimate()
      return [
        (await db.persist()) === 'storage' in navigator,
        await db.persist('k'),
        usage > 0 && quota > usage,
      ]
    })
    assert.deepEqual(facts, [true, 1, true])
  })
}
