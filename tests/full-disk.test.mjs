// A directory on a file system that is full, or that behaves as some other systems' do.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs'
import promises from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'
import { test } from 'node:test'
import { open, StorageError } from 'minium'
import { scratchDir } from '../scripts/lib/servers.mjs'
import { eventually, mountDisk } from './support/stores.mjs'

const MB = 1_000_000
const free = (dir) => statfsSync(dir).bavail * statfsSync(dir).bsize
const holds = (dir, text) => readdirSync(dir).some((name) => readFileSync(join(dir, name)).includes(text))

async function fill(write) {
  for (let count = 0; ; count++) {
    try {
      await write(count)
    } catch (error) {
      assert.ok(error instanceof StorageError, String(error))
      return count
    }
  }
}

test('a full store opens, reads and deletes, and four of ten values give their room back', async (t) => {
  const dir = mountDisk(t, 12 * MB)
  if (!dir) return
  const values = Array.from({ length: 11 }, () => randomBytes(MB))
  let db = await open({ dir })
  assert.equal(await fill((n) => db.set(`k${n}`, values[n])), 10)
  assert.equal(await db.dbsize(), 10)
  await db.close()

  db = await open({ dir })
  assert.equal(await db.del('k0', 'k2', 'k4', 'k6'), 4)
  await eventually(() => free(dir) > 4 * MB)
  assert.equal(await db.save(), 'OK')
  assert.equal(await fill((n) => db.set(`new${n}`, values[n])), 4)
  await db.close()

  db = await open({ dir })
  for (const n of [1, 3, 5, 7, 8, 9]) assert.ok(values[n].equals(await db.getBuffer(`k${n}`)))
  assert.equal(await db.flushall(), 'OK')
  await db.close()
  assert.ok(free(dir) > 11.9 * MB)
})

test('when something else fills the disk, only commands that add data are refused', async (t) => {
  const dir = mountDisk(t, 4 * MB)
  if (!dir) return
  const db = await open({ dir })
  await db.sadd('set', 'b', 'a')
  await Promise.all(Array.from({ length: 1000 }, (_, n) => db.set(`k${n}`, randomBytes(500))))
  await db.ping()
  const ballast = join(dir, 'ballast')
  assert.throws(() => writeFileSync(ballast, Buffer.alloc(4 * MB)), { code: 'ENOSPC' })
  const calls = [db.set('k1', randomBytes(MB)), db.strlen('k1'), db.del('k2'), db.multi().incr('n').exec()]
  const outcomes = await Promise.all(calls.map((it) => it.catch(({ name }) => name)))
  assert.deepEqual(outcomes, ['StorageError', 500, 1, 'StorageError'])
  await fill((n) => db.set(`more${n}`, randomBytes(500)))
  assert.deepEqual(await db.sort('set', 'ALPHA'), ['a', 'b'])
  assert.equal(await db.expire('k3', 1000), 1)
  rmSync(ballast)
  assert.equal(await db.incr('n'), 1)
  await db.close()
})

test('an import that finds no room changes nothing, and one that replaces more than it brings has room', async (t) => {
  const dir = mountDisk(t, 4 * MB)
  if (!dir) return
  const dumpOf = async (count) => {
    const source = await open()
    for (let n = 0; n < count; n++) await source.set(`new${n}`, randomBytes(100_000))
    return source.export()
  }
  const db = await open({ dir })
  const count = await fill((n) => db.set(`old${n}`, randomBytes(100_000)))
  await assert.rejects(db.import(await dumpOf(50), { replace: true }), StorageError)
  assert.deepEqual([await db.dbsize(), await db.exists('new0')], [count, 0])
  await db.import(await dumpOf(2), { replace: true })
  await db.close()
  const reopened = await open({ dir })
  assert.deepEqual((await reopened.keys('*')).sort(), ['new0', 'new1'])
  await reopened.close()
})

test('with room to spare, deleting two fifths of the data shrinks the files', async () => {
  const db = await open({ dir: scratchDir() })
  for (let n = 0; n < 10; n++) await db.set(`k${n}`, randomBytes(MB))
  await db.del('k0', 'k1', 'k2', 'k3')
  await eventually(async () => (await db.estimate()).usage < 7.5 * MB)
  await db.close()
})

for (const [name, empty] of Object.entries({
  FLUSHALL: (db) => db.flushall(),
  FLUSHDB: (db) => db.flushdb('ASYNC'),
  'an import with replace': (db) => db.import('SET other 1', { replace: true }),
})) {
  test(`after ${name} and closing, the old values are in no file`, async () => {
    const dir = scratchDir()
    const db = await open({ dir })
    await db.set('saved', 'a secret')
    await db.save()
    await db.set('logged', 'a secret')
    await empty(db)
    await db.close()
    assert.ok(!holds(dir, 'secret'))
  })
}

/** Replaces a function of node:fs/promises for one test. */
function replace(t, name, implementation) {
  const { mock } = t.mock.method(promises, name, implementation)
  syncBuiltinESMExports()
  t.after(() => {
    mock.restore()
    syncBuiltinESMExports()
  })
}

const failure = (code) => Object.assign(new Error(code), { code })

async function assertSurvivesSave(db, dir) {
  await db.set('k', 'v')
  assert.equal(await db.save(), 'OK')
  await db.close()
  const reopened = await open({ dir })
  assert.equal(await reopened.get('k'), 'v')
  await reopened.close()
}

test('on Windows, a file that a scanner holds for a moment is waited for', async (t) => {
  const dir = scratchDir()
  const db = await open({ dir })
  const platform = Object.getOwnPropertyDescriptor(process, 'platform')
  const codes = { rename: ['EPERM', 'EACCES', 'EBUSY'], rm: ['EBUSY', 'EPERM'] }
  for (const [name, left] of Object.entries(codes)) {
    const original = promises[name]
    replace(t, name, (...args) => (left.length > 0 ? Promise.reject(failure(left.pop())) : original(...args)))
  }
  Object.defineProperty(process, 'platform', { value: 'win32' })
  try {
    assert.equal(await db.save(), 'OK')
  } finally {
    Object.defineProperty(process, 'platform', platform)
  }
  assert.deepEqual(codes, { rename: [], rm: [] })
  await assertSurvivesSave(db, dir)
})

test('a file system that cannot flush a directory will do, but one that fails to will not', async (t) => {
  const original = promises.open
  let code = 'EINVAL'
  replace(t, 'open', async (...args) => {
    const file = await original(...args)
    if ((await file.stat()).isDirectory()) file.sync = () => Promise.reject(failure(code))
    return file
  })
  for (code of ['EINVAL', 'EBADF', 'ENOTSUP']) {
    const dir = join(scratchDir(), 'new')
    await assertSurvivesSave(await open({ dir }), dir)
  }
  code = 'EIO'
  await assert.rejects(open({ dir: scratchDir() }), StorageError)
})
