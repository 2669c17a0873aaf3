// db.transaction from the packed tarball, on every kind of client that Node has.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { miniumFor, networkTo, redisFor } from '../network/support.mjs'
import { installedWith } from '../support/project.mjs'
import { eventually } from '../support/stores.mjs'

const { load } = await installedWith()
const { ConflictError, connect, open, shard } = await load('minium')
const { startCluster, startSentinelGroup } = await load('minium/testing')

async function closing(t, opening) {
  const it = await opening
  t.after(() => it.close())
  return it
}

process.on('warning', assert.fail)

const CLIENTS = {
  'in memory': () => open(),
  'on disk': () => open({ dir: scratchDir() }),
  'through a WebSocket': async (t) => connect((await miniumFor(t)).url),
  'on Redis': async (t) => connect((await redisFor(t)).tcp),
  'over shards': () => shard(['a', 'b', 'c'], { open: () => open() }),
  async 'on a cluster'(t) {
    const { nodes } = await closing(t, startCluster({ primaries: 3, replicas: 0 }))
    return connect(nodes[0].url)
  },
  async 'behind Sentinel'(t) {
    const { name, sentinels } = await closing(t, startSentinelGroup({ replicas: 0, sentinels: 1 }))
    return connect({ name, sentinels: sentinels.map((it) => it.url) })
  },
}

const increment = (db, key, options) =>
  db.transaction(async (read, write) => {
    const next = Number(await read.get(key)) + 1
    write.set(key, next)
    return next
  }, options)

const upTo = (count) => Array.from({ length: count }, (_, n) => n + 1)

for (const [kind, newClient] of Object.entries(CLIENTS)) {
  test(`transactions ${kind}`, async (t) => {
    const db = await closing(t, newClient(t))

    await t.test('any number at once lose no update', async () => {
      const other = db.duplicate()
      const results = await Promise.all(upTo(120).map((n) => increment(n % 4 ? db : other, 'n')))
      assert.deepEqual(
        results.sort((a, b) => a - b),
        upTo(120),
      )
      assert.equal(await db.get('n'), '120')
      await other.close()
    })

    await t.test('the function runs again, and only its last writes count', async () => {
      const seen = []
      const results = await db.transaction(async (read, write) => {
        const { state = 'none' } = await read.hgetall('{t}:issue')
        if (seen.push(state) === 1) await db.hset('{t}:issue', 'state', 'open')
        write.rpush('{t}:log', state)
        return write.hgetall('{t}:issue').lrangeBuffer('{t}:log', 0, -1)
      })
      assert.deepEqual(seen, ['none', 'open'])
      assert.deepEqual(results, [{ state: 'open' }, [new TextEncoder().encode('open')]])
    })

    await t.test('a function that throws writes nothing', async () => {
      const refusal = new Error('not enough money')
      const pay = async (read, write) => {
        write.set('{t}:paid', 1)
        if (!(await read.exists('{t}:money'))) throw refusal
      }
      await assert.rejects(db.transaction(pay), (error) => error === refusal)
      assert.equal(await db.exists('{t}:paid'), 0)
    })

    await t.test('it gives up after its attempts', async () => {
      let runs = 0
      const body = async (read, write) => {
        await read.get('{t}:busy')
        await db.set('{t}:busy', ++runs)
        write.set('{t}:done', 1)
      }
      await assert.rejects(db.transaction(body, { attempts: 5 }), ConflictError)
      assert.deepEqual([runs, await db.exists('{t}:done')], [5, 0])
    })

    await t.test('three increments with WATCH on one client do not pass for one', async () => {
      const outcomes = await Promise.allSettled(
        upTo(3).map(async () => {
          await db.watch('watched')
          const next = Number(await db.get('watched')) + 1
          return db.multi().set('watched', next).exec()
        }),
      )
      assert.deepEqual(outcomes[0].value, [[null, 'OK']])
      for (const { reason } of outcomes.slice(1)) assert.match(reason.message, /Use db\.transaction/)
      assert.equal(await db.watch('watched'), 'OK')
      await db.unwatch()
    })
  })
}

describe('a transaction', () => {
  test('takes about two runs each, however many want one key', async (t) => {
    const db = await closing(t, open())
    let runs = 0
    const body = async (read, write) => {
      runs++
      write.set('n', Number(await read.get('n')) + 1)
    }
    await Promise.all(upTo(5000).map(() => db.transaction(body)))
    assert.equal(await db.get('n'), '5000')
    assert.ok(runs <= 10_000, `${runs} runs`)
    assert.equal((await db.client('LIST')).trim().split('\n').length, 1)
  })

  test('can wait for another, though more of them do so than may run at once', async (t) => {
    const db = await closing(t, open())
    await Promise.all(upTo(100).map((n) => db.transaction(() => increment(db, `n${n}`))))
    assert.equal(await db.dbsize(), 100)
  })

  test('that throws on reads of two moments runs again', async (t) => {
    const db = await closing(t, open())
    await db.mset({ a: 1, b: 1 })
    let runs = 0
    const sum = await db.transaction(async (read) => {
      const a = await read.get('a')
      if (++runs === 1) await db.mset({ a: 2, b: 2 })
      assert.equal(await read.get('b'), a)
      return a
    })
    assert.deepEqual([sum, runs], ['2', 2])
  })

  test('has the database and the user of its client', async (t) => {
    const db = await closing(t, connect((await miniumFor(t)).url))
    await increment(db, 'n')
    await db.select(2)
    assert.equal(await increment(db, 'n'), 1)
    await db.acl('SETUSER', 'ada', 'on', '>secret', '~ada:*', '+@all')
    await db.auth('ada', 'secret')
    await assert.rejects(increment(db, 'n'), /NOPERM/)
    assert.equal(await increment(db, 'ada:n'), 1)
  })

  test('runs again if its connection is lost between its reads and its writes', async (t) => {
    const server = await miniumFor(t)
    const network = await networkTo(t, server.url)
    const [db, other] = [await closing(t, connect(network.url)), await closing(t, connect(server.url))]
    let runs = 0
    await db.transaction(async (read, write) => {
      const n = Number(await read.get('n'))
      if (++runs === 1) {
        await other.client('KILL', 'TYPE', 'normal')
        await other.set('n', 10)
        await read.get('later')
      }
      write.set('n', n + 1)
    })
    assert.equal(await other.get('n'), '11')
  })

  test('names a mistake, and writes nothing', async (t) => {
    const db = await closing(t, open())
    const mistakes = [
      [(read) => read.incr('n'), /"read" can only read/],
      [(read) => read.keys('*'), /can only read keys that it names/],
      [(read) => read.xread('BLOCK', 0, 'STREAMS', 's', '$'), /cannot wait/],
      [(_, write) => write.select(1), /cannot run SELECT/],
      [(_, write) => write.call('GET'), /EXECABORT/],
    ]
    for (const [mistake, message] of mistakes) {
      const body = async (read, write) => {
        write.set('n', 1)
        await mistake(read, write)
      }
      await assert.rejects(db.transaction(body), { message })
    }
    const late = await db.transaction((_, write) => () => write.set('n', 1))
    assert.throws(late, /is an await missing/)
    await assert.rejects(db.transaction(null), TypeError)
    await assert.rejects(
      db.transaction(() => {}, { retries: 1 }),
      /retries/,
    )
    assert.equal(await db.dbsize(), 0)
  })

  test('ends with its signal, or with its client', async (t) => {
    const owner = await closing(t, open())
    const [db, controller] = [owner.duplicate(), new AbortController()]
    const abort = (_, write) => {
      write.set('n', 1)
      controller.abort()
    }
    await assert.rejects(db.transaction(abort, { signal: controller.signal }), { name: 'AbortError' })
    const close = async (read, write) => {
      await read.get('n')
      await db.close()
      write.set('n', 1)
    }
    await assert.rejects(db.transaction(close), { name: 'StoreClosedError' })
    assert.equal(await owner.dbsize(), 0)
    await eventually(async () => (await owner.client('LIST')).trim().split('\n').length === 1)
  })
})
