// The project of docs/guides/web-app.md, as it is written there, with the tarball.
import assert from 'node:assert/strict'
import { File } from 'node:buffer'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { samplesOf } from '../docs/samples.mjs'
import { launchBrowser, siteFor, startVite, VITE, visit } from '../support/browser.mjs'
import { installedWith, outputIn } from '../support/project.mjs'
import { eventually } from '../support/stores.mjs'

const { folder, load } = await installedWith('react', 'react-dom')
mkdirSync(join(folder, 'src'))
writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
const PAGE = '<!doctype html><meta charset="utf-8"><div id="root"></div>'
writeFileSync(join(folder, 'index.html'), `${PAGE}<script type="module" src="/src/main.jsx"></script>`)
// Each sample names its file in its first line.
for (const { code } of samplesOf('docs/guides/web-app.md'))
  writeFileSync(join(folder, /^\/\/ (\S+)/.exec(code)[1]), code)

async function add(page, title) {
  await page.getByLabel('Title').fill(title)
  await page.keyboard.press('Enter')
  await page.getByText(title).waitFor()
}

const rowsOf = (page) => page.locator('form p').allInnerTexts()

test('its modules work in a unit test', async (t) => {
  const { open } = await load('minium')
  const [{ openFor }, issues, attachments, { isKept }] = await Promise.all(
    ['store', 'issues', 'attachments', 'keeping'].map((name) => load(`./src/${name}.js`)),
  )
  const db = await openFor('ada')
  t.after(() => db.close())
  assert.deepEqual(await Promise.all(['a', 'b'].map((title) => issues.addIssue(db, title))), [1, 2])
  await Promise.all(['closed', 'parked'].map((status) => issues.setStatus(db, 1, status)))
  assert.deepEqual(await issues.newestIssues(db, 'open'), [{ id: '2', title: 'b', status: 'open' }])
  assert.equal(await db.exists('issues:closed', 'issues:parked'), 1)
  await assert.rejects(issues.setStatus(db, 3, 'closed'), /no issue 3/)

  await attachments.attach(db, 1, new File([Uint8Array.of(0, 255)], 'a.png', { type: 'image/png' }))
  const file = await attachments.attachmentOf(db, 1)
  const bytes = [...new Uint8Array(await file.arrayBuffer())]
  assert.deepEqual([file.name, file.type, bytes], ['a.png', 'image/png', [0, 255]])
  assert.deepEqual([await attachments.attachmentOf(db, 2), await isKept(db)], [null, false])

  const dir = join(folder, 'data')
  const old = await open({ dir, version: 1 })
  await old.import('RPUSH issues 1 2\nHSET issue:1 id 1 done yes\nHSET issue:2 id 2 done no\n')
  const upgraded = await open({ dir, version: 2, upgrade: (await load('./src/upgrade.js')).upgrade })
  t.after(() => upgraded.close())
  assert.deepEqual(await issues.newestIssues(upgraded, 'closed'), [{ id: '1', status: 'closed' }])
  assert.deepEqual(await issues.newestIssues(upgraded, 'open'), [{ id: '2', status: 'open' }])
})

test('the built app follows other tabs, works offline, and is cleared by a logout', async (t) => {
  outputIn(folder, process.execPath, VITE, 'build')
  const [site, browser] = [await siteFor(t, join(folder, 'dist')), await launchBrowser(t)]
  const [first, second] = [await visit(browser, site.url), await visit(browser, site.url)]
  await add(first, '<b>Crash</b>')
  await add(second, 'Typo')
  await first.getByText('Typo').waitFor()
  assert.deepEqual(await rowsOf(first), ['Typo Close', '<b>Crash</b> Close'])
  await first.getByText('Close').first().click()
  await second.getByText('Typo').waitFor({ state: 'detached' })

  await first.evaluate(() => navigator.serviceWorker.ready)
  site.intercept = () => 'drop'
  for (const page of [first, second]) await page.reload()
  await add(first, 'Offline')
  assert.deepEqual(await rowsOf(first), ['Offline Close', '<b>Crash</b> Close'])

  await second.getByText('Log out').click()
  for (const page of [first, second]) {
    await page.getByText('You have logged out.').waitFor()
    assert.deepEqual(await rowsOf(page), [])
  }
})

test('hot reloads leave the page with one engine', async (t) => {
  const main = join(folder, 'src/main.jsx')
  const source = `${readFileSync(main, 'utf8')}\nimport.meta.hot.accept()`
  writeFileSync(main, source)
  const { url, kill } = await startVite(folder, 'dev')
  t.after(() => kill())
  const page = await visit(await launchBrowser(t), url)
  await add(page, 'Crash')
  await page.evaluate(() => {
    window.edits = new Set()
  })
  for (let edit = 1; edit <= 5; edit++) {
    // Vite's watcher drops a change that closely follows another, so the file is saved until it has been seen.
    await eventually(() => {
      writeFileSync(main, `${source}\nopenFor(user).then(() => edits.add(${edit}))`)
      return page.waitForFunction((edit) => edits.has(edit), edit, { timeout: 2000 }).catch(() => false)
    })
  }
  const { held } = await page.evaluate(() => navigator.locks.query())
  assert.equal(await page.evaluate(() => edits.size), 5)
  assert.equal(held.filter(({ name }) => name.includes(':minium-tab:')).length, 1)
})
