import assert from 'node:assert/strict'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { renderToString } from 'react-dom/server'
import { servePackage } from '../../scripts/lib/browsers.mjs'
import { launchBrowser, visit } from '../support/browser.mjs'
import { openFor } from '../support/stores.mjs'
import { until } from '../tabs/support.mjs'
import { app, runs } from './react-app.mjs'

test('useLive renders on a server, hydrates, follows its key and its deps under StrictMode, and lets go', async (t) => {
  const html = renderToString(app({ db: await openFor(t), name: 'a' }))
  const server = await servePackage()
  t.after(server.close)
  const page = await visit(await launchBrowser(t), server.url)
  assert.deepEqual([html, runs], ['<p>loading</p>', []])

  const complaints = []
  page.on('console', (message) => message.type() === 'error' && complaints.push(message.text()))
  page.on('pageerror', (error) => complaints.push(error.message))
  const contents = "export * from './react-app.mjs'; export { hydrateRoot } from 'react-dom/client'"
  const resolveDir = fileURLToPath(new URL('.', import.meta.url))
  const { outputFiles } = await build({
    stdin: { contents, resolveDir },
    bundle: true,
    globalName: 'ui',
    write: false,
  })
  await page.addScriptTag({ content: outputFiles[0].text })
  const shows = (text) => until(page, (text) => document.body.textContent === text, text)

  await page.evaluate(async (html) => {
    document.body.innerHTML = `<div>${html}</div>`
    window.opening = minium.open()
    window.root = ui.hydrateRoot(document.body.firstChild, ui.app({ db: opening, name: 'a' }))
    window.db = await opening
  }, html)
  await shows('null ok')
  await page.evaluate(() => db.mset({ a: 'first', b: 'second' }))
  await shows('first ok')
  await page.evaluate(() => root.render(ui.app({ db: opening, name: 'b' })))
  await shows('second ok')
  await page.evaluate(() => db.multi().del('a', 'b').rpush('b', 1).exec())
  await shows('second ReplyError')
  assert.deepEqual(await page.evaluate(() => ui.runs), ['a', 'a', 'b', 'b'])

  await page.evaluate(() => root.unmount())
  await until(page, async () => (await db.info('clients')).includes('tracking_clients:0'))
  assert.deepEqual(complaints, [])
})
