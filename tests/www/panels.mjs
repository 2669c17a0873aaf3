import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { clientFor, miniumFor, redisCli, relayFor, TOKEN } from '../network/support.mjs'
import { eventually, openFor } from '../support/stores.mjs'
import { checkAccess, fill, press, run, see, showPanel } from './support.mjs'

const card = (page, name) => page.getByRole('tabpanel').getByRole('region', { name, exact: true })

export function testPanels(site) {
  test('the Lua editor loads on demand, takes KEYS and ARGV, and marks the line of an error', async () => {
    const page = await site.page()
    const hasLoaded = () =>
      page.evaluate(() => performance.getEntriesByType('resource').some(({ name }) => /\/lua-/.test(name)))
    assert.equal(await hasLoaded(), false)
    await showPanel(page, 'Lua')
    await fill(page, 'KEYS', '"my credits"')
    await fill(page, 'ARGV', '45')
    assert.equal(await hasLoaded(), true)
    await page.getByRole('button', { name: 'Run script' }).click()
    await see(page.getByLabel('Result'), '(integer) 55')
    assert.equal(await run(page, 'GET "my credits"'), '"55"')
    for (const [source, message, marked] of [
      ['local a = 1\nlocal = 2\nreturn a', /^Line 2: /, 'local = 2'],
      ['local a = 1\n\nerror("boom")', /^Line 3: boom$/, 'error("boom")'],
    ]) {
      await fill(page, 'Lua script', source)
      await page.keyboard.press('Control+Enter')
      await see(page, message)
      assert.equal((await page.locator('.cm-lintRange-error').allTextContents()).join(''), marked)
    }
    await checkAccess(page)
    await fill(page, 'ARGV', '')
    await page.reload()
    const textOf = (label) => page.getByLabel(label, { exact: true }).inputValue()
    assert.deepEqual([await textOf('KEYS'), await textOf('ARGV')], ['"my credits"', ''])
  })

  test('tabs exchange messages and show which leads, through a handover', async () => {
    const [first, second] = [await site.page('#pubsub'), await site.page('#pubsub')]
    await see(second, 'Tab 1 leads')
    await see(second, 'Tab 2 (this one) follows')
    await see(second, 'Listening to *')
    await fill(first, 'Message', '<i>hello</i>')
    await press(first, 'Publish')
    await see(first, 'Delivered to 2 subscribers')
    await see(second.getByRole('log', { name: 'Messages received' }), '<i>hello</i>')
    await checkAccess(second)
    await run(first, 'SET owner first')
    await first.close()
    await see(second, 'Tab 2 (this one) leads')
    assert.equal(await run(second, 'GET owner'), '"first"')
  })

  test('it connects to a server, replicates from it, and is exposed through a relay', async (t) => {
    const flags = { 'allow-origin': site.origin }
    const [server, relay] = await Promise.all([
      miniumFor(t, { ...flags, requirepass: 'secret' }),
      relayFor(t, flags),
    ])
    const db = await clientFor(t, server.url, { password: 'secret' })
    await db.set('where', 'server')
    const page = await site.page('#network')
    const [connect, replicate, expose] = ['Connect', 'Replicate', 'Expose'].map((name) => card(page, name))

    await fill(connect, 'URL', server.url)
    await press(connect, 'Connect')
    await see(connect, 'NOAUTH')
    await fill(connect, 'Password', 'secret')
    await press(connect, 'Connect')
    await see(page.locator('#status'), 'Connected to')
    assert.equal(await run(page, 'GET where'), '"server"')
    await press(connect, 'Use this browser’s store')
    assert.equal(await run(page, 'GET where'), '(nil)')

    await fill(replicate, 'URL', server.url)
    await run(page, 'SET where browser')
    await press(replicate, 'Replicate')
    await press(replicate, 'Cancel')
    assert.equal(await run(page, 'SET where browser'), 'OK')
    await press(replicate, 'Replicate')
    await press(replicate, 'Replace the data')
    await see(page.locator('#status.warn'), 'out of date')
    await see(page.locator('header'), /cannot follow its primary: .*NOAUTH/)
    await page.reload()
    await eventually(
      async () => (await replicate.getByLabel('URL').inputValue()) === new URL(server.url).href,
    )
    await fill(replicate, 'Password', 'secret')
    await press(replicate, 'Replicate')
    await checkAccess(page)
    await press(replicate, 'Replace the data')
    await see(replicate, /^connected$/)
    await see(page.locator('#status.good'), 'Replica of')
    assert.match(await run(page, 'SET where browser'), /READONLY/)
    await press(replicate, 'Stop replicating')
    await see(replicate, /^primary$/)

    await fill(expose, 'Relay’s URL', relay.url)
    await fill(expose, 'Token', TOKEN)
    await press(expose, 'Expose')
    await see(expose, 'Exposed through')
    assert.equal(await redisCli(relay.port, '-a', TOKEN, 'GET', 'where'), 'server')
    await relay.kill()
    await see(expose, 'Not exposed for now')
    await relayFor(t, { ...flags, 'http-port': new URL(relay.url).port })
    await see(expose, 'Exposed through')
    await press(expose, 'Stop exposing')
    await expose.getByLabel('Token').waitFor()
  })

  test('the charts and parts follow the store, traffic spares it, and the benchmark measures each contender and cleans up', async () => {
    const page = await site.page('#stats')
    const figure = (name) => page.getByRole('figure', { name }).locator('strong').textContent()
    const readAll = () => Promise.all(['Operations per second', 'Memory', 'Storage', 'Keys'].map(figure))
    const before = await readAll()
    const loaded = page.locator('[aria-label="Loaded parts"]')
    await see(loaded.locator('tr').filter({ hasText: 'core' }), /^\d+ KB$/)
    assert.doesNotMatch(await loaded.textContent(), /streams/)
    await run(page, 'XADD events * a 1\nSETRANGE large 500000 x', 2)
    await see(loaded, 'streams')
    await eventually(async () => (await readAll()).slice(1).every((now, index) => now !== before[index + 1]))
    await checkAccess(page)

    await press(page, 'Make some traffic')
    await see(page, 'scratch store')
    await eventually(
      async () => (await figure('Operations per second')) !== '0' && (await figure('Keys')) !== '2',
    )
    assert.equal(await run(page, 'DBSIZE'), '(integer) 2')
    await press(page, 'Stop the traffic')
    await eventually(async () => (await figure('Keys')) === '2')

    await showPanel(page, 'Benchmark')
    await press(page, 'Run the benchmark')
    await see(page, 'Running…')
    await see(page, 'Run the benchmark')
    const rates = await page.locator('.bars dd:not(.bar)').allTextContents()
    assert.equal(rates.filter((rate) => Number.parseFloat(rate) > 0).length, 20)
    const names = await page.evaluate(async () => [
      ...(await indexedDB.databases()).map(({ name }) => name),
      ...Object.keys(localStorage),
    ])
    assert.deepEqual(names, ['minium:playground', 'minium-playground-history'])
    await checkAccess(page)
  })

  test('a dropped dump.rdb is imported, a damaged one is refused, and one can be downloaded', async (t) => {
    const db = await openFor(t)
    await db.mset({ a: 1, b: 2 })
    const dump = await db.export()
    const page = await site.page()
    await page.evaluate(
      (bytes) => {
        const dataTransfer = new DataTransfer()
        dataTransfer.items.add(new File([new Uint8Array(bytes)], 'dump.rdb'))
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }))
      },
      [...dump],
    )
    await see(page, 'Imported 2 keys from dump.rdb')
    assert.equal(await page.getByRole('progressbar').getAttribute('value'), '1')
    await checkAccess(page)

    await page.getByLabel('Replace').check()
    await page
      .getByLabel('Drop a file')
      .setInputFiles({ name: 'cut.rdb', mimeType: '', buffer: Buffer.from(dump.slice(0, -12)) })
    await press(page, 'Replace the data')
    await see(card(page, 'Import'), 'nothing has changed')
    // Only Chromium's driver can save a download.
    if (site.browserName !== 'chromium') return
    await run(page, 'SET c 3')
    const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download dump.rdb')])
    await db.import(readFileSync(await download.path()), { replace: true })
    assert.deepEqual(await db.mget('a', 'b', 'c'), ['1', '2', '3'])
  })

  test('Replace and Delete everything ask first, and a double click is no answer', async () => {
    const page = await site.page('#data')
    await run(page, 'SET mine 1')
    await page.getByRole('button', { name: 'Delete everything' }).dblclick()
    await see(page, 'Really delete everything?')
    await page.getByLabel('Replace').check()
    const choose = () =>
      page
        .getByLabel('Drop a file')
        .setInputFiles({ name: 'new.txt', mimeType: 'text/plain', buffer: Buffer.from('SET new 1\n') })
    await choose()
    await see(page, 'put new.txt in its place?')
    await press(page, 'Cancel')
    assert.equal(await run(page, 'KEYS *'), '1) "mine"')
    await choose()
    await press(page, 'Replace the data')
    await see(page, 'Imported 1 command')
    assert.equal(await run(page, 'KEYS *'), '1) "new"')
    await press(page, 'Delete everything')
    await press(page, 'Really delete everything?')
    await see(page, 'The store is empty.')
  })
}
