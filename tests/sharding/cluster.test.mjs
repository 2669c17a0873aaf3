import assert from 'node:assert/strict'
import { test } from 'node:test'
import { launchChromium, servePackage } from '../../scripts/lib/browsers.mjs'
import { addressOf, manage } from '../../scripts/lib/fleets.mjs'
import { freePort, HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { clientFor, miniumFor, redisFor } from '../network/support.mjs'
import { visit } from '../support/browser.mjs'
import { eventually } from '../support/stores.mjs'
import { appendAlong, scanAll } from './support.mjs'

const KEYS = Array.from({ length: 200 }, (_, i) => `key:${i}`)
const CONFIG = { 'cluster-enabled': 'yes', 'cluster-node-timeout': '1500' }
/** That of the key `k`. */
const SLOT = 7629

/** Three primaries, and with a fourth node a replica of the one that has `k`. */
async function clusterOf(t, count, start) {
  const nodes = []
  while (nodes.length < count) {
    const server = await start()
    const alone = await clientFor(t, server.tcp, { cluster: false, timeout: 100 })
    nodes.push({ ...server, alone, id: await alone.cluster('MYID') })
  }
  await manage('create', ...nodes.slice(0, 3).map(addressOf))
  for (const replica of nodes.slice(3)) {
    await manage(
      'add-node',
      addressOf(replica),
      addressOf(nodes[0]),
      '--cluster-slave',
      '--cluster-master-id',
      nodes[1].id,
    )
    await eventually(async () => (await replica.alone.replication()).link === 'connected')
    for (const { alone } of nodes)
      await eventually(async () => (await alone.cluster('NODES')).includes('slave'))
  }
  for (const { alone } of nodes)
    await eventually(async () => (await alone.cluster('INFO')).includes('state:ok'))
  return nodes
}

test('connect() to a node of a Redis cluster', async (t) => {
  const nodes = await clusterOf(t, 4, async () =>
    redisFor(t, { ...CONFIG, 'cluster-port': `${await freePort()}`, 'repl-diskless-sync-delay': '0' }),
  )
  const [first, owner, third, replica] = nodes
  const db = await clientFor(t, owner.tcp, { timeout: 60_000 })
  const heard = []
  const expectMessages = async () => {
    for (const verb of ['publish', 'spublish'])
      await eventually(async () => {
        await db[verb]('k', verb).catch(() => {})
        return heard.splice(0).includes(verb)
      })
  }

  await t.test('routes and fans out', async () => {
    await db.mset(KEYS.flatMap((key) => [key, key]))
    assert.deepEqual(await db.mget(KEYS), KEYS)
    assert.equal(await db.dbsize(), KEYS.length)
    assert.deepEqual((await scanAll(db)).sort(), KEYS.toSorted())
    assert.equal(await db.del(KEYS), KEYS.length)
    for (const key of ['', '{}', '{}x}', 'a{b}{c}', '{{a}}', 'é{😀}', Uint8Array.of(255, 123, 0, 125)])
      await db.set(key, 1)
    assert.doesNotMatch(
      (await Promise.all(nodes.map(({ alone }) => alone.info('errorstats')))).join(),
      /MOVED/,
    )
    await assert.rejects(db.multi().incr('a').incr('b').exec(), /CROSSSLOT/)
    await assert.rejects(first.alone.get('k'), /MOVED/)
    await db.subscribe('k', (message) => heard.push(message))
    await db.ssubscribe('k', (message) => heard.push(message))
    await expectMessages()
  })

  await t.test('follows ASK, TRYAGAIN and MOVED', async () => {
    await db.mset('{k}1', 1, '{k}2', 2)
    for (const [from, to] of [
      [owner, first],
      [first, owner],
    ]) {
      const popped = db.blpop('{k}jobs', 0)
      await eventually(async () => (await from.alone.info('clients')).includes('blocked_clients:1'))
      await to.alone.cluster('SETSLOT', SLOT, 'IMPORTING', from.id)
      await from.alone.cluster('SETSLOT', SLOT, 'MIGRATING', to.id)
      await from.alone.call('MIGRATE', HOST, to.port, '{k}1', 0, 5000)
      assert.equal(await db.get('{k}1'), '1')
      assert.deepEqual(await db.multi().get('{k}1').strlen('{k}1').exec(), [
        [null, '1'],
        [null, 1],
      ])
      const both = db.mget('{k}1', '{k}2')
      await eventually(async () => (await from.alone.info('errorstats')).includes('TRYAGAIN'))
      await from.alone.call('MIGRATE', HOST, to.port, '{k}2', 0, 5000)
      assert.deepEqual(await both, ['1', '2'])
      for (const { alone } of [to, from, third]) await alone.cluster('SETSLOT', SLOT, 'NODE', to.id)
      await db.rpush('{k}jobs', 'one')
      assert.deepEqual(await popped, ['{k}jobs', 'one'])
      await expectMessages()
    }
  })

  await t.test('keeps the order of calls that ASK sends on', async () => {
    await first.alone.cluster('SETSLOT', SLOT, 'IMPORTING', owner.id)
    await owner.alone.cluster('SETSLOT', SLOT, 'MIGRATING', first.id)
    // A transaction's refusal takes longer to be known than that of the call behind it.
    const numbers = [...Array(40).keys()]
    await Promise.all(
      numbers.map((n) => (n % 2 ? db.rpush('{k}list', n) : db.multi().rpush('{k}list', n).exec())),
    )
    const list = await db.lrange('{k}list', 0, -1)
    await db.del('{k}list')
    for (const { alone } of [first, owner]) await alone.cluster('SETSLOT', SLOT, 'STABLE')
    assert.deepEqual(list.map(Number), numbers)
  })

  await t.test('lets no call overtake one with several keys that gets TRYAGAIN', async () => {
    const [a, b] = ['{k}a', '{k}b']
    const append = 'for _, key in ipairs(KEYS) do redis.call("APPEND", key, ARGV[1]) end'
    const waysToAppendToBoth = [
      (text) => db.eval(append, 2, a, b, text),
      (text) => db.multi().append(a, text).append(b, text).exec(),
    ]
    const refusalsAt = async ({ alone }) =>
      Number(/TRYAGAIN:count=(\d+)/.exec(await alone.info('errorstats'))?.[1] ?? 0)
    const refusals = async () => (await refusalsAt(owner)) + (await refusalsAt(first))
    const migrate = (from, to, key) => from.alone.call('MIGRATE', HOST, to.port, '', 0, 5000, 'KEYS', key)
    const setSlot = async (from, to) => {
      await to.alone.cluster('SETSLOT', SLOT, 'IMPORTING', from.id)
      await from.alone.cluster('SETSLOT', SLOT, 'MIGRATING', to.id)
    }
    // The key of the later call is the one that is still there, or the one that has moved.
    for (const [appendToBoth, moved, left] of waysToAppendToBoth.flatMap((way) => [
      [way, b, a],
      [way, a, b],
    ])) {
      await db.mset(a, '', b, '')
      await setSlot(owner, first)
      await migrate(owner, first, moved)
      const before = await refusals()
      const calls = [appendToBoth('1'), db.append(a, '2'), appendToBoth('3'), db.append(a, '4')]
      await eventually(async () => (await refusals()) > before + 3)
      await migrate(owner, first, left)
      await Promise.all(calls)
      const values = await db.mget(a, b)
      await db.del(a, b)
      for (const { alone } of [first, owner]) await alone.cluster('SETSLOT', SLOT, 'STABLE')
      assert.deepEqual(values, ['1234', '13'])
    }
  })

  await t.test('sends a pipeline on one hash tag at once, unless a call could overtake', async () => {
    const [a, b, c] = ['{k}a', '{k}b', '{k}c']
    // The node takes commands in, and answers none while the first one waits.
    const received = async () =>
      Number(/name=piped .* tot-net-in=(\d+)/.exec(await owner.alone.client('LIST'))[1])
    await db.client('SETNAME', 'piped')
    const before = await received()
    await owner.alone.client('PAUSE', 60_000, 'WRITE')
    const long = 'x'.repeat(2000)
    const calls = [db.mset(a, 1, b, 1), db.set(c, 1), db.mset(b, 2, a, 2), db.mset(a, long, b, 3, c, 3)]
    calls.push(db.set(a, long + long), db.set('{k}d', 1), db.dbsize())
    await eventually(async () => (await received()) - before > long.length)
    assert((await received()) - before < 2 * long.length)
    const keys = (await Promise.all(nodes.slice(0, 3).map(({ alone }) => alone.dbsize()))).reduce(
      (x, y) => x + y,
    )
    await owner.alone.client('UNPAUSE')
    assert.equal((await Promise.all(calls)).at(-1), keys + 4)
    assert.deepEqual(await db.mget(a, b, c), [long + long, '3', '3'])
    await db.del(a, b, c, '{k}d')
  })

  await t.test('loses, repeats and reorders nothing in a reshard', async () => {
    await eventually(() => manage('check', addressOf(first)).catch(() => false))
    const stop = appendAlong(db, KEYS)
    await manage(
      'reshard',
      addressOf(first),
      '--cluster-from',
      first.id,
      '--cluster-to',
      third.id,
      '--cluster-slots',
      600,
    )
    await stop()
  })

  await t.test('survives a failover of the node that it came through', async () => {
    await db.set('k', 'kept')
    await eventually(
      async () => (await replica.alone.replication()).offset >= (await owner.alone.replication()).offset,
    )
    await owner.kill()
    assert.equal(await db.get('k'), 'kept')
    assert.equal(await db.append('k', '!'), 5)
    assert.equal(await db.echo('anywhere'), 'anywhere')
    await expectMessages()
  })
})

test('a browser uses a Minium cluster by its WebSocket URLs', async (t) => {
  const [site, browser] = [await servePackage(), await launchChromium(scratchDir())]
  t.after(() => browser.close().then(() => site.close()))
  const nodes = await clusterOf(t, 3, async () => {
    const port = await freePort()
    const web = {
      'http-port': `${port}`,
      'cluster-announce-url': `ws://${HOST}:${port}`,
      'allow-origin': site.url,
    }
    return miniumFor(t, { 'cluster-enabled': 'yes', ...web })
  })
  const page = await visit(browser, site.url)
  const write = async ([url, keys]) => {
    window.db ??= await minium.connect(url)
    await Promise.all(keys.map((key) => db.incr(key)))
    return new Set(await db.mget(keys)).values().toArray()
  }
  assert.deepEqual(await page.evaluate(write, [nodes[0].url, KEYS]), ['1'])
  await manage(
    'reshard',
    addressOf(nodes[0]),
    '--cluster-from',
    nodes[0].id,
    '--cluster-to',
    nodes[1].id,
    '--cluster-slots',
    300,
  )
  assert.deepEqual(await page.evaluate(write, [nodes[0].url, KEYS]), ['2'])
})
