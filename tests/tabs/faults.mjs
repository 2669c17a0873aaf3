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

/** Runs in the page: the store's records as text, by key, after adding any with the given key. */
async function records({ name, added }) {
  const done = (request) =>
    new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)))
  const database = await done(indexedDB.open(`minium:${name}`))
  const transaction = database.transaction(['chunks', 'lengths'], 'readwrite')
  if (added) transaction.objectStore('lengths').add(0, added)
  const all = {}
  for (const store of ['chunks', 'lengths'].map((it) => transaction.objectStore(it))) {
    const [keys, values] = [await done(store.getAllKeys()), await done(store.getAll())]
    for (const [i, value] of values.entries())
      all[keys[i]] = value.length ? new TextDecoder().decode(value) : ''
  }
  database.close()
  return all
}

export function testFaults(site) {
  // A large commit has a guard among other requests, and a small one is the next record of the tail.
  for (const [kind, length] of [
    ['large', 100_000],
    ['small', 1],
  ]) {
    test(`a ${kind} commit that meets a successor's record is not stored, and fails no call`, async () => {
      const tab = await site.tab()
      const names = async (prefix, added) =>
        Object.keys(await tab.evaluate(records, { name: site.name, added })).filter((it) =>
          it.startsWith(prefix),
        )
      await call(tab, 'SET', 'k', 'stored')
      // The reserve is the last thing that the leader writes unasked.
      while ((await names('reserve')).length === 0);
      await names('', 'epoch-2')
      if (kind === 'small') await names('', `tail-1-${(await names('tail-1-')).length}`)
      assert.equal(await call(tab, 'APPEND', 'k', 'x'.repeat(length)), 6 + length)
      assert.deepEqual(await names('epoch-'), ['epoch-1', 'epoch-2', 'epoch-3'])
    })
  }

  test('a store outlasts a connection that stays lost for a while, as in a backgrounded Safari', async () => {
    const tab = await site.tab({ worker: false })
    const replies = await tab.evaluate(async () => {
      const { transaction } = IDBDatabase.prototype
      let failures = 9
      IDBDatabase.prototype.transaction = function (...args) {
        if (failures-- > 0)
          throw new DOMException('Connection to Indexed Database server lost', 'UnknownError')
        return transaction.apply(this, args)
      }
      return [await db.incr('n'), await db.incr('n'), failures < 0]
    })
    assert.deepEqual(replies, [1, 2, true])
  })

  test('after FLUSHALL and closing, no record has the old values, not even the receipt of a reply', async () => {
    const [leader, idle, gone] = await site.tabs(3)
    await call(leader, 'MSET', 'a', 'secret', 'b', 'secret', 'c', 'secret')
    await call(leader, 'SAVE')
    await call(leader, 'SET', 'd', 'secret')
    for (const [tab, key] of [
      [idle, 'a'],
      [gone, 'b'],
    ])
      assert.equal(await call(tab, 'GETDEL', key), 'secret')
    await gone.close()
    await leader.evaluate(async () => {
      await Promise.all([db.get('c'), db.flushall()])
      await db.close()
    })
    const all = await site.blank.evaluate(records, { name: site.name })
    assert.deepEqual(
      Object.keys(all).filter((key) => all[key].includes('secret')),
      [],
    )
  })

  test('an aborted commit rejects its writes, and memory goes back to what is stored', async () => {
    const [leader, other] = [await site.tab({ worker: false }), await site.tab()]
    await call(other, 'SET', 'k', 'stored')
    await leader.evaluate(() => {
      // A flush may come first, so this picks the transaction by what it stores.
      let doomed
      for (const method of ['add', 'put']) {
        const store = IDBObjectStore.prototype[method]
        IDBObjectStore.prototype[method] = function (value, key) {
          if (value instanceof Uint8Array && new TextDecoder().decode(value).includes('lost'))
            doomed ??= this.transaction
          return store.call(this, value, key)
        }
      }
      const { commit } = IDBTransaction.prototype
      IDBTransaction.prototype.commit = function () {
        return this === doomed ? this.abort() : commit.call(this)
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
    // The trap comes at this call, or at a tick just before it.
    const outcome = await call(other, 'TTL', 'k')
    if (outcome !== -1) assert.equal(outcome.error, 'StoreCrashedError')
    assert.equal(await other.evaluate(() => blocked), 'StoreCrashedError')
    await until(other, () => db.isLeader)
    assert.equal(await call(leader, 'GET', 'k'), 'stored')
  })

  test('a deleted store is an error in every tab, and then opens anew', async () => {
    const pages = await site.tabs(2)
    await call(pages[1], 'SET', 'k', 'v')
    await site.blank.evaluate((name) => minium.deleteStore({ name }), site.name)
    for (const page of pages) assert.equal((await call(page, 'GET', 'k')).error, 'StoreDeletedError')
    const databases = await site.blank.evaluate(() => indexedDB.databases())
    // WebKit goes on listing one whose creation was aborted, with version 0.
    assert.deepEqual(
      databases.filter(({ name, version }) => name === `minium:${site.name}` && version > 0),
      [],
    )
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
