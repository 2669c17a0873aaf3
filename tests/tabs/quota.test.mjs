// A store at its origin's quota, which only Chromium lets a test set.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { launchChromium, servePackage } from '../../scripts/lib/browsers.mjs'
import { call, open, until, useBrowser } from './support.mjs'

/** Runs in the page. */
function defineHelpers() {
  window.noise = (length) => {
    const bytes = new Uint8Array(length)
    for (let at = 0; at < length; at += 65_536) crypto.getRandomValues(bytes.subarray(at, at + 65_536))
    return bytes
  }
  /** Resolves to how many writes succeeded, and to the error of the next. */
  window.fill = async (write) => {
    for (let count = 0; ; count++) {
      const error = await write(count).then(() => {}, String)
      if (error) return { count, error }
    }
  }
}

describe('a full quota', { timeout: 300_000 }, () => {
  const site = useBrowser(launchChromium)

  /** An origin of its own, because Chromium remembers for a while how much room one had. */
  async function originWith(t, quotaSize) {
    const server = await servePackage()
    t.after(server.close)
    const origin = new URL(server.url).origin
    let session
    const setQuota = async (quotaSize) => {
      // Only the session that set a quota can change it.
      if (session?.browser !== site.browser)
        session = { browser: site.browser, devtools: await site.browser.newCDPSession(site.blank) }
      const { devtools } = session
      await devtools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize })
    }
    await setQuota(quotaSize)
    const tab = async () => {
      const page = await site.page()
      await page.goto(server.url)
      await page.evaluate(defineHelpers)
      await open(page, { name: site.name })
      return page
    }
    return { url: server.url, setQuota, tab }
  }

  test('deleting four of ten values gives their room back, after a reload too', async (t) => {
    const origin = await originWith(t, 12_000_000)
    const first = await origin.tab()
    const { count, error } = await first.evaluate(() => fill((n) => db.set(`k${n}`, noise(1_000_000))))
    assert.equal(count, 10)
    assert.match(error, /^StorageError: Storage is full/)
    const digests = (tab) => tab.evaluate(() => Promise.all([4, 9].map((n) => db.call('DIGEST', `k${n}`))))
    const before = await digests(first)
    await first.close()

    const [leader, other] = [await origin.tab(), await origin.tab()]
    assert.equal(await call(other, 'DEL', 'k0', 'k1', 'k2', 'k3'), 4)
    assert.equal(await call(other, 'SAVE'), 'OK')
    await until(other, async () => (await db.estimate()).usage < 8_000_000)
    assert.equal((await other.evaluate(() => fill((n) => db.set(`new${n}`, noise(1_000_000))))).count, 4)
    await leader.close()
    assert.deepEqual(await digests(other), before)
    assert.equal(await call(other, 'DBSIZE'), 10)
  })

  test('with no reserve and room for nothing but a DEL, deleted values are dropped where they lie', async (t) => {
    const origin = await originWith(t, 50_000_000)
    const first = await origin.tab()
    const digests = (tab, keys) =>
      tab.evaluate((keys) => Promise.all(keys.map((key) => db.call('DIGEST', key))), keys)
    await first.evaluate(async () => {
      await db.config('SET', 'auto-aof-rewrite-percentage', 0)
      for (let n = 0; n < 10; n++) {
        await db.set(`k${n}`, noise(1_000_000))
        if (n === 4) await db.save()
      }
    })
    const before = await digests(first, ['k4', 'k9'])
    // A store of format 1 has no reserve.
    await first.evaluate(async (name) => {
      await db.close()
      const request = indexedDB.open(`minium:${name}`)
      await new Promise((resolve) => request.addEventListener('success', resolve))
      const transaction = request.result.transaction(['chunks', 'lengths'], 'readwrite')
      transaction.objectStore('chunks').delete(IDBKeyRange.bound(['reserve'], ['reserve', []]))
      transaction.objectStore('lengths').delete('reserve')
      await new Promise((resolve) => transaction.addEventListener('complete', resolve))
      request.result.close()
    }, site.name)
    // So that it forgets the room that there was.
    await site.browser.close()
    await site.launch()
    const visitor = await site.page()
    await visitor.goto(origin.url)
    const usage = await visitor.evaluate(async (name) => {
      // Opening the database removes the files of the records that are gone.
      await new Promise((resolve) => indexedDB.open(`minium:${name}`).addEventListener('success', resolve))
      return (await navigator.storage.estimate()).usage
    }, site.name)
    await origin.setQuota(usage + 30_000)

    const tab = await origin.tab()
    await until(tab, async () => (await db.info('persistence')).includes('aof_last_write_status:err'))
    assert.equal((await call(tab, 'SET', 'more', 1)).error, 'StorageError')
    assert.equal(await call(tab, 'DEL', 'k0', 'k2', 'k5', 'k7'), 4)
    assert.equal(await tab.evaluate(() => db.set('new', noise(1_000_000))), 'OK')
    // These are cut out of parts that share their streams.
    assert.equal(await call(tab, 'DEL', 'k1', 'k3', 'k6', 'k8'), 4)
    assert.ok((await tab.evaluate(() => fill((n) => db.set(`new${n}`, noise(1_000_000))))).count >= 5)
    await tab.close()
    assert.deepEqual(await digests(await origin.tab(), ['k4', 'k9']), before)
  })

  for (const length of [2000, 60_000]) {
    test(`values of ${length} bytes, which Chromium keeps in LevelDB, give their room back too`, async (t) => {
      const tab = await (await originWith(t, 3_000_000)).tab()
      const fillWith = (prefix) =>
        tab.evaluate(([prefix, length]) => fill((n) => db.set(prefix + n, noise(length))), [prefix, length])
      const { count } = await fillWith('old')
      assert.ok(count * length > 1_500_000, `${count}`)
      const half = Array.from({ length: count >> 1 }, (_, n) => `old${n}`)
      assert.equal(await call(tab, 'DEL', ...half), half.length)
      const added = (await fillWith('new')).count
      assert.ok(added > count / 4, `${added} after ${count}`)
      assert.equal(await call(tab, 'FLUSHALL'), 'OK')
      const refilled = (await fillWith('last')).count
      assert.ok(refilled > count / 2, `${refilled} after ${count}`)
    })
  }

  test('far over the quota, a store opens, reads and flushes', async (t) => {
    const origin = await originWith(t, 2_000_000)
    const tab = await origin.tab()
    const { count } = await tab.evaluate(async () => {
      await db.set('brief', 1, 'PX', 200)
      return fill(() => db.rpush('list', noise(60_000)))
    })
    assert.equal(await call(tab, 'LLEN', 'list'), count)

    await origin.setQuota(1)
    await tab.close()
    const reloaded = await origin.tab()
    while ((await call(reloaded, 'GET', 'brief')) !== null);
    assert.equal((await call(reloaded, 'RPUSH', 'list', 'x'.repeat(1_000_000))).error, 'StorageError')
    assert.equal(await call(reloaded, 'LLEN', 'list'), count)

    assert.equal(await call(reloaded, 'FLUSHALL'), 'OK')
    await reloaded.close()
    const emptied = await origin.tab()
    assert.equal(await call(emptied, 'DBSIZE'), 0)
    await origin.setQuota(undefined)
    assert.equal(await call(emptied, 'RPUSH', 'list', 'more'), 1)
  })
})
