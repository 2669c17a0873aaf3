import assert from 'node:assert/strict'
import { test } from 'node:test'
import { clientFor, redisFor } from './network/support.mjs'
import { openFor } from './support/stores.mjs'

const pairsOf = (list) => list.flatMap((item, at) => (at % 2 ? [] : [[item, list[at + 1]]]))
const reportOf = async (db) => Object.fromEntries(pairsOf((await db.call('HOTKEYS', 'GET'))[0]))
const run = (db, line) => db.call(...line.split(' ')).catch(({ message }) => message)

test('HOTKEYS answers as Redis does', async (t) => {
  const stores = [await openFor(t), await clientFor(t, (await redisFor(t)).tcp)]
  const starts = [
    '',
    ' METRICS',
    ' METRICS 3 CPU NET CPU',
    ' METRICS 2 CPU',
    ' METRICS 1 x',
    ' METRICS 2 CPU CPU',
  ]
  const options = ['COUNT 65', 'DURATION 0', 'SAMPLE 0', 'SLOTS 1 1', 'COUNT', 'x y']
  const lines = [
    ...['GET', 'STOP', 'RESET'].map((action) => `HOTKEYS ${action}`),
    ...[...starts, ...options.map((it) => ` METRICS 1 CPU ${it}`)].map((it) => `HOTKEYS START${it}`),
    ...['START METRICS 2 NET CPU COUNT 2', 'START METRICS 1 CPU', 'RESET'].map((it) => `HOTKEYS ${it}`),
    ...[`SET long ${'x'.repeat(200)}`, 'GET long', 'SET short 1', 'INCR short', 'GET absent'],
    ...['HOTKEYS STOP', 'HOTKEYS STOP', 'GET short'],
  ]
  for (const line of lines) assert.deepEqual(await run(stores[0], line), await run(stores[1], line), line)
  const [ours, theirs] = await Promise.all(stores.map(reportOf))
  assert.deepEqual(Object.keys(ours), Object.keys(theirs))
  for (const name of ['tracking-active', 'sample-ratio', 'selected-slots', 'total-net-bytes', 'by-net-bytes'])
    assert.deepEqual(ours[name], theirs[name], name)
  assert.equal(await run(stores[0], 'HOTKEYS RESET'), 'OK')
  assert.equal(await run(stores[0], 'HOTKEYS GET'), null)
  assert.match((await run(stores[0], 'HOTKEYS HELP')).join(), /START METRICS/)
})

test('HOTKEYS finds a hot key among very many, also within scripts, until its time is up', async (t) => {
  let now = 1_700_000_000_000
  const db = await openFor(t, { now: () => now })
  await run(db, 'HOTKEYS START METRICS 1 NET COUNT 1 DURATION 5')
  await db.eval("for n = 1, 20000 do redis.call('get', n % 100 == 0 and 'hot' or n) end", 0)
  now += 6000
  await db.set('late', 'x'.repeat(100_000))
  const report = await reportOf(db)
  assert.deepEqual(report['by-net-bytes'], ['hot', 200 * '*2..$3..get..$3..hot..$-1..'.length])
  assert.deepEqual([report['tracking-active'], report['collection-duration-ms']], [0, 5000])
})
