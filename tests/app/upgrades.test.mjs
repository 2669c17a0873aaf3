// `version` and `upgrade` from the packed tarball, in memory and on disk. tabs.test.mjs has them in browsers.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { test } from 'node:test'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { installedWith } from '../support/project.mjs'
import { mountDisk } from '../support/stores.mjs'

const { folder, load } = await installedWith()
const { open, salvage, StorageError, StoreVersionError } = await load('minium')

async function using(options, use) {
  const db = await open(options)
  try {
    return await use(db)
  } finally {
    await db.close()
  }
}

const contents = (options) =>
  using(options, async (db) => {
    const keys = (await db.keys('*')).sort()
    return Object.fromEntries(await Promise.all(keys.map(async (key) => [key, await db.get(key)])))
  })

async function storeOfVersion1(dir = scratchDir()) {
  await using({ dir, version: 1 }, (db) => db.set('name', 'Ada'))
  return dir
}

test('each step runs once, from version 0 in a new store', async () => {
  const dir = scratchDir()
  const upgrade = (db, from) => db.append('steps', `${from};`)
  for (const version of [1, 1, 3, 3]) await using({ dir, version, upgrade }, () => {})
  await using({ dir, version: 3, upgrade }, (db) => db.save())
  assert.deepEqual(await contents({ dir, version: 3, upgrade }), { steps: '0;1;' })
  assert.deepEqual(await contents({ version: 2, upgrade }), { steps: '0;' })
})

test('FLUSHALL keeps the version', async () => {
  const dir = await storeOfVersion1()
  await using({ dir, version: 1 }, (db) => db.flushall())
  await using({ dir, version: 1, upgrade: () => assert.fail('it ran again') }, () => {})
})

test('data of a newer version is an error, and stays', async () => {
  const dir = await storeOfVersion1()
  await using({ dir, version: 2 }, () => {})
  for (const version of [1, undefined])
    await assert.rejects(open({ dir, version }), { name: 'StoreVersionError', message: /has version 2/ })
  assert.equal((await salvage({ dir })).damage, undefined)
  assert.deepEqual(await contents({ dir, version: 2 }), { name: 'Ada' })
})

const WORK = {
  'a few writes': (db) => Promise.all([db.rename('name', 'user'), db.set('more', 1)]),
  'a flush': (db) => db.multi().flushall().set('user', 'Ada').exec(),
  async '20 MB'(db) {
    await db.rename('name', 'user')
    for (let n = 0; n < 20; n++) await db.set(`large:${n}`, Buffer.alloc(1e6, n))
  },
  async 'an import'(db) {
    await db.import('SET user Ada\n', { replace: true })
  },
}

for (const [name, work] of Object.entries(WORK)) {
  test(`an upgrade with ${name} is stored whole or not at all`, async () => {
    const dir = await storeOfVersion1()
    const mistake = new Error('a mistake')
    const throwing = async (db) => {
      await work(db)
      throw mistake
    }
    await assert.rejects(open({ dir, version: 2, upgrade: throwing }), (error) => error === mistake)
    assert.deepEqual(await contents({ dir, version: 1 }), { name: 'Ada' })

    const crash = (program) => {
      const source = `const { open } = require('minium'), die = () => process.kill(process.pid, 'SIGKILL')
        const dir = ${JSON.stringify(dir)}, [work] = Object.values({ ${String(work).replace(/^\(/, 'work: (')} })
        ${program}`
      const { signal, stderr } = spawnSync(process.execPath, ['-e', source], { cwd: folder })
      assert.equal(signal, 'SIGKILL', String(stderr))
    }
    crash('open({ dir, version: 2, upgrade: (db) => work(db).then(die) })')
    assert.deepEqual(await contents({ dir, version: 1 }), { name: 'Ada' })

    crash('open({ dir, version: 2, upgrade: work }).then(die)')
    const after = await contents({ dir, version: 2, upgrade: () => assert.fail('it ran again') })
    assert.deepEqual([after.name, after.user], [undefined, 'Ada'])
  })
}

test('an upgrade that storage has no room for changes nothing', async (t) => {
  const dir = mountDisk(t, 4e6)
  if (!dir) return
  await storeOfVersion1(dir)
  for (const count of [4, 8]) {
    const upgrade = (db) => Promise.all(Array.from({ length: count }, (_, n) => db.set(n, randomBytes(1e6))))
    await assert.rejects(open({ dir, version: 2, upgrade }), StorageError)
    assert.deepEqual(await contents({ dir, version: 1 }), { name: 'Ada' })
  }
})

test('an upgrade can use transactions and scripts, but cannot wait for storage', async () => {
  const dir = await storeOfVersion1()
  const upgrade = async (db) => {
    await db.transaction(async (read, write) => write.set('copy', await read.get('name')))
    await db.eval("redis.call('del', KEYS[1])", 1, 'name')
    await assert.rejects(db.save(), /until the upgrade has ended/)
    await db.select(5)
  }
  assert.deepEqual(await contents({ dir, version: 2, upgrade }), { copy: 'Ada' })
})

test('a client of the older version in this program ends, and is told', async () => {
  const dir = await storeOfVersion1()
  let changes = 0
  const old = await open({ dir, version: 1, onVersionChange: () => changes++ })
  const write = old.set('late', 'but in time')
  const upgrade = (db) => db.rename('late', 'kept')
  await using({ dir, version: 2, upgrade }, async (db) => {
    assert.deepEqual([await write, await db.get('kept'), changes], ['OK', 'but in time', 1])
    await assert.rejects(old.set('k', 1), StoreVersionError)
    await assert.rejects(open({ dir, version: 1 }), StoreVersionError)
  })
})

test('the options are checked', async () => {
  for (const version of [-1, 1.5, '2', 2 ** 32]) await assert.rejects(open({ version }), /"version"/)
  await assert.rejects(open({ upgrade() {} }), /"upgrade" needs "version"/)
})
