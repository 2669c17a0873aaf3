// What the differential test cannot show of vector sets: methods, limits, large sets, and passing them on.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { connect } from 'minium'
import { createClient } from 'redis'
import { HOST, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { Random } from './support/random.mjs'
import { eventually, openFor } from './support/stores.mjs'

/** Redis 8.8's dump of `a` (1 2 3 4) and `d` (1 1 1 1), with REDUCE 2, NOQUANT and M 5. */
const REDIS_DUMP =
  '0781bde72da2bb1eb400020202020245000201020405200000003f0000003f0000003f0000003f0000003f000000bf0000003f000000bf05016405080000803f00000000020702020280010000000201020a020102813c9f154000000000028040000000050161050856077b3fabd248be020702010280010000000201020a020202813c9f154000000000028040a32b2b000e00aa51432d0e231d97'

const bytesOf = (numbers) => new Uint8Array(Float32Array.from(numbers).buffer)

async function serverFor(t, start, options) {
  const server = await start(options)
  const url = `redis://${HOST}:${server.port}`
  const client = await connect(url)
  t.after(async () => {
    await client.close()
    await server.kill()
  })
  return { client, url }
}

/** Points in 20 clusters, of 32 numbers. */
function pointsOf(seed, count) {
  const [shared, random] = [new Random(1), new Random(seed)]
  const centres = shared.times(20, () => shared.times(32, () => shared.fraction() - 0.5))
  return random.times(count, () =>
    bytesOf(random.oneOf(...centres).map((it) => it + random.fraction() - 0.5)),
  )
}

async function fill(db, key, count, ...options) {
  const batch = db.pipeline()
  for (const [n, point] of pointsOf(2, count).entries())
    batch.call('VADD', key, 'FP32', point, `e${n}`, 'EF', 40, 'SETATTR', `{"n":${n}}`, ...options)
  for (let n = 0; n < count; n += 7) batch.call('VREM', key, `e${n}`)
  await batch.exec()
}

/** The share of results that are as near as Redis's exact tenth. */
async function recall(db, redis, key, ...options) {
  let hits = 0
  for (const query of pointsOf(3, 20)) {
    const words = ['VSIM', key, 'FP32', query, 'WITHSCORES', ...options]
    const least = Number((await redis.call(...words, 'TRUTH')).flat().at(-1)) - 1e-6
    const found = (await db.call(...words, 'EF', 30)).flat()
    hits += found.filter((score, at) => at % 2 && Number(score) >= least).length
  }
  return hits / 200
}

test('the methods add, filter and remove, and a live query follows them', async (t) => {
  const db = await openFor(t)
  const seen = []
  db.live(
    (db) => db.vsim('v', 'VALUES', 2, [1, 0], { filter: '.year > 1990' }),
    (names) => seen.push(names),
  )
  assert.equal(await db.vadd('v', 'VALUES', 2, [1, 0], 'east', { setattr: '{"year":1980}' }), 1)
  assert.equal(await db.vadd('v', 'FP32', bytesOf([0, 3]), 'north', { setattr: '{"year":2001}' }), 1)
  await eventually(() => seen.at(-1)?.join() === 'north')
  assert.deepEqual(await db.vsim('v', 'ELE', 'east', { withscores: true }), ['east', '1', 'north', '0.5'])
  assert.deepEqual(await db.vemb('v', 'north'), ['0', '3'])
  assert.equal(await db.vsetattr('v', 'east', '{"year":1999}'), 1)
  await eventually(() => seen.at(-1).join() === 'east,north')
  assert.equal((await db.vinfo('v')).size, 2)
  assert.deepEqual([await db.vrem('v', 'east'), await db.vrem('v', 'north'), await db.exists('v')], [1, 1, 0])
  await eventually(() => seen.at(-1).length === 0)
})

test('what is absurd is refused, and leaves no key', async (t) => {
  const db = await openFor(t)
  await assert.rejects(db.vadd('v', 'VALUES', 2, ['inf', 1], 'a'), /invalid vector/)
  await assert.rejects(db.vadd('v', 'FP32', bytesOf([Number.NaN]), 'a'), /invalid vector/)
  await assert.rejects(db.vadd('v', 'FP32', new Uint8Array(4 * 65_537), 'a'), /invalid vector/)
  await assert.rejects(db.vadd('v', 'REDUCE', 60_000, 'FP32', new Uint8Array(4 * 65_536), 'a'), /REDUCE/)
  assert.equal(await db.exists('v'), 0)
  await db.vadd('v', 'VALUES', 1, [1], 'a', { m: 4096, setattr: `{"a":${'['.repeat(1e5)}` })
  assert.ok((await db.call('MEMORY', 'USAGE', 'v')) < 110_000)
  await assert.rejects(db.vrandmember('v', -1e15), /larger than/)
  await assert.rejects(db.vsim('v', 'ELE', 'a', { filter: '1+'.repeat(1e6) }), /may be 1048576 bytes/)
  assert.deepEqual(await db.vsim('v', 'ELE', 'a', { filter: `${'('.repeat(1e5)}1${')'.repeat(1e5)}` }), ['a'])
  assert.deepEqual(await db.vsim('v', 'ELE', 'a', { filter: '.a' }), [])
})

test('a stored set of Redis 8.8 keeps its projection', async (t) => {
  const db = await openFor(t)
  await db.restore('v', 0, Buffer.from(REDIS_DUMP, 'hex'))
  assert.deepEqual(await db.vemb('v', 'a'), ['5', '-1'])
  assert.deepEqual(await db.vsim('v', 'VALUES', 4, [2, 2, 2, 2]), ['d', 'a'])
})

test('large sets pass to and from Redis, and walks find the nearest in either graph', async (t) => {
  const [db, { client: redis }] = [await openFor(t), await serverFor(t, startRedis)]
  const kinds = { q8: [], floats: ['NOQUANT', 'M', 8], bits: ['BIN'] }
  for (const [key, options] of Object.entries(kinds)) await fill(redis, `redis:${key}`, 1500, ...options)
  await redis.call('SAVE')
  await db.import(readFileSync(join((await redis.call('CONFIG', 'GET', 'dir')).flat()[1], 'dump.rdb')))
  for (const [kind, options] of Object.entries(kinds)) {
    await fill(db, `minium:${kind}`, 1500, ...options)
    await redis.restore(`minium:${kind}`, 0, await db.dumpBuffer(`minium:${kind}`))
    for (const key of [`redis:${kind}`, `minium:${kind}`]) {
      assert.deepEqual(await db.vemb(key, 'e1'), await redis.vemb(key, 'e1'))
      assert.ok((await recall(db, redis, key)) >= 0.95, key)
      assert.ok((await recall(db, redis, key, 'FILTER', '.n % 5 == 0')) >= 0.95, key)
    }
    assert.ok((await recall(redis, redis, `minium:${kind}`)) >= 0.95, kind)
    await fill(redis, `minium:${kind}`, 100, ...options)
    assert.equal(await redis.vcard(`minium:${kind}`), await db.vcard(`minium:${kind}`))
  }
})

test('a replica that joins halfway has the same graph, and node-redis runs unmodified', async (t) => {
  const [{ client: primary, url }, replica] = [await serverFor(t, startMinium), await openFor(t)]
  await fill(primary, 'big', 600)
  await replica.replicaof(url)
  await eventually(() => replica.exists('big'))
  await fill(primary, 'big', 700)
  await primary.set('done', 1)
  await eventually(() => replica.exists('done'))
  assert.deepEqual(await replica.dumpBuffer('big'), await primary.dumpBuffer('big'))

  assert.deepEqual(
    await primary.vsim('big', 'ELE', 'e1', { count: 1, withscores: true, withattribs: true }),
    await replica.vsim('big', 'ELE', 'e1', { count: 1, withscores: true, withattribs: true }),
  )

  for (const RESP of [2, 3]) {
    const [client, key] = [await createClient({ url, RESP }).connect(), `v${RESP}`]
    try {
      assert.equal(await client.vAdd(key, [1, 0], 'a', { SETATTR: { n: 1 }, CAS: true }), true)
      assert.equal(await client.vAdd(key, [0, 2], 'b'), true)
      assert.equal(await client.vSetAttr(key, 'b', { n: 2 }), true)
      assert.deepEqual(await client.vGetAttr(key, 'b'), { n: 2 })
      assert.deepEqual(await client.vSim(key, [1, 1], { FILTER: '.n > 1' }), ['b'])
      assert.deepEqual({ ...(await client.vSimWithScores(key, 'a')) }, { a: 1, b: 0.5 })
      assert.deepEqual(await client.vEmb(key, 'b'), [0, 2])
      assert.equal((await client.vEmbRaw(key, 'b')).l2Norm, 2)
      assert.deepEqual((await client.vLinks(key, 'a')).at(-1), ['b'])
      assert.deepEqual({ ...(await client.vLinksWithScores(key, 'a')).at(-1) }, { b: 0.5 })
      assert.equal((await client.vInfo(key))['quant-type'], 'int8')
      assert.deepEqual(await client.vRange(key, '-', '+'), ['a', 'b'])
      assert.equal(await client.vRem(key, 'a'), true)
      assert.deepEqual([await client.vCard(key), await client.vDim(key)], [1, 2])
      assert.equal(await client.vRandMember(key), 'b')
    } finally {
      client.destroy()
    }
  }
})
