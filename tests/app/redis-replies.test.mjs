// Behaviour of Redis that programs and their tests rely on, in a store of the installed package.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { installedWith } from '../support/project.mjs'

const { load } = await installedWith('ioredis')
const { open } = await load('minium')

async function openFor(t, options) {
  const db = await open(options)
  t.after(() => db.close())
  return db
}

const field = async (db, name) => new RegExp(`^${name}:(.*)`, 'm').exec(await db.info('everything'))?.[1]
const names = (count) => Array.from({ length: count }, (_, i) => `name:${i}`)

async function pagesOf(next) {
  const pages = []
  let cursor = '0'
  do {
    const [following, page] = await next(cursor)
    assert.ok(Number(following) < 2 ** 22)
    pages.push(page)
    cursor = following
  } while (cursor !== '0')
  return pages
}

test('SCAN gives pages of COUNT keys, even of five', async (t) => {
  const db = await openFor(t)
  await db.mset(...names(5).flatMap((name) => [name, 1]))
  const pages = await pagesOf((cursor) => db.call('SCAN', cursor, 'COUNT', 1))
  // Two keys share a page once in 400,000 stores.
  assert.ok(pages.length >= 4)
  assert.deepEqual(pages.flat().sort(), names(5))
  assert.equal((await pagesOf((cursor) => db.call('SCAN', cursor))).length, 1)
})

test('HSCAN, SSCAN and ZSCAN page through a table, and give a small value whole', async (t) => {
  const db = await openFor(t)
  for (const [size, fewest, most] of [
    [5, 1, 1],
    [600, 199, 201],
  ]) {
    await db.flushall()
    await db.call('HSET', 'HSCAN', ...names(size).flatMap((name) => [name, 1]))
    await db.call('SADD', 'SSCAN', ...names(size))
    await db.call('ZADD', 'ZSCAN', ...names(size).flatMap((name) => [1, name]))
    for (const command of ['HSCAN', 'SSCAN', 'ZSCAN']) {
      const pages = await pagesOf((cursor) => db.call(command, command, cursor, 'COUNT', 3))
      assert.ok(pages.length >= fewest && pages.length <= most, `${command} took ${pages.length} pages`)
      const members = pages.flat().filter((word) => word !== '1')
      assert.deepEqual(members.sort(), names(size).sort())
    }
  }
})

test('SAVE and BGSAVE succeed on the store of minium/ioredis, and not on a plain one in memory', async (t) => {
  const { Redis } = await load('minium/ioredis')
  const redis = new Redis()
  t.after(() => redis.disconnect())
  await redis.set('k', 'v')
  assert.equal(await field(redis, 'rdb_changes_since_last_save'), '1')
  assert.equal(await redis.save(), 'OK')
  assert.equal(await field(redis, 'rdb_changes_since_last_save'), '0')
  assert.equal(await redis.bgsave(), 'Background saving started')
  assert.equal(await field(redis, 'rdb_bgsave_in_progress'), '0')
  assert.equal(await field(redis, 'rdb_saves'), '2')
  await assert.rejects((await openFor(t)).save(), /in memory only/)
})

test('a script gets a set in order from SORT BY nosort', async (t) => {
  const db = await openFor(t)
  await db.sadd('set', 'c', 'a', 'b')
  assert.deepEqual(await db.call('SORT', 'set', 'BY', 'nosort'), ['c', 'a', 'b'])
  const script = "return redis.call('SORT', KEYS[1], 'BY', 'nosort')"
  assert.deepEqual(await db.eval(script, 1, 'set'), ['a', 'b', 'c'])
})

test('during CLIENT PAUSE WRITE, what has expired is hidden and stays', async (t) => {
  let now = 1e12
  const db = await openFor(t, { now: () => now })
  await db.set('key', 'v', 'PX', 10)
  await db.hsetex('hash', 'PX', 10, 'FIELDS', 1, 'f', 'v')
  await db.client('PAUSE', 60_000, 'WRITE')
  now += 20
  const read = async () => [await db.get('key'), await db.hget('hash', 'f'), await db.randomkey()]
  const state = async () => [
    await field(db, 'expired_keys'),
    await field(db, 'expired_subkeys'),
    await db.dbsize(),
  ]
  assert.deepEqual(await read(), [null, null, null])
  assert.deepEqual(await state(), ['0', '0', 2])
  await db.client('UNPAUSE')
  await db.del('absent')
  assert.deepEqual(await read(), [null, null, null])
  assert.deepEqual(await state(), ['1', '1', 0])
})

test('a blocked command enters the statistics when it ends', async (t) => {
  const db = await openFor(t, { config: { 'slowlog-log-slower-than': 0 } })
  const logged = async () =>
    (await db.slowlog('GET', -1)).filter((entry) => /^(BLM|XREAD)/i.test(entry[3][0]))
  await db.xgroup('CREATE', 'jobs', 'group', '$', 'MKSTREAM')
  const moved = db.blmove('from', 'to', 'LEFT', 'LEFT', 0)
  const read = db.call('XREADGROUP', 'GROUP', 'group', 'me', 'BLOCK', 0, 'STREAMS', 'jobs', '>')
  assert.equal(await field(db, 'total_blocking_keys'), '2')
  assert.equal(await field(db, 'total_blocking_keys_on_nokey'), '1')
  assert.equal(await field(db, 'cmdstat_blmove'), undefined)
  assert.deepEqual(await logged(), [])
  await Promise.all([db.rpush('from', 'a', 'b', 'c'), moved, db.xadd('jobs', '*', 'a', 'b'), read])
  assert.match(await field(db, 'cmdstat_blmove'), /^calls=1,/)
  assert.equal((await logged()).length, 2)
  // The group, its consumer, three elements, a move, an entry and its delivery.
  assert.equal(await field(db, 'rdb_changes_since_last_save'), '8')
})

test('INFO has the percentiles that are asked for', async (t) => {
  const db = await openFor(t)
  await db.keys('*')
  const name = 'latency_percentiles_usec_keys'
  assert.match(await field(db, name), /^p50=\d+\.\d{3},p99=\d+\.\d{3},p99\.9=\d+\.\d{3}$/)
  assert.doesNotMatch(await db.info(), /Latencystats/)
  await db.config('SET', 'latency-tracking-info-percentiles', '0 100.0')
  const [, least, most] = /^p0=(\S+),p100=(\S+)$/.exec(await field(db, name))
  const microseconds = Number(/usec=(\d+)/.exec(await field(db, 'cmdstat_keys'))[1])
  assert.ok(Number(least) <= microseconds && microseconds <= Number(most))
  await db.config('SET', 'latency-tracking', 'no')
  assert.equal(await field(db, name), undefined)
})

test('HELP and COMMAND DOCS describe the commands', async (t) => {
  const db = await openFor(t)
  const help = await db.call('XGROUP', 'HELP')
  assert.match(help[0], /^XGROUP <subcommand> .* Subcommands are:$/)
  assert.match(help[help.indexOf('DESTROY <key> <group>') + 1], /^ {4}\w.*\.$/)
  assert.equal(help.at(-2), 'HELP')
  assert.deepEqual(await db.eval("return redis.call('XGROUP', 'HELP')", 0), help)

  const asObject = (list) =>
    Object.fromEntries(list.flatMap((word, i) => (i % 2 ? [] : [[word, list[i + 1]]])))
  const docs = asObject(await db.call('COMMAND', 'DOCS'))
  assert.equal(Object.keys(docs).length, await db.command('COUNT'))
  const scan = asObject(docs.sscan)
  assert.equal(scan.group, 'set')
  assert.deepEqual(scan.arguments.map(asObject), [
    { name: 'key', type: 'key', display_text: 'key', key_spec_index: 0 },
    { name: 'cursor', type: 'integer', display_text: 'cursor' },
    { name: 'pattern', type: 'pattern', display_text: 'pattern', token: 'MATCH', flags: ['optional'] },
    { name: 'count', type: 'integer', display_text: 'count', token: 'COUNT', flags: ['optional'] },
  ])
})

test("CONFIG has Redis's parameters and checks, and refuses a safeguard that it lacks", async (t) => {
  const db = await openFor(t, {
    config: { 'io-threads': 4, 'tls-cluster': 'no', 'slowlog-entry-max-argc': 2 },
  })
  assert.deepEqual(await db.config('GET', 'io-threads'), ['io-threads', '4'])
  await assert.rejects(db.config('SET', 'io-threads', 2), /can't set immutable config/)
  await assert.rejects(db.config('SET', 'lookahead', 0), /must be between 1 and 2147483647/)
  await assert.rejects(db.config('SET', 'hz', 20, 'maxmemory-clients', '5%'), /cannot honour/)
  assert.deepEqual(await db.config('GET', 'hz'), ['hz', '10'])
  await assert.rejects(open({ config: { 'tls-port': 6380 } }), /'tls-port': Minium cannot honour/)
  await db.config('SET', 'slowlog-log-slower-than', 0)
  await db.mget('a', 'b')
  assert.equal((await db.slowlog('GET', 1))[0][3][1], '... (2 more arguments)')
})
