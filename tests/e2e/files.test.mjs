// Stores in a folder, used by processes that come and go.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { open, StoreLockedError } from 'minium'
import { scratchDir, startProgram } from '../../scripts/lib/servers.mjs'
import { Random } from '../support/random.mjs'

const KILLS = 8
/** Ends a program that has hung, so that the test fails instead of waiting for ever. */
const HANG_LIMIT_MS = 120_000
const COMPACT_OFTEN = { 'auto-aof-rewrite-min-size': '32kb', 'auto-aof-rewrite-percentage': 10 }

const program = (name) => fileURLToPath(new URL(`programs/${name}.mjs`, import.meta.url))

function start(name, settings) {
  const options = { stdio: ['ignore', 'pipe', 'inherit'], timeout: HANG_LIMIT_MS }
  return spawn(process.execPath, [program(name), JSON.stringify(settings)], options)
}

async function read(dir, query) {
  const db = await open({ dir })
  return query(db).finally(() => db.close())
}

/** Resolves to the highest number acknowledged. The kill comes from outside, or right after a reply. */
async function writeUntilKilled(options, random, duringCompaction) {
  const count = random.int(1, 600)
  const fromOutside = random.chance(0.5)
  const writer = start('writer', { options, lifetime: fromOutside ? 1e9 : count, duringCompaction })
  const closed = once(writer, 'close')
  const acknowledged = []
  for await (const line of createInterface(writer.stdout)) {
    if (acknowledged.push(Number(line)) === count && fromOutside) writer.kill('SIGKILL')
  }
  assert.deepEqual(await closed, [null, 'SIGKILL'])
  return Math.max(...acknowledged)
}

for (const durability of ['strict', 'relaxed']) {
  for (const compacting of [false, true]) {
    test(`no ${durability} write is lost to SIGKILL${compacting ? ' during compaction' : ''}`, async () => {
      const random = new Random(`${durability} ${compacting}`)
      const dir = scratchDir()
      const options = { dir, durability, config: compacting ? COMPACT_OFTEN : {} }
      let highest = -1
      for (let kill = 1; kill <= KILLS; kill++) {
        highest = Math.max(highest, await writeUntilKilled(options, random, compacting))
        // Every other time, it is the next writer that recovers the store.
        if (kill % 2 === 1) continue
        const sequence = await read(dir, (db) => db.lrange('sequence', 0, -1))
        assert.ok(sequence.length > highest, `${highest} was acknowledged, and ${sequence.length} are stored`)
        assert.deepEqual(sequence.map(Number), [...sequence.keys()])
      }
      assert.equal(hasSnapshot(dir), compacting)
    })
  }
}

function hasSnapshot(dir) {
  return readdirSync(dir).some((file) => file.startsWith('snapshot'))
}

test('a second opener is refused, and the lock of a killed process does not block', async (t) => {
  const dir = scratchDir()
  const holder = await startProgram(process.execPath, [program('holder'), dir], /holding/)
  t.after(() => holder.kill())
  await assert.rejects(open({ dir }), StoreLockedError)
  await holder.kill()
  assert.equal(await read(dir, (db) => db.get('owner')), 'holder')
})

test('an idle store in memory lets Node exit', async () => {
  assert.deepEqual(await once(start('idler', {}), 'close'), [0, null])
})

for (const durability of ['strict', 'relaxed', 'deferred']) {
  test(`an idle ${durability} store lets Node exit, with its write stored`, async () => {
    const dir = scratchDir()
    assert.deepEqual(await once(start('idler', { dir, durability }), 'close'), [0, null])
    assert.equal(await read(dir, (db) => db.get('session')), 'alive')
  })
}

const SAVE_REPLIES = {
  SAVE: 'OK',
  BGSAVE: 'Background saving started',
  BGREWRITEAOF: 'Background append only file rewriting started',
}

for (const [command, reply] of Object.entries(SAVE_REPLIES)) {
  test(`${command} writes a snapshot, and later writes are kept too`, async () => {
    const dir = scratchDir()
    await read(dir, async (db) => {
      await db.rpush('list', 'before')
      assert.equal(await db.call(command), reply)
      await db.rpush('list', 'after')
      while (/_in_progress:1/.test(await db.info('persistence'))) await sleep(5)
    })
    assert.ok(hasSnapshot(dir))
    assert.deepEqual(await read(dir, (db) => db.lrange('list', 0, -1)), ['before', 'after'])
  })
}

test('a save point writes a snapshot once its changes and its seconds have both gone by', async () => {
  const dir = scratchDir()
  let ahead = 0
  const db = await open({ dir, config: { save: '3600 3' }, now: () => Date.now() + ahead })
  const saves = async () => Number(/rdb_saves:(\d+)/.exec(await db.info('persistence'))[1])
  ahead = 3_601_000
  await db.mset({ a: 1, b: 2 })
  // The tick that times this out also looks at the save points.
  assert.equal(await db.blpop('nothing', 0.001), null)
  assert.match(await db.info('persistence'), /rdb_bgsave_in_progress:0/)
  assert.equal(await saves(), 0)
  await db.set('c', 3)
  while ((await saves()) === 0) await sleep(5)
  await db.mset({ a: 1, b: 2, c: 4 })
  await db.close()
  assert.deepEqual(readdirSync(dir).sort(), ['log-2', 'manifest', 'reserve', 'snapshot-2'])
})
