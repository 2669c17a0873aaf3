// The storage adapters and the cache from the packed tarball, each with its library.
import assert from 'node:assert/strict'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { createAsyncStoragePersister } from '@tanstack/query-async-storage-persister'
import { QueryClient } from '@tanstack/query-core'
import * as persistence from '@tanstack/query-persist-client-core'
import Keyv5 from 'keyv'
import Keyv6 from 'keyv6'
import { createStorage } from 'unstorage'
import { createJSONStorage, persist } from 'zustand/middleware'
import { createStore } from 'zustand/vanilla'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { compile, samplesOf } from '../docs/samples.mjs'
import { installedWith } from '../support/project.mjs'
import { eventually } from '../support/stores.mjs'

const { folder, load } = await installedWith(
  'zustand',
  'keyv',
  'unstorage',
  '@tanstack/query-async-storage-persister',
)
const { open, shard } = await load('minium')
const { createAsyncStorage } = await load('minium/storage')
const { createKeyvStore } = await load('minium/keyv')
const { createUnstorageDriver } = await load('minium/unstorage')
const { createCache } = await load('minium/recipes')

async function openFor(t, options) {
  const db = await open(options)
  t.after(() => db.close())
  return db
}

describe('minium/storage', () => {
  test("brings zustand's state back after a restart, from the promise of a client", async () => {
    const dir = scratchDir()
    async function start() {
      const opening = open({ dir })
      const storage = createJSONStorage(() => createAsyncStorage(opening))
      const store = createStore(persist(() => ({ count: 0 }), { name: 'counter', storage }))
      await new Promise((resolve) => store.persist.onFinishHydration(resolve))
      return { store, db: await opening }
    }
    const first = await start()
    await Promise.all([1, 2, 3].map((count) => first.store.setState({ count })))
    await first.db.close()
    const second = await start()
    assert.equal(second.store.getState().count, 3)
    second.store.persist.clearStorage()
    await eventually(async () => (await second.db.dbsize()) === 0)
    await second.db.close()
  })

  test("keeps TanStack Query's cache, whole or by query", async (t) => {
    const storage = createAsyncStorage(await openFor(t))
    const newClient = () => new QueryClient({ defaultOptions: { queries: { gcTime: Infinity } } })
    const [saved, whole, single] = [newClient(), newClient(), newClient()]
    const byQuery = persistence.experimental_createQueryPersister({ storage })
    saved.setQueryData(['user', 1], { name: 'Åda' })
    await byQuery.persistQueryByKey(['user', 1], saved)
    const persister = createAsyncStoragePersister({ storage, throttleTime: 0 })
    await persistence.persistQueryClientSave({ queryClient: saved, persister })

    await persistence.persistQueryClientRestore({ queryClient: whole, persister })
    await byQuery.restoreQueries(single)
    for (const client of [whole, single]) assert.deepEqual(client.getQueryData(['user', 1]), { name: 'Åda' })
    await persister.removeClient()
    assert.equal((await storage.entries()).length, 1)
  })

  test('lists and clears only its own keys, over many pages and shards', async (t) => {
    const db = await shard({ a: await openFor(t), b: await openFor(t) })
    t.after(() => db.close())
    const storage = createAsyncStorage(db, { prefix: '[a]*:' })
    await db.set('ax:1', 'not its own')
    const entries = Array.from({ length: 2500 }, (_, n) => [`k${n}`, `${n}`])
    await Promise.all(entries.map(([key, value]) => storage.setItem(key, value)))
    assert.deepEqual(new Map(await storage.entries()), new Map(entries))
    await storage.clear()
    assert.deepEqual(await db.keys('*'), ['ax:1'])
  })

  test('passes on a full store and a failed open, and keeps the old value', async (t) => {
    const db = await openFor(t)
    const storage = createAsyncStorage(db)
    const large = 'é'.repeat(3_000_000)
    await storage.setItem('k', large)
    await db.call('CONFIG', 'SET', 'maxmemory', '1mb')
    await assert.rejects(storage.setItem('k', 'new'), /OOM/)
    assert.equal(await storage.getItem('k'), large)
    await assert.rejects(createAsyncStorage(open({ nonsense: 1 })).getItem('k'), /no option "nonsense"/)
  })
})

for (const [version, Keyv] of [
  [5, Keyv5],
  [6, Keyv6],
]) {
  test(`Keyv ${version} stores, expires, iterates and clears its namespace`, async (t) => {
    let now = Date.now()
    const db = await openFor(t, { now: () => now })
    const [users, other] = ['users', 'users:old'].map(
      (namespace) => new Keyv({ store: createKeyvStore(db), namespace }),
    )
    await users.set('1', { name: 'Ada' })
    await users.setMany([
      { key: '2', value: Buffer.from([0, 255]) },
      { key: 'brief', value: 1, ttl: 600_000.5 },
    ])
    await other.set('1', 'kept')
    assert.deepEqual(await users.get(['1', '2', 'none']), [{ name: 'Ada' }, Buffer.from([0, 255]), undefined])
    assert.equal(await users.has('brief'), true)
    now += 700_000
    assert.equal(await users.has('brief'), false)
    const keys = []
    for await (const [key] of users.iterator()) keys.push(key)
    assert.deepEqual(keys.sort(), ['1', '2'])
    assert.deepEqual([await users.delete('2'), await users.delete('2')], [true, false])
    await users.clear()
    await users.disconnect()
    assert.deepEqual([await users.get('1'), await other.get('1'), await db.dbsize()], [undefined, 'kept', 1])
  })
}

describe('minium/unstorage', () => {
  test('stores values and bytes under a mount, with a time to live', async (t) => {
    const db = await openFor(t, { now: () => 1000 })
    await db.set('other', 'kept')
    const storage = createStorage().mount('db', createUnstorageDriver(db))
    await storage.setItem('db:users:1', { name: 'Ada' }, { ttl: 60 })
    await storage.setItemRaw('db:files:a', new Uint8Array([0, 255]))
    assert.deepEqual(await storage.getItem('db:users:1'), { name: 'Ada' })
    assert.deepEqual([...(await storage.getItemRaw('db:files:a'))], [0, 255])
    assert.equal((await storage.getMeta('db:users:1')).ttl, 60)
    assert.deepEqual(await storage.getKeys('db:users'), ['db:users:1'])
    await storage.removeItem('db:users:1')
    assert.deepEqual(
      [await storage.hasItem('db:users:1'), await storage.hasItem('db:files:a')],
      [false, true],
    )
    await storage.clear('db')
    assert.deepEqual(await db.keys('*'), ['other'])
  })

  test("a watcher hears another client's changes, until it is disposed", async (t) => {
    const db = await openFor(t)
    const [mine, theirs] = [db, db.duplicate()].map((it) =>
      createStorage({ driver: createUnstorageDriver(it) }),
    )
    const heard = []
    await mine.watch((change, key) => heard.push(`${change} ${key}`))
    await theirs.setItem('a b', 1)
    await theirs.removeItem('absent')
    await theirs.clear()
    await eventually(() => heard.length >= 2)
    assert.deepEqual(heard, ['update a b', 'remove a b'])
    await mine.dispose()
    assert.deepEqual(await db.pubsub('NUMSUB', 'unstorage:'), ['unstorage:', 0])
  })
})

test('each loads by require, and refuses wrong arguments', async (t) => {
  const db = await openFor(t)
  for (const entry of ['storage', 'keyv', 'unstorage']) {
    const [create] = Object.values(createRequire(join(folder, 'x.js'))(`minium/${entry}`))
    assert.throws(() => create(undefined), /takes a client/)
    assert.throws(() => create(db, { prefix: '' }), /"prefix" must be/)
    assert.throws(() => create(db, { base: 'a' }), /no option "base"/)
  }
  await assert.rejects(createAsyncStorage(db).setItem(undefined, 'v'), /"key" must be a string/)
})

describe('a cache with staleIfError', () => {
  const offline = new Error('offline')

  async function cacheFor(t) {
    const world = { now: 1_000_000, source: 'first', told: [] }
    const db = await openFor(t, { now: () => world.now })
    const load = async () => (world.source === offline ? Promise.reject(offline) : world.source)
    const onStale = (...args) => world.told.push(args)
    const cache = createCache(db, 'c', { ttl: 100, staleIfError: 1000, load, onStale })
    assert.equal(await cache.get('k'), 'first')
    world.now += 101
    return { world, cache, strict: createCache(db, 'c', { ttl: 100, load }) }
  }

  test('serves the last value while loads fail, up to its limit', async (t) => {
    const { world, cache, strict } = await cacheFor(t)
    world.source = offline
    assert.deepEqual(await Promise.all([cache.get('k'), cache.get('k')]), ['first', 'first'])
    assert.deepEqual(world.told, [[offline, 'k']])
    await assert.rejects(strict.get('k'), offline)
    await assert.rejects(cache.get('never loaded'), offline)
    world.source = 'second'
    assert.equal(await cache.get('k'), 'second')
    world.source = offline
    world.now += 1099
    assert.equal(await cache.get('k'), 'second')
    world.now += 2
    await assert.rejects(cache.get('k'), offline)
  })

  for (const [what, forget] of Object.entries({
    'was deleted': ({ cache }) => cache.delete('k'),
    'a client without the option has replaced': ({ strict }) => strict.set('k', 'new'),
    'the source no longer has': ({ world, cache }) => {
      world.source = undefined
      return cache.get('k')
    },
  })) {
    test(`never serves a value that ${what}`, async (t) => {
      const setup = await cacheFor(t)
      await forget(setup)
      Object.assign(setup.world, { source: offline, now: setup.world.now + 101 })
      await assert.rejects(setup.cache.get('k'), offline)
    })
  }

  test('needs a time', async (t) => {
    const db = await openFor(t)
    assert.throws(
      () => createCache(db, 'c', { ttl: 1, load() {}, staleIfError: true }),
      /"staleIfError" must be/,
    )
  })
})

test('the samples of the pages on adapters and servers give what their comments say', async (t) => {
  let checked = 0
  for (const sample of ['docs/adapters.md', 'docs/server.md'].flatMap(samplesOf)) {
    const code = sample.code.replace("'./data'", JSON.stringify(scratchDir()))
    const source = compile({ ...sample, code }, { before: '', after: '' })
    for (const [actual, claimed] of JSON.parse(
      await new Function('db', `return ${source}`)(await openFor(t))(load),
    )) {
      assert.deepEqual(actual, claimed, sample.name)
      checked++
    }
  }
  assert.equal(checked, 4)
})
