// Sketches in stored forms, in the log, and at their limits.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { open } from 'minium'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { eventually, openFor } from '../support/stores.mjs'

const readJson = (path) => JSON.parse(readFileSync(new URL(path, import.meta.url), 'utf8'))
const names = (count, prefix = 'item') => Array.from({ length: count }, (_, at) => `${prefix}${at}`)
const run = (db, line) => db.call(...line.split(' '))
/** A dump without its version and checksum. */
const bodyOf = async (db, key) => Buffer.from(await db.dumpBuffer(key)).subarray(0, -10)
const recorded = (name) =>
  readJson('../cases/modules/sketches.json').find((it) => it.name.includes(name)).steps

async function chunksOf(db, family, key) {
  const chunks = []
  for (let at = 0; ; ) {
    const [next, chunk] = await db.callBuffer(`${family}.SCANDUMP`, key, at)
    if (next === 0) return chunks
    chunks.push([next, Buffer.from(chunk)])
    at = next
  }
}

test("a Bloom filter has the very bytes of Redis's, in chunks and in a dump", async (t) => {
  const db = await openFor(t)
  const steps = recorded('BF.SCANDUMP checks its key')
  for (const { send } of steps.slice(1, 3)) await db.call(...send)
  const [[, header]] = await chunksOf(db, 'BF', 'b')
  assert.equal(`*2\r\n:1\r\n$73\r\n${header.toString('latin1')}\r\n`, steps[4].reply)

  await db.restore('theirs', 0, Buffer.from(recorded('with compressed bits')[0].send[3], 'latin1'))
  await db.bf.madd('ours', 'a', 'quince')
  assert.deepEqual(await bodyOf(db, 'ours'), await bodyOf(db, 'theirs'))

  for (const name of ['of one layer', 'of several layers', 'full non-scaling Bloom']) {
    const payload = Buffer.from(recorded(name)[0].send[3], 'latin1')
    await db.restore(name, 0, payload)
    assert.deepEqual(await bodyOf(db, name), payload.subarray(0, -10))
  }
  const theirs = recorded("loads Redis's Bloom chunks").slice(0, 3)
  const chunks = theirs.map(({ send }) => [Number(send[2]), Buffer.from(send[3], 'latin1')])
  for (const chunk of chunks) await db.bf.loadchunk('loaded', ...chunk)
  assert.deepEqual(await chunksOf(db, 'BF', 'loaded'), chunks)
})

test("a Bloom filter sets the bits of Redis's formula, for items of every length", async (t) => {
  const M = 0xc6a4a7935bd1e995n
  const scale = (it) => BigInt.asUintN(64, it * M)
  const fold = (it) => it ^ (it >> 47n)
  function murmur(bytes, seed) {
    let state = seed ^ scale(BigInt(bytes.length))
    for (let at = 0; at < bytes.length; at += 8) {
      const word = Buffer.concat([bytes.subarray(at, at + 8)], 8).readBigUInt64LE()
      state = scale(state ^ (at + 8 <= bytes.length ? scale(fold(scale(word))) : word))
    }
    return fold(scale(fold(state)))
  }
  const db = await openFor(t)
  const items = names(900).map((it, at) => Buffer.from(it.repeat(9).slice(0, at % 41)))
  await db.bf.reserve('b', 0.01, 1_000_000)
  await db.bf.madd('b', items)
  const chunks = (await chunksOf(db, 'BF', 'b')).slice(1)
  const expected = Buffer.alloc(chunks.at(-1)[0] - 1)
  for (const item of items) {
    const a = murmur(item, M)
    const b = murmur(item, a)
    for (let i = 0n; i < 8n; i++) {
      const bit = Number(BigInt.asUintN(64, a + i * b) % BigInt(expected.length * 8))
      expected[bit >> 3] |= 1 << (bit % 8)
    }
  }
  assert.equal(chunks.length, 2)
  assert(Buffer.concat(chunks.map(([, it]) => it)).equals(expected))
})

for (const [name, { writes, dump, read, reply }] of Object.entries(readJson('stored.json'))) {
  test(`a stored ${name} still loads, and its log still gives it`, async (t) => {
    const db = await openFor(t)
    for (const line of writes) await run(db, line)
    const payload = Buffer.from(dump, 'base64')
    assert.deepEqual(await bodyOf(db, 'k'), payload.subarray(0, -10))
    await db.restore('k', 0, payload, 'REPLACE')
    assert.deepEqual(await run(db, read), reply)
  })
}

test("Redis's other sketches are refused by name", async (t) => {
  const db = await openFor(t)
  const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_'
  for (const name of ['MBbloomCF', 'CMSk-TYPE', 'TopK-TYPE', 'TDIS-TYPE']) {
    const id = Buffer.alloc(8)
    id.writeBigUInt64BE(
      [...name].reduce((bits, it) => (bits << 6n) | BigInt(ALPHABET.indexOf(it)), 0n) << 10n,
    )
    const file = [Buffer.from('REDIS0012\x07\x01k\x81', 'latin1'), id, Buffer.of(0, 0xff), Buffer.alloc(8)]
    await assert.rejects(db.import(Buffer.concat(file)), new RegExp(`'${name}'.* not supported`))
  }
})

async function fill(db) {
  const items = names(3000).map((it, at) => (at % 3 ? it : `hot${at % 7}`))
  await db.bf.madd('bloom', items)
  await db.cf.insert('cuckoo', 'ITEMS', names(3000))
  await db.cms.initbydim('counts', 5000, 3)
  await db.cms.incrby('counts', new Map(items.map((it) => [it, 2])))
  await db.topk.reserve('top', 500)
  await db.topk.add('top', items)
  await db.tdigest.create('digest')
  for (let at = 0; at < 10; at++) {
    await db.tdigest.add('digest', Array.from(items.slice(0, 300).keys(), Math.sin))
    // A read must leave no trace.
    await db.tdigest.quantile('digest', 0.5)
  }
}
const KEYS = ['bloom', 'cuckoo', 'counts', 'top', 'digest']
const bodies = (db) => Promise.all(KEYS.map((key) => bodyOf(db, key)))

test('the log and a snapshot give the same bytes, although the settings have changed', async (t) => {
  const options = { dir: scratchDir() }
  const db = await open(options)
  await run(db, 'CONFIG SET bf-error-rate 0.2 bf-initial-size 7 cf-bucket-size 3 cf-initial-size 9')
  await run(db, 'CONFIG SET bf-expansion-factor 3 cf-expansion-factor 0 cf-max-iterations 5')
  await fill(db)
  assert.equal((await db.bf.info('bloom'))['Expansion rate'], 3)
  assert.equal((await db.cf.info('cuckoo'))['Number of items inserted'], 12)
  const [expected, file] = [await bodies(db), await db.export()]
  await db.close()
  const [reopened, other] = [await openFor(t, options), await openFor(t)]
  await other.import(file)
  for (const store of [reopened, other]) assert.deepEqual(await bodies(store), expected)
})

test('a filter that may not grow takes what fits, and the log has only that', async (t) => {
  const options = { dir: scratchDir() }
  const db = await open(options)
  await run(db, 'CONFIG SET proto-max-bulk-len 1mb')
  await db.bf.reserve('b', 1e-9, 100, { expansion: 32768 })
  await db.cf.reserve('c', 64, { expansion: 32768 })
  const replies = await db.bf.madd('b', names(1000))
  assert.equal(replies.length, 101)
  assert.match(replies[100].message, /larger than proto-max-bulk-len/)
  await assert.rejects(db.bf.add('b', 'more'), /larger than proto-max-bulk-len/)
  assert((await db.cf.insert('c', 'ITEMS', names(100))).includes(-1))
  const expected = [await bodyOf(db, 'b'), await bodyOf(db, 'c')]
  await db.close()
  const reopened = await openFor(t, options)
  assert.deepEqual([await bodyOf(reopened, 'b'), await bodyOf(reopened, 'c')], expected)
})

test('an absurd size is refused, and takes no memory', async (t) => {
  const db = await openFor(t)
  await db.bf.add('b', 'a')
  await db.cf.add('c', 'a')
  const [[[, bloom]], [[, cuckoo]]] = [await chunksOf(db, 'BF', 'b'), await chunksOf(db, 'CF', 'c')]
  bloom.writeBigUInt64LE(2n ** 50n, 20)
  bloom.writeBigUInt64LE(2n ** 53n, 28)
  cuckoo.writeBigUInt64LE(2n ** 63n, 16)
  const tooLarge = /larger than proto-max-bulk-len/
  await assert.rejects(db.bf.loadchunk('k', 1, bloom), tooLarge)
  await assert.rejects(db.cf.loadchunk('k', 1, cuckoo), tooLarge)
  await assert.rejects(db.bf.reserve('k', 1e-300, 2 ** 30), tooLarge)
  await assert.rejects(db.cf.reserve('k', 2 ** 30), tooLarge)
  await assert.rejects(db.cms.initbydim('k', 2 ** 40, 9), tooLarge)
  await assert.rejects(db.cms.initbydim('k', 1, 2 ** 20), /invalid init arguments/)
  await assert.rejects(db.topk.reserve('k', 1, 2 ** 32 - 1, 9, 0.9), tooLarge)
  await assert.rejects(db.tdigest.create('k', { compression: 1e9 }), /at most 100000/)
  await run(db, 'CONFIG SET proto-max-bulk-len 1000gb')
  await assert.rejects(db.bf.reserve('k', 1e-300, 2 ** 30), /^ReplyError: OOM/)
  assert.equal(await db.exists('k'), 0)
  assert(/used_memory_peak:(\d+)/.exec(await db.info('memory'))[1] < 10e6)
})

test('a Bloom filter stops growing when its error rate cannot be halved', async (t) => {
  const db = await openFor(t)
  await db.bf.reserve('b', 1e-320, 1, { expansion: 1 })
  assert.match((await db.bf.madd('b', names(99))).at(-1).message, /cannot grow any further/)
  await db.restore('copy', 0, await db.dumpBuffer('b'))
})

test('MEMORY USAGE is close to what each sketch takes', async (t) => {
  const db = await openFor(t)
  await fill(db)
  const used = async () => Number(/used_memory:(\d+)/.exec(await db.info('memory'))[1])
  await db.del('nothing')
  for (const key of KEYS) {
    const [told, before] = [await db.memory('USAGE', key, 'SAMPLES', 0), await used()]
    await db.del(key)
    const freed = before - (await used())
    assert(Math.abs(told - freed) < freed / 10, `${key}: ${told} told, ${freed} freed`)
  }
})

test('a live query follows a sketch', async (t) => {
  const [db, seen] = [await openFor(t), []]
  await db.topk.reserve('top', 1)
  const stop = db.live(
    (db) => Promise.all([db.bf.exists('b', 'a'), db.topk.list('top')]),
    (result) => seen.push(result.flat().join()),
  )
  t.after(stop)
  await eventually(() => seen.includes('0'))
  await db.bf.add('b', 'a')
  await eventually(() => seen.includes('1'))
  await db.topk.add('top', 'x')
  await eventually(() => seen.includes('1,x'))
})

test('a large batch has the same items as single calls, whatever they are made of', async (t) => {
  const db = await openFor(t)
  const odd = [
    [''],
    ['x'.repeat(255)],
    ['x'.repeat(256)],
    ['é'],
    ['\ud83d', '\ude00'],
    [7],
    [Uint8Array.of(0xff)],
  ]
  for (const items of [...odd.map((it) => [...names(200), ...it]), names(30_000)]) {
    await db.del('batch', 'single')
    assert.deepEqual(
      await db.bf.madd('batch', items),
      items.map((item) => db.sync.bf.add('single', item)),
    )
    assert.deepEqual(await bodyOf(db, 'batch'), await bodyOf(db, 'single'))
  }
  await assert.rejects(async () => db.bf.madd('batch', Array(200)), TypeError)
})
