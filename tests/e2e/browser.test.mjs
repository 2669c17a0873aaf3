// The tarball in a Vite app that has no configuration, in Chromium.
import assert from 'node:assert/strict'
import { cpSync } from 'node:fs'
import { after, before, describe, test } from 'node:test'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { launchBrowser, startVite, VITE, visit } from '../support/browser.mjs'
import { outputIn, projectWithTarball } from '../support/project.mjs'

const MEMBERS = 5000

const project = projectWithTarball()
cpSync(new URL('vite-app', import.meta.url), project, { recursive: true })
outputIn(project, process.execPath, VITE, 'build')

/** Runs in the page: the name of the error that opening the store gives, or else a key's value. */
const tryToRead = (key) =>
  window.openStore({ name: 'app' }).then(
    (db) => db.get(key),
    (error) => error.name,
  )

/**
 * Runs in the page: lists all that IndexedDB holds. Before that, `harm` is done to the record that
 * contains the text `marker`.
 */
async function storedRecords({ harm, marker } = {}) {
  const done = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result)
      request.onerror = () => reject(request.error)
    })
  const listing = []
  for (const { name } of await indexedDB.databases()) {
    const database = await done(indexedDB.open(name))
    for (const storeName of database.objectStoreNames) {
      const store = database.transaction(storeName, 'readwrite').objectStore(storeName)
      for (const key of await done(store.getAllKeys())) {
        // Each leader leaves its mark before it reads anything.
        if (/^epoch-/.test(key)) continue
        const value = await done(store.get(key))
        const bytes = ArrayBuffer.isView(value) ? value : new Uint8Array(value)
        const at = harm ? new TextDecoder('latin1').decode(bytes).indexOf(marker) : -1
        if (at >= 0 && harm === 'missing') {
          await done(store.delete(key))
          continue
        }
        if (at >= 0) {
          bytes[at] ^= 1
          await done(store.put(value, key))
        }
        listing.push(`${name} ${storeName} ${key} ${bytes}`)
      }
    }
    database.close()
  }
  return listing
}

for (const mode of ['dev', 'preview']) {
  describe(`vite ${mode}`, () => {
    let server
    before(async () => {
      server = await startVite(project, mode)
    })
    after(() => server.kill())

    test('a sorted set is all there after the browser closes at once', async (t) => {
      const profile = scratchDir()
      const first = await launchBrowser(t, profile)
      const writer = await visit(first, server.url)
      await writer.evaluate(async (count) => {
        const db = await window.openStore({ name: 'app' })
        await Promise.all(Array.from({ length: count }, (_, i) => db.zadd('board', i / 2, `player:${i}`)))
      }, MEMBERS)
      await first.close()

      const reader = await visit(await launchBrowser(t, profile), server.url)
      const board = await reader.evaluate(async () => {
        const db = await window.openStore({ name: 'app' })
        return db.zrange('board', 0, -1, 'WITHSCORES')
      })
      assert.deepEqual(
        board,
        Array.from({ length: MEMBERS }, (_, i) => [`player:${i}`, String(i / 2)]).flat(),
      )
    })

    test('minium/lite opens what minium stored', async (t) => {
      const page = await visit(await launchBrowser(t), server.url)
      const name = await page.evaluate(async () => {
        const db = await window.openStore({ name: 'app' })
        await db.eval("redis.call('set', 'name', 'Ada')", 0)
        await db.close()
        return (await window.openLiteStore({ name: 'app' })).get('name')
      })
      assert.equal(name, 'Ada')
    })

    if (mode === 'dev') return

    const writes = ['the first write', 'the second write', 'the third write']
    for (const harm of ['damaged', 'missing']) {
      for (const place of ['log', 'snapshot']) {
        test(`a ${harm} chunk of the ${place} is an error that leaves the bytes alone`, async (t) => {
          const page = await visit(await launchBrowser(t), server.url)
          await page.evaluate(
            async ({ writes, place }) => {
              const db = await window.openStore({ name: 'app' })
              for (const value of writes) await db.set(value, value)
              if (place === 'snapshot') await db.save()
              await db.close()
            },
            { writes, place },
          )
          const intact = await page.evaluate(storedRecords)
          const harmed = await page.evaluate(storedRecords, { harm, marker: writes[1] })
          assert.notDeepEqual(harmed, intact)

          assert.equal(await page.evaluate(tryToRead, writes[0]), 'StoreCorruptError')
          assert.deepEqual(await page.evaluate(storedRecords), harmed)
        })
      }
    }
  })
}
