// A store's directory: its files, its lock and its failures.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { test } from 'node:test'
import { Worker } from 'node:worker_threads'
import { deleteStore, open, StorageError, StoreCorruptError, StoreLockedError, salvage } from 'minium'
import { scratchDir } from '../scripts/lib/servers.mjs'

const filesIn = (dir) =>
  Object.fromEntries(readdirSync(dir).map((name) => [name, readFileSync(join(dir, name))]))

async function storeWithKey(dir) {
  const db = await open({ dir })
  await db.set('k', 'a value to look for')
  await db.close()
}

async function assertHasKey(dir) {
  const db = await open({ dir })
  assert.equal(await db.get('k'), 'a value to look for')
  await db.close()
}

test('the directory is created, and it and its files are private', async () => {
  const dir = join(scratchDir(), 'a', 'b')
  await storeWithKey(dir)
  for (const name of ['.', ...readdirSync(dir)]) assert.equal(statSync(join(dir, name)).mode & 0o077, 0, name)
  await assertHasKey(dir)
})

test('other files are left alone', async () => {
  const dir = scratchDir()
  const foreign = ['notes.txt', 'log-1.bak', 'lock-mine']
  for (const name of foreign) writeFileSync(join(dir, name), name)
  await storeWithKey(dir)
  await assertHasKey(dir)
  for (const name of foreign) assert.equal(readFileSync(join(dir, name), 'utf8'), name)
})

test('of many openers at once, one wins, even where the path is too long for a socket', async () => {
  for (const dir of [scratchDir(), join(scratchDir(), 'long'.repeat(40))]) {
    mkdirSync(dir, { recursive: true })
    // Under one name they would share an engine.
    const names = Array.from({ length: 5 }, (_, n) => join(dir, `link-${n}`))
    for (const name of names) symlinkSync(dir, name)
    const outcomes = await Promise.allSettled(names.map((name) => open({ dir: name })))
    const winners = outcomes.filter(({ value }) => value)
    assert.equal(winners.length, 1)
    assert.equal(outcomes.filter(({ reason }) => reason instanceof StoreLockedError).length, 4)
    await winners[0].value.close()
    assert.ok(!readdirSync(dir).some((name) => name.startsWith('lock-')))
  }
})

test('a worker thread holds the lock until it is terminated', async (t) => {
  const dir = scratchDir()
  const program = `
    const { parentPort, workerData: { entry, dir } } = require('node:worker_threads')
    parentPort.on('message', () => {})
    require(entry).open({ dir }).then(() => parentPort.postMessage('open'))`
  const entry = createRequire(import.meta.url).resolve('minium')
  const worker = new Worker(program, { eval: true, workerData: { entry, dir } })
  t.after(() => worker.terminate())
  await once(worker, 'message')
  await assert.rejects(open({ dir }), StoreLockedError)
  await worker.terminate()
  await storeWithKey(dir)
})

test('QUIT on the last connection frees the store', async () => {
  const dir = scratchDir()
  await storeWithKey(dir)
  assert.equal(await (await open({ dir })).quit(), 'OK')
  await assertHasKey(dir)
})

test('damage is an error that changes no file and keeps no lock', async () => {
  const dir = scratchDir()
  await storeWithKey(dir)
  const manifest = readFileSync(join(dir, 'manifest'))
  writeFileSync(join(dir, 'manifest'), manifest.with(-1, manifest.at(-1) ^ 1))
  const damaged = filesIn(dir)
  await assert.rejects(open({ dir }), StoreCorruptError)
  assert.deepEqual(filesIn(dir), damaged)
  writeFileSync(join(dir, 'manifest'), manifest)
  await assertHasKey(dir)
})

test('a file in place of the directory is a StorageError', async () => {
  const dir = join(scratchDir(), 'file')
  writeFileSync(dir, '')
  await assert.rejects(
    open({ dir }),
    (error) => error instanceof StorageError && error.cause.code === 'EEXIST',
  )
})

test('a failed write ends the store', async () => {
  const dir = scratchDir()
  const db = await open({ dir })
  await db.set('k', 'v')
  rmSync(dir, { recursive: true })
  await assert.rejects(db.save(), (error) => error instanceof StorageError && error.cause.code === 'ENOENT')
  await assert.rejects(db.get('k'), StorageError)
  await assert.rejects(db.close(), StorageError)
})

test('salvage gives what precedes the damage and changes nothing; deleteStore spares other files', async () => {
  const dir = scratchDir()
  const db = await open({ dir })
  await db.set('saved', 1)
  await db.save()
  for (const key of ['first', 'second', 'third']) await db.set(key, 1)
  assert.ok((await db.estimate()).usage > 0)
  await assert.rejects(deleteStore({ dir }), { name: 'StoreLockedError' })
  await db.close()
  const salvaged = async () => {
    const { data, damage } = await salvage({ dir })
    const copy = await open()
    await copy.import(data)
    return [(await copy.keys('*')).sort().join(), damage?.split(':')[0]]
  }
  assert.deepEqual(await salvaged(), ['first,saved,second,third', undefined])
  rmSync(join(dir, 'manifest'))
  assert.deepEqual(await salvaged(), ['first,saved,second,third', 'manifest'])
  const log = Buffer.from(readFileSync(join(dir, 'log-2'), 'latin1').replace('second', 'sekond'), 'latin1')
  writeFileSync(join(dir, 'log-2'), log)
  assert.deepEqual(await salvaged(), ['first,saved', 'manifest'])
  assert.deepEqual(readFileSync(join(dir, 'log-2')), log)

  writeFileSync(join(dir, 'notes.txt'), 'mine')
  await deleteStore({ dir })
  assert.deepEqual(readdirSync(dir), ['notes.txt'])
  await assert.rejects(salvage({ dir: join(dir, 'absent') }), { name: 'StoreDeletedError' })
})
