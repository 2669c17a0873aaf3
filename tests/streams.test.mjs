// What the differential test cannot see of streams: the JavaScript API, the clock, and damaged dumps.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ReplyError } from 'minium'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { openFor } from './support/stores.mjs'

test('reads have the shapes of ioredis in both protocols', async (t) => {
  const db = await openFor(t, {})
  await db.xadd('s', '1-1', 'a', 1)
  await db.xadd('s', { maxlen: ['~', 1] }, '2-1', 'a', 2)
  await db.xadd('s', '3-1', 'b', 3, { maxlen: 1 })
  await db.xadd('t', '1-1', 'c', 4)
  const expected = [
    ['s', [['3-1', ['b', '3']]]],
    ['t', [['1-1', ['c', '4']]]],
  ]
  for (const protocol of [2, 3]) {
    await db.call('HELLO', protocol)
    assert.deepEqual(await db.xread('STREAMS', 's', 't', 0, 0), expected)
    assert.deepEqual(await db.xread({ count: 1 }, 'STREAMS', ['s', 't'], [0, 0]), expected)
    assert.equal(await db.xread('STREAMS', 's', '$'), null)
  }
})

test('automatic IDs follow the clock, and grow even if it goes back', async (t) => {
  let now = 1e12
  const db = await openFor(t, { now: () => now })
  const add = () => db.xadd('s', '*', 'f', 'v')
  assert.deepEqual([await add(), await add()], ['1000000000000-0', '1000000000000-1'])
  now -= 5
  assert.equal(await add(), '1000000000000-2')
  now += 6
  assert.equal(await add(), '1000000000001-0')
})

test('consumers keep their times through the log', async (t) => {
  let now = 1e12
  const options = { dir: scratchDir(), now: () => now }
  const db = await openFor(t, options)
  for (const command of [
    ['XADD', 's', '1-1', 'f', 'v'],
    ['XGROUP', 'CREATE', 's', 'g', 0],
    ['XGROUP', 'CREATECONSUMER', 's', 'g', 'idle'],
    ['XREADGROUP', 'GROUP', 'g', 'first', 'STREAMS', 's', '>'],
    ['XREADGROUP', 'GROUP', 'g', 'first', 'STREAMS', 's', 0],
    ['XREADGROUP', 'GROUP', 'g', 'late', 'STREAMS', 's', '>'],
    ['XCLAIM', 's', 'g', 'second', 0, '1-1', 'IDLE', 500],
  ]) {
    await db.call(...command)
    now += 1000
  }
  const before = await db.xinfo('STREAM', 's', 'FULL')
  await db.close()
  assert.deepEqual(await (await openFor(t, options)).xinfo('STREAM', 's', 'FULL'), before)
})

test('a blocked read with CLAIM is served once an entry has been idle for long enough', async (t) => {
  const db = await openFor(t, {})
  await db.xadd('s', '1-1', 'f', 'v')
  await db.xgroup('CREATE', 's', 'g', 0)
  await db.xreadgroup('GROUP', 'g', 'a', 'STREAMS', 's', '>')
  const claim = (block, claim) => db.xreadgroup('GROUP', 'g', 'b', { block, claim }, 'STREAMS', 's', '>')
  assert.equal(await claim(10, 1e9), null)
  const [[, [[id, , , deliveries]]]] = await claim(0, 150)
  assert.deepEqual([id, deliveries], ['1-1', 1])

  const waiting = claim(0, 1e9)
  await db.xnack('s', 'g', 'FAIL', 'IDS', 1, '1-1')
  assert.equal((await waiting)[0][1][0][0], '1-1')
})

test('a message is a duplicate until it expires, before and after reopening', async (t) => {
  let now = 1e12
  const options = { dir: scratchDir(), now: () => now }
  let db = await openFor(t, options)
  const add = () => db.xadd('s', { idmp: ['producer', 'message'] }, '*', 'f', 'v')
  const first = await add()
  now += 99_999
  assert.equal(await add(), first)
  now += 1
  const second = await add()
  assert.notEqual(second, first)

  const before = await db.xinfo('STREAM', 's')
  await db.close()
  db = await openFor(t, options)
  assert.deepEqual(await db.xinfo('STREAM', 's'), before)
  assert.equal(await add(), second)
})

test('a dump has the oldest type that holds the stream, and no damage to it ends the store', async (t) => {
  const db = await openFor(t, { now: () => 1e12, config: { 'stream-node-max-entries': 2 } })
  for (const id of [1, 2, 3]) await db.xadd('s', id, `f${id % 2}`, 'v')
  const describe = (key) => db.xinfo('STREAM', key, 'FULL')
  let dump
  for (const [type, ...command] of [
    [15, 'XGROUP', 'CREATE', 's', 'g', 0, 'ENTRIESREAD', 0],
    [15, 'XREADGROUP', 'GROUP', 'g', 'a', 'STREAMS', 's', '>'],
    [19, 'XDEL', 's', 2],
    [21, 'XGROUP', 'CREATECONSUMER', 's', 'g', 'b'],
    [26, 'XADD', 's', 'IDMP', 'p', 'm', '*', 'f', 'v'],
    [27, 'XNACK', 's', 'g', 'FAIL', 'IDS', 1, 3],
  ]) {
    await db.call(...command)
    dump = await db.dumpBuffer('s')
    assert.equal(dump[0], type)
    await db.restore('copy', 0, dump, 'REPLACE')
    assert.deepEqual(await describe('copy'), await describe('s'))
  }

  // A checksum of zero is not checked.
  dump.fill(0, -8)
  const refused = (error) => assert.ok(error instanceof ReplyError, error)
  for (let at = 1; at < dump.length - 10; at++) {
    for (const flipped of [1, 2, 0x80, 0xff]) {
      await db.restore('copy', 0, dump.with(at, dump[at] ^ flipped), 'REPLACE').catch(refused)
      await describe('copy')
      await db.xrevrange('copy', '+', '-')
      await db.xadd('copy', { maxlen: 2, delref: true }, '*', 'f', 'v').catch(refused)
      await db.xreadgroup('GROUP', 'g', 'a', { claim: 0 }, 'STREAMS', 'copy', '>').catch(refused)
      await db.restore('again', 0, await db.dumpBuffer('copy'), 'REPLACE')
    }
  }
})
