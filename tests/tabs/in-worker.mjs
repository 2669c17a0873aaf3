// The option `worker`. `npm run test:threads` also runs the other tests of tabs with it.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call, open, until } from './support.mjs'

export function testInWorker(site) {
  test('with worker: true, the page has no leader of its own, and goes on during a long command', async () => {
    const page = await site.page()
    const outcome = await page.evaluate(async (name) => {
      let transactions = 0
      const { transaction } = IDBDatabase.prototype
      IDBDatabase.prototype.transaction = function (...args) {
        transactions++
        return transaction.apply(this, args)
      }
      window.db = await minium.open({ name, worker: true })
      // It needs a part, and takes one step of some tenths of a second.
      await db.mset('a', 'ab'.repeat(2500), 'b', 'ba'.repeat(2500))
      await db.lcs('a', 'none', 'LEN')
      let turns = 0
      const timer = setInterval(() => turns++)
      const length = await db.lcs('a', 'b', 'LEN')
      clearInterval(timer)
      return { length, hasTurned: turns > 3, transactions, leads: db.isLeader }
    }, site.name)
    assert.deepEqual(outcome, { length: 4999, hasTurned: true, transactions: 0, leads: true })
  })

  test('tabs with and without a worker share a store, and take over from each other', async () => {
    const first = await site.tab({ worker: true, durability: 'deferred' })
    const [second, third] = [
      await site.tab({ worker: false }),
      await site.tab({ worker: true, reads: 'local' }),
    ]
    for (const tab of [first, second, third]) await call(tab, 'INCR', 'n')
    await first.evaluate(() => db.close())
    assert.equal(await call(third, 'INCR', 'n'), 4)
    await second.close()
    await until(third, () => db.isLeader)
    assert.equal(await call(third, 'EVAL', "return redis.call('incr', 'n')", 0), 5)
    await third.close()
    assert.equal(await call(await site.tab(), 'GET', 'n'), '5')
  })

  test('a worker upgrades the data with the page’s function, and reports errors by their class', async () => {
    const page = await site.page()
    const outcome = await page.evaluate(async (name) => {
      const upgrade = (db, from) => db.set('from', from)
      const db = await minium.open({ name, worker: true, version: 2, upgrade })
      const from = await db.get('from')
      await db.close()
      const older = await minium.open({ name, worker: true, version: 1 }).catch((error) => error)
      await minium.deleteStore({ name })
      return [from, older instanceof minium.StoreVersionError]
    }, site.name)
    assert.deepEqual(outcome, ['0', true])
  })

  test('a commit that is aborted in a worker rejects its writes, and the store goes on', async () => {
    const page = await site.page()
    const outcomes = await page.evaluate(async (name) => {
      function abortCommitsOfLost() {
        let doomed
        for (const method of ['add', 'put']) {
          const store = IDBObjectStore.prototype[method]
          IDBObjectStore.prototype[method] = function (value, key) {
            if (value instanceof Uint8Array && new TextDecoder().decode(value).includes('lost'))
              doomed = this.transaction
            return store.call(this, value, key)
          }
        }
        const { commit } = IDBTransaction.prototype
        IDBTransaction.prototype.commit = function () {
          return this === doomed ? this.abort() : commit.call(this)
        }
      }
      const { createObjectURL } = URL
      URL.createObjectURL = (script) =>
        createObjectURL(new Blob([`(${abortCommitsOfLost})();`, script], script))
      const db = await minium.open({ name, worker: true })
      await db.set('k', 'stored')
      const failure = await db.set('k', 'lost').catch((error) => error instanceof minium.StorageError)
      return [failure, await db.get('k'), await db.incr('n')]
    }, site.name)
    assert.deepEqual(outcomes, [true, 'stored', 1])
  })

  test('a worker that the page’s policy forbids gives an error that says so', async () => {
    const page = await site.page()
    const message = await page.evaluate(async (name) => {
      const policy = { httpEquiv: 'Content-Security-Policy', content: "worker-src 'self'" }
      document.head.append(Object.assign(document.createElement('meta'), policy))
      return minium.open({ name, worker: true }).catch(String)
    }, site.name)
    assert.match(message, /^StoreUnsupportedError: .*worker-src blob:/)
    await open(page, { name: site.name, worker: false })
    assert.equal(await call(page, 'PING'), 'PONG')
  })
}
