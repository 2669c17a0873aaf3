// What browsers, and their older versions, lack or forbid.
import assert from 'node:assert/strict'
import { test } from 'node:test'

/** Runs in the page: takes away what came after the oldest versions in docs/packaging.md. */
function age() {
  const iterator = Object.getPrototypeOf(Object.getPrototypeOf([].values()))
  const newer = [
    [AbortSignal, 'any timeout'],
    [Array, 'fromAsync'],
    [Array.prototype, 'toReversed toSorted toSpliced with'],
    [ArrayBuffer.prototype, 'transfer resize'],
    [Blob.prototype, 'bytes'],
    [IDBFactory.prototype, 'databases'],
    [iterator, 'drop every filter find flatMap forEach map reduce some take toArray'],
    [Map, 'groupBy'],
    [Object, 'groupBy'],
    [Promise, 'try withResolvers'],
    [ReadableStream, 'from'],
    [ReadableStream.prototype, 'values'],
    [Response, 'json'],
    [Response.prototype, 'bytes'],
    [Set.prototype, 'difference intersection isSubsetOf union'],
    [window.StorageManager?.prototype ?? {}, 'estimate'],
    [String.prototype, 'isWellFormed toWellFormed'],
    [Uint8Array, 'fromBase64 fromHex'],
    [URL, 'canParse parse'],
    [window, 'requestIdleCallback scheduler'],
  ]
  for (const [owner, names] of newer) for (const name of names.split(' ')) delete owner[name]
  delete ReadableStream.prototype[Symbol.asyncIterator]
}

export function testPlatform(site) {
  test('a store needs nothing that is newer than the documented versions', async () => {
    const pages = [await site.page(), await site.page()]
    for (const page of pages) {
      await page.evaluate(age)
      await page.evaluate(async (name) => {
        window.db = await minium.open({ name, reads: 'local' })
      }, site.name)
    }
    await pages[0].close()
    const results = await pages[1].evaluate(async () => {
      await db.multi().set('k', 'é').hset('h', { f: 'v' }).exec()
      const dump = await db.export()
      await db.import(new Blob([dump]), { replace: true })
      return [await db.get('k'), await db.hgetall('h'), await db.save(), (await db.estimate()).usage > 0]
    })
    assert.deepEqual(results, ['é', { f: 'v' }, 'OK', true])
  })

  test('the body of a response can be imported', async () => {
    const tab = await site.tab()
    const value = await tab.evaluate(async () => {
      const address = URL.createObjectURL(new Blob(['SET k ', 'fetched\n']))
      await db.import((await fetch(address)).body)
      return db.get('k')
    })
    assert.equal(value, 'fetched')
  })

  test('a sandboxed iframe gets a named error, and can keep a store in memory', async () => {
    const page = await site.page()
    const outcomes = await page.evaluate(async (name) => {
      const frame = document.createElement('iframe')
      frame.sandbox = 'allow-scripts'
      frame.srcdoc = `<script type="module">
        import { deleteStore, open, salvage } from '${location.origin}/pkg/dist/web.js'
        const outcomes = []
        for (const action of [open, salvage, deleteStore])
          outcomes.push(await action({ name: '${name}' }).then(() => 'done', ({ name }) => name))
        parent.postMessage([...outcomes, await (await open()).ping()], '*')
      </script>`
      document.body.append(frame)
      return new Promise((resolve) => addEventListener('message', ({ data }) => resolve(data)))
    }, site.name)
    assert.deepEqual(outcomes, [...Array(3).fill('StoreUnsupportedError'), 'PONG'])
  })
}
