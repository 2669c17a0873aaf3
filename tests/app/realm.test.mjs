// One module that opens a store, as a server render, a unit test and a hot reload run it, with the packed tarball.
import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, relative } from 'node:path'
import { test } from 'node:test'
import { createServer } from 'vite'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { installedWith } from '../support/project.mjs'

const { folder, load } = await installedWith('react', 'react-dom')
const { deleteStore, open, StoreClosedError, StoreDeletedError, StoreLockedError } = await load('minium')

test('a second open shares the engine, which ends with its last client', async () => {
  const dir = scratchDir()
  const required = createRequire(join(folder, 'load.mjs'))('minium')
  const [first, second] = await Promise.all([open({ dir }), required.open({ dir: relative('.', dir) })])
  const [duplicate, causes] = [first.duplicate(), []]
  for (const db of [first, duplicate, second]) db.onClose((cause) => causes.push(cause))
  await first.select(1)
  const write = first.set('k', 'v')
  await first.close()
  assert.deepEqual([await write, causes], ['OK', [undefined, undefined]])
  await assert.rejects(duplicate.ping(), StoreClosedError)
  assert.deepEqual([await second.get('k'), await second.select(1), await second.get('k')], [null, 'OK', 'v'])
  await assert.rejects(open({ dir, durability: 'relaxed' }), StoreLockedError)

  // It waits for the store that is closing.
  const [, third] = await Promise.all([second.close(), open({ dir, durability: 'relaxed' })])
  await third.select(1)
  assert.equal(await third.get('k'), 'v')
  await third.close()
  await deleteStore({ dir })
})

test('a name falls back to memory, which lasts until it is closed or deleted', async () => {
  await assert.rejects(open({ name: 'app' }), /add fallback: 'memory'/)
  const options = { name: 'app', fallback: 'memory' }
  const [db, same, other] = await Promise.all([open(options), open(options), open({ ...options, name: 'b' })])
  await db.set('k', 'v')
  assert.deepEqual([await same.get('k'), await other.get('k')], ['v', null])
  // The page could not do so either.
  assert.throws(() => db.sync.get('k'), TypeError)
  const cause = new Promise((resolve) => same.onClose(resolve))
  await deleteStore(options)
  assert.ok((await cause) instanceof StoreDeletedError)
  const fresh = await open(options)
  assert.equal(await fresh.get('k'), null)
  await Promise.all([fresh.close(), other.close()])
})

test('a directory does not fall back when it cannot be opened', async () => {
  const dir = join(scratchDir(), 'file')
  writeFileSync(dir, '')
  await assert.rejects(open({ dir, fallback: 'memory' }), { name: 'StorageError' })
})

for (const [how, noExternal] of [
  ['from node_modules', []],
  ['as a part of the app', ['minium']],
]) {
  test(`Vite renders on the server, and reloads, with the package ${how}`, async (t) => {
    const name = `ssr-${noExternal.length}`
    const file = join(folder, `${name}.js`)
    const source = `import { open } from 'minium'
      import { useLive } from 'minium/react'
      import { createElement } from 'react'
      import { renderToString } from 'react-dom/server'
      export const stores = [open({ name: '${name}', fallback: 'memory' }), open({ dir: ${JSON.stringify(scratchDir())} })]
      const Count = () => String(useLive(stores[0], (db) => db.get('loads')).isLoading)
      export const html = renderToString(createElement(Count))\n`
    writeFileSync(file, source)
    const server = { middlewareMode: true, ws: false, watch: null }
    const vite = await createServer({ root: folder, server, ssr: { noExternal }, logLevel: 'error' })
    t.after(() => vite.close())
    for (let loads = 1; loads <= 5; loads++) {
      writeFileSync(file, `${readFileSync(file, 'utf8')}// An edit.\n`)
      vite.moduleGraph.invalidateAll()
      const { html, stores } = await vite.ssrLoadModule(file)
      assert.equal(html, 'true')
      for (const db of await Promise.all(stores)) {
        t.after(() => db.close())
        assert.equal(await db.incr('loads'), loads)
      }
    }
  })
}
