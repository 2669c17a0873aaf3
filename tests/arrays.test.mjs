// What the differential test does not show of arrays.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { clientFor, redisFor } from './network/support.mjs'
import { openFor } from './support/stores.mjs'

const LAST = '18446744073709551614'
const VALUES = [
  '',
  'a',
  '-7',
  '1.5',
  '3.0',
  '-0.0',
  '1e+20',
  '0.0625',
  '9223372036854775807',
  'x'.repeat(300),
]

async function fill(db) {
  await db.call('ARSET', 'a', 4090, ...VALUES)
  await db.call('ARSET', 'a', LAST, 'far')
  await db.call('ARRING', 'ring', 5000, ...Array.from({ length: 7000 }, (_, n) => n / 4))
}

const contentsOf = (db) =>
  Promise.all(['a', 'ring'].flatMap((key) => [db.call('ARSCAN', key, 0, LAST), db.call('ARNEXT', key)]))

test('arrays pass to and from Redis in a dump.rdb', async (t) => {
  const [first, second] = [scratchDir(), scratchDir()]
  const source = await clientFor(t, (await redisFor(t, { dir: first })).tcp)
  await fill(source)
  await source.save()
  const db = await openFor(t)
  await db.import(readFileSync(join(first, 'dump.rdb')))
  assert.deepEqual(await contentsOf(db), await contentsOf(source))
  writeFileSync(join(second, 'dump.rdb'), await db.export())
  const target = await clientFor(t, (await redisFor(t, { dir: second })).tcp)
  assert.deepEqual(await contentsOf(target), await contentsOf(source))
})

test('an export has a large array as it was at the start', async (t) => {
  const [db, copy] = [await openFor(t), await openFor(t)]
  for (let n = 0; n < 60; n++) await db.arinsert('a', ...Array(1000).fill(`the value of run ${n}`))
  const file = new Response(db.exportStream()).bytes()
  await Promise.all([db.ardelrange('a', 100, 59_000), db.arset('a', 59_999, 'changed')])
  await copy.import(await file)
  assert.deepEqual([await copy.arcount('a'), await copy.arget('a', 59_999)], [60_000, 'the value of run 59'])
  assert.ok((await copy.memory('USAGE', 'a')) > 60_000 * 19)
  assert.ok((await db.memory('USAGE', 'a')) < 100_000)
})

test('an array is restored as it was stored, and a malformed one is refused', async (t) => {
  const db = await openFor(t)
  const restore = (body) =>
    db.restore('a', 0, Buffer.from(`1c${body}0e00${'00'.repeat(8)}`, 'hex'), 'REPLACE')
  await restore('020101' + '00030170' + '0102000000000000f83f')
  assert.deepEqual([await db.argetrange('a', 0, 1), await db.arnext('a')], [['p', '1.5'], 2])
  const far = '81ffffffffffffffff'
  for (const body of [
    '0000',
    '0102',
    '0100000470',
    '02000003017000030170',
    `0100${far}030170`,
    `${far}0000030170`,
  ])
    await assert.rejects(restore(body), /Bad data format/, body)
})

test('an expression that is malformed or too large is refused', async (t) => {
  const db = await openFor(t)
  await db.arset('a', 0, 'a'.repeat(100_000))
  for (const expression of ['(', 'a'.repeat(3000), '(a{1000}){1000}'])
    await assert.rejects(db.argrep('a', '-', '+', 'RE', expression), /regular expression/)
  assert.deepEqual(await db.argrep('a', '-', '+', 'RE', '(a*)*b'), [])
})

test('a negative index is refused however it is written, and never wraps round', async (t) => {
  const db = await openFor(t)
  await db.call('ARSET', 'a', 0, 'x')
  for (const index of ['-2', '-02', ' -2', '-18446744073709551614']) {
    await assert.rejects(db.call('ARSET', 'a', index, 'y'), /invalid array index/)
    await assert.rejects(db.call('ARSEEK', 'a', index), /invalid array index/)
  }
  assert.deepEqual([await db.call('ARLEN', 'a'), await db.call('ARNEXT', 'a')], [1, 0])
})
