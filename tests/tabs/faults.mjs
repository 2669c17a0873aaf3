// Storage, the engine or another tab's version gets in the way.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, open, until } from './support.mjs'

const openingError = (page, options) =>
  page.evaluate(
    (options) =>
      minium.open(options).then(
        () => 'opened',
        ({ name }) => name,
      ),
    options,
  )

/** Runs in the page: changes the store's chunks behind its back. */
async function tamper({ name, harm, store = 'chunks' }) {
  const done = (request) =>
    new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)))
  const database = await done(indexedDB.open(`minium:${name}`, harm === 'upgrade' ? 3 : undefined))
  const chunks = database.transaction(store, 'readwrite').objectStore(store)
  const [keys, values] = [await done(chunks.getAllKeys()), await done(chunks.getAll())]
  const index = values.findIndex(
    (value) => value.length && new TextDecoder().decode(value).includes('second'),
  )
  if (harm === 'lose') await done(chunks.delete(keys[index]))
  database.close()
}

export function testFaults(site) {
  test('an aborted commit rejects its writes, and memory goes back to what is stored', async () => {
    const [leader, other] = await site.tabs(2)
    await call(other, 'SET', 'k', 'stored')
    await leader.evaluate(() => {
      const { commit } = IDBTransaction.prototype
      IDBTransaction.prototype.commit = function () {
        if (this.mode === 'readonly') return commit.call(this)
        IDBTransaction.prototype.commit = commit
        this.abort()
      }
    })
    const outcomes = await other.evaluate(() => {
      const calls = [db.set('k', 'lost'), db.get('k'), db.multi().incr('n').exec()]
      return Promise.all(calls.map((it) => it.catch(({ name }) => name)))
    })
    assert.deepEqual(outcomes, ['StorageError', 'stored', 'StorageError'])
    assert.deepEqual(await call(leader, 'MGET', 'k', 'n'), ['stored', null])
    assert.equal(await call(other, 'INCR', 'n'), 1)
  })

  test('a lost connection to IndexedDB is reopened', async () => {
    const tab = await site.tab()
    const replies = await tab.evaluate(async () => {
      const { transaction } = IDBDatabase.prototype
      IDBDatabase.prototype.transaction = function (...args) {
        IDBDatabase.prototype.transaction = transaction
        this.close()
        return this.transaction(...args)
      }
      return [await db.incr('n'), await db.incr('n')]
    })
    assert.deepEqual(replies, [1, 2])
  })

  test('a trap fails the pending calls, and the store reopens', async () => {
    const leader = await site.page()
    await leader.evaluate(async (name) => {
      const now = () => {
        // Only the engine reads the clock in this idle tab.
        if (!window.traps) return Date.now()
        window.traps = false
        throw new WebAssembly.RuntimeError('unreachable')
      }
      window.db = await minium.open({ name, now })
    }, site.name)
    const other = await site.tab()
    await call(other, 'SET', 'k', 'stored')
    await other.evaluate(() => {
      window.blocked = db.blpop('jobs', 0).catch(({ name }) => name)
      return db.ping()
    })
    await leader.evaluate(() => (window.traps = true))
    await other.evaluate(() => db.ttl('k').catch(() => {}))
    assert.equal(await other.evaluate(() => blocked), 'StoreCrashedError')
    await until(other, () => db.isLeader)
    assert.equal(await call(leader, 'GET', 'k'), 'stored')
  })

  test('a deleted store is an error in every tab, and then opens anew', async () => {
    const pages = await site.tabs(2)
    await call(pages[1], 'SET', 'k', 'v')
    await site.blank.evaluate((name) => minium.deleteStore({ name }), site.name)
    for (const page of pages) assert.equal((await call(page, 'GET', 'k')).error, 'StoreDeletedError')
    const names = await site.blank.evaluate(async () => (await indexedDB.databases()).map(({ name }) => name))
    assert.ok(!names.includes(`minium:${site.name}`))
    assert.equal(await call(await site.tab(), 'DBSIZE'), 0)
  })

  // Small commits go to the log's tail.
  for (const [store, value] of [
    ['chunks', 'v'.repeat(62_000)],
    ['lengths', 'v'],
  ]) {
    test(`what precedes a record that is missing from ${store} can be salvaged`, async () => {
      const tab = await site.tab()
      for (const key of ['first', 'second', 'third']) await call(tab, 'SET', key, value)
      await tab.evaluate(() => db.close())
      await tab.evaluate(tamper, { name: site.name, harm: 'lose', store })
      assert.equal(await openingError(tab, { name: site.name }), 'StoreCorruptError')
      const { damage, keys } = await tab.evaluate(async (name) => {
        const { data, damage } = await minium.salvage({ name })
        await minium.deleteStore({ name })
        const db = await minium.open({ name })
        await db.import(data)
        return { damage, keys: await db.keys('*') }
      }, site.name)
      assert.match(damage, /^log-1: .* is missing/)
      assert.deepEqual(keys, ['first'])
    })
  }

  test('a page that lacks IndexedDB or Web Locks gets a named error', async () => {
    for (const api of ['indexedDB', 'locks']) {
      const page = await site.page()
      await page.evaluate(
        (api) => void Object.defineProperty(api === 'locks' ? navigator : window, api, { value: undefined }),
        api,
      )
      assert.equal(await openingError(page, { name: site.name }), 'StoreUnsupportedError')
    }
  })

  test('another version that leads, or has upgraded the storage, is refused', async () => {
    const other = await site.page()
    await other.evaluate(
      (name) =>
        new Promise((held) => {
          const channel = new BroadcastChannel(`minium:${name}`)
          channel.onmessage = () => channel.postMessage(Uint8Array.of(200, 0))
          navigator.locks.request(`minium:${name}`, () => new Promise(() => held()))
        }),
      site.name,
    )
    const page = await site.page()
    assert.equal(await openingError(page, { name: site.name }), 'StoreVersionError')
    await other.close()

    await open(page, { name: site.name })
    await site.blank.evaluate(tamper, { name: site.name, harm: 'upgrade' })
    assert.equal((await call(page, 'GET', 'k')).error, 'StoreVersionError')
  })
}
