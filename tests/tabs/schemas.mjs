// Databases as earlier builds left them. tests/fixtures/README.md says what they hold.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { call, open } from './support.mjs'

/** Runs in the page: makes the database, and keeps it open until it is upgraded, as every version does. */
async function install({ name, schema, stores }) {
  const request = indexedDB.open(`minium:${name}`, schema)
  request.onupgradeneeded = () => {
    for (const [storeName, records] of Object.entries(stores)) {
      const store = request.result.createObjectStore(storeName)
      const decode = (base64) => Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))
      for (const [key, value] of records) store.add(typeof value === 'string' ? decode(value) : value, key)
    }
  }
  await new Promise((resolve) => request.addEventListener('success', resolve))
  request.result.onversionchange = () => request.result.close()
}

/** Runs in the page. */
function openAsSchema1(name) {
  const request = indexedDB.open(`minium:${name}`, 1)
  return new Promise((resolve) => {
    request.onsuccess = request.onerror = () => resolve(request.error?.name)
  })
}

export function testSchemas(site) {
  for (const schema of [1, 2]) {
    test(`a database of schema ${schema} opens whole, and then keeps out what would miss its tail`, async () => {
      const stores = JSON.parse(
        readFileSync(new URL(`../fixtures/indexeddb-${schema}.json`, import.meta.url)),
      )
      const tab = await site.page()
      await tab.evaluate(install, { name: site.name, schema, stores })
      for (const count of [13, 14]) {
        await open(tab, { name: site.name })
        assert.deepEqual(await call(tab, 'MGET', 'saved', 'logged'), ['in the snapshot', 'in the log'])
        assert.equal(await call(tab, 'INCR', 'count'), count)
        await tab.evaluate(() => db.close())
      }
      assert.equal(await tab.evaluate(openAsSchema1, site.name), 'VersionError')
    })
  }
}
