import assert from 'node:assert/strict'
import { test } from 'node:test'
import { clientFor, miniumFor, networkTo } from '../network/support.mjs'
import { checkAccess, fill, press, run, see, showPanel, shows } from './support.mjs'

const panelOf = (page) => page.getByRole('tabpanel', { name: 'Search' })
const keysIn = (panel) => panel.getByRole('list', { name: 'Results' }).getByRole('button')

export function testSearchSamples(site) {
  test('Search adds its samples beside the user’s keys, marks matches as text, and follows writes', async () => {
    const page = await site.page('#search')
    const panel = panelOf(page)
    await see(panel, 'no index yet')
    await run(page, 'SET demo:walk:1 mine\nHSET demo:walk:2 title "<img src=x> climbed <b>twice</b>"', 2)
    await press(panel, 'Add sample documents')
    await see(panel, 'Added 22 documents')
    await see(panel, /^23 matches in .*ms$/)
    await see(panel.getByRole('list', { name: 'Fields' }), 'title TEXT weight 3')
    assert.equal(await run(page, 'GET demo:walk:1'), '"mine"')
    assert.equal(await run(page, 'HLEN demo:walk:2'), '(integer) 1')

    await fill(panel, 'Search for', '@title:climbing')
    await shows(panel.locator('mark'), ['climbed'])
    await shows(panel.locator('.hits dd'), ['<img src=x> climbed <b>twice</b>'])
    await checkAccess(page)
    await run(page, 'HSET demo:walk:new title Climbs')
    await shows(keysIn(panel), ['demo:walk:new', 'demo:walk:2'])
    await keysIn(panel).first().click()
    await page.getByRole('heading', { name: 'demo:walk:new' }).waitFor()
  })
}

export function testSearch(site) {
  testSearchSamples(site)

  test('Search pages and sorts, finds something for each sample query, and explains what fails', async () => {
    const page = await site.page('#search')
    const panel = panelOf(page)
    await press(panel, 'Add sample documents')
    await see(panel, /^24 matches/)
    await press(panel, 'Add sample documents')
    await see(panel, 'Added nothing')

    await panel.getByLabel('Order').selectOption('km, falling')
    await shows(keysIn(panel).first(), ['demo:walk:18'])
    await press(panel, 'Next')
    await see(panel, '11 to 20')
    await press(panel, 'Next')
    await shows(keysIn(panel), ['demo:walk:5', 'demo:walk:16', 'demo:walk:8', 'demo:walk:10'])
    await run(page, 'DEL demo:walk:5 demo:walk:16 demo:walk:8 demo:walk:10')
    await see(panel, '11 to 20')
    await press(panel, 'Add sample documents')
    await see(panel, 'Added 4 documents')

    const samples = panel.getByRole('navigation', { name: 'Sample queries' }).getByRole('button')
    for (const [at, longest] of [18, 12, 3, 11, 6, 9].entries()) {
      await samples.nth(at).click()
      await shows(keysIn(panel).first(), [`demo:walk:${longest}`])
    }
    await fill(panel, 'Search for', '@terrain:{coast')
    await see(panel.getByRole('alert'), /syntax/i)
    assert.equal(await keysIn(panel).count(), 0)
    await checkAccess(page)

    await run(page, 'SELECT 2')
    await press(panel, 'Go to database 0')
    await see(panel, /^24 matches/)
    await run(page, 'FLUSHALL\nCONFIG SET maxmemory 1', 2)
    await see(panel, 'no index yet')
    await press(panel, 'Add sample documents')
    await see(panel.getByRole('alert'), 'OOM')
  })

  test('Search shows a server’s JSON, huge and failed documents, and goes on after an outage', async (t) => {
    const flags = { 'allow-origin': site.origin }
    const server = await miniumFor(t, flags)
    const network = await networkTo(t, server.url)
    const db = await clientFor(t, server.url)
    await db.call('FT.CREATE', 'json', 'ON', 'JSON', 'SCHEMA', '$.tags[*]', 'AS', 'tags', 'TAG')
    await db.json.set('doc', '$', { tags: ['red', 'green'] })
    await db.call('FT.CREATE', 'long', 'SCHEMA', 'body', 'TEXT', 'size', 'NUMERIC')
    await db.hset(Buffer.from([0xff]), 'body', `${'hay '.repeat(200_000)}needle${' hay'.repeat(200_000)}`)
    await db.hset('wrong', 'size', 'large')

    const page = await site.page('#network')
    const connect = page.getByRole('region', { name: 'Connect', exact: true })
    await fill(connect, 'URL', network.url)
    await press(connect, 'Connect')
    await see(page.locator('#status'), 'Connected to')
    await showPanel(page, 'Search')
    const panel = panelOf(page)
    await shows(panel.locator('.hits dd'), ['red, green'])

    await panel.getByLabel('Index', { exact: true }).selectOption('long')
    await see(panel, 'Indexing has failed 1 time, last for wrong')
    for (const [word, marks] of [
      ['hay', 12],
      ['needle', 1],
    ]) {
      await fill(panel, 'Search for', word)
      await shows(panel.locator('mark'), Array(marks).fill(word))
      assert.ok((await panel.locator('.hits dd').textContent()).length < 300)
    }
    await checkAccess(page)

    await panel.getByLabel('Order').selectOption('size, rising')
    await db.multi().call('FT.DROPINDEX', 'long').call('FT.CREATE', 'long', 'SCHEMA', 'body', 'TEXT').exec()
    await shows(panel.getByRole('list', { name: 'Fields' }).locator('b'), ['TEXT'])
    await see(panel, /^1 match in/)

    network.isDown = true
    network.cut()
    await see(page.locator('#status'), 'Reconnecting')
    await db.hset('later', 'body', 'needle')
    network.isDown = false
    await shows(keysIn(panel), ['later', String.raw`"\xff"`])
  })
}
