// What the page says and does when its store or its host is in trouble.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { clientFor, miniumFor } from '../network/support.mjs'
import { hostFor } from './host.mjs'
import { checkAccess, enter, fill, inputOf, logOf, press, run, see, showPanel } from './support.mjs'

const FOREVER = 'while true do end'
const WRITER = `redis.call('set', 'half', 1) ${FOREVER}`

const header = (page) => page.locator('header')
const isWell = (page) => page.locator('#status.good').waitFor()

async function connect(page, url) {
  const card = page.getByRole('region', { name: 'Connect', exact: true })
  await fill(card, 'URL', url)
  await press(card, 'Connect')
  await see(card, 'Connected to')
  return card
}

export function testFaults(site) {
  test('Ctrl+C, the Lua panel and another tab each end an endless script, and the data stays', async () => {
    const [page, other] = [await site.page('#lua'), await site.page()]
    const hurry = () => run(page, 'CONFIG SET busy-reply-threshold 100')
    await run(page, 'SELECT 4\nSET kept 1', 2)
    await hurry()
    await enter(page, `EVAL "${FOREVER}" 0`)
    await inputOf(page).press('Control+c')
    await see(logOf(page), 'Script killed')

    // Long enough for Ctrl+C and a heartbeat to come before the store is busy.
    await run(page, 'CONFIG SET busy-reply-threshold 1200')
    await enter(page, `EVAL "${WRITER}" 0`)
    await inputOf(page).press('Control+c')
    await see(logOf(page), 'none of its writes is kept')
    assert.doesNotMatch(await logOf(page).textContent(), /Stopped/)

    for (const stopper of [page.getByRole('tabpanel'), header(other)]) {
      await hurry()
      await fill(page, 'Lua script', WRITER)
      await page.getByRole('button', { name: 'Run script' }).click()
      await see(header(other), 'Busy with a script')
      await press(stopper, 'End the script')
      await see(page.getByRole('tabpanel'), 'none of its writes is kept')
      await Promise.all([isWell(page), isWell(other)])
    }
    assert.equal(await run(page, 'KEYS *'), '1) "kept"')
  })

  test('on a server, the page tells of a script, a slow write and an outage, and recovers', async (t) => {
    const flags = { 'allow-origin': site.origin, 'busy-reply-threshold': 100, databases: 4 }
    const server = await miniumFor(t, flags)
    const db = await clientFor(t, server.tcp, { db: 2 })
    const page = await site.page('#network')
    const card = await connect(page, server.url)
    const choice = header(page).getByLabel('Database')
    await choice.selectOption('9')
    await see(header(page), 'Database 9 cannot be used')
    assert.equal(await choice.inputValue(), '0')
    await press(header(page), 'Dismiss')

    await run(page, 'SELECT 2\nSET kept 1', 2)
    await enter(page, `EVAL "${WRITER}" 0`)
    await see(page, 'waiting for EVAL')
    await inputOf(page).press('Control+c')
    await see(logOf(page), 'The script goes on')
    await see(header(page), 'what it has written so far stays')
    await showPanel(page, 'Keys')
    await checkAccess(page)
    await press(header(page), 'End the script')
    await page.getByRole('option', { name: 'half' }).waitFor()
    await see(logOf(page), 'Script killed')
    assert.deepEqual(await db.mget('kept', 'half'), ['1', '1'])

    await db.client('PAUSE', 60_000, 'WRITE')
    await enter(page, 'INCR kept')
    await see(page, 'waiting for INCR')
    await inputOf(page).press('Control+c')
    await see(logOf(page), 'INCR has been sent, and may still run')
    await db.client('UNPAUSE')
    await see(logOf(page), '(integer) 2')

    await showPanel(page, 'Pub/sub')
    await see(page, 'Listening to *')
    await db.client('PAUSE', 60_000, 'WRITE')
    await press(page, 'Publish')
    await see(page, 'Waiting for the store: Publishing')
    await showPanel(page, 'Stats')
    await see(page, 'Measured each second')
    await server.kill()
    await see(page, 'Publishing failed')
    await see(page.locator('#status.warn'), 'Reconnecting to')
    await see(page, 'Not measured now')
    await showPanel(page, 'Network')
    await see(card, 'Reconnecting to')
    await showPanel(page, 'Pub/sub')
    await see(page, 'Not listening')
    await showPanel(page, 'Keys')

    await miniumFor(t, { ...flags, 'http-port': new URL(server.url).port })
    await isWell(page)
    await run(page, 'SET again 1')
    await page.getByRole('option', { name: 'again' }).waitFor()
    await showPanel(page, 'Pub/sub')
    await see(page, 'Listening to *')
    assert.equal(await run(page, 'PUBLISH news back'), '(integer) 1')
  })

  test('the header tells when the site’s data has been cleared, and offers an empty store', async () => {
    const page = await site.page('#pubsub')
    await run(page, 'SET old 1\nSUBSCRIBE news', 2)
    await page.evaluate(() => void indexedDB.deleteDatabase('minium:playground'))
    await see(page.locator('#status.warn'), 'The store has closed')
    await see(header(page), 'data has been cleared')
    await see(page, 'Not listening')
    await page.locator('.activities').waitFor({ state: 'hidden' })
    assert.match(await run(page, 'GET old'), /^\(error\)/)
    await press(page, 'Open an empty store')
    await isWell(page)
    await see(page, 'Listening to *')
    assert.equal(await run(page, 'SET new 1\nKEYS *', 2), '1) "new"')
  })

  test('the console needs no part or panel, and the offline copy serves for a host that fails', async (t) => {
    const host = await hostFor(t)
    const isNeeded = (path) => /^\/index\.html|^\/assets\/(index|logo|core)-/.test(path)
    let release
    const released = new Promise((resolve) => {
      release = resolve
    })
    host.before = (path) => isNeeded(path) || released
    const page = await site.page('', host.url)
    assert.equal(await run(page, 'SET greeting "hello there"\nGET greeting', 2), '"hello there"')
    await see(page.getByRole('tabpanel'), 'Loading…')
    release()
    await page.waitForFunction(() => navigator.serviceWorker.controller)

    const never = new Promise(() => {})
    for (const fail of [
      (response) => response.writeHead(503).end('Unavailable'),
      () => never,
      (response) => response.writeHead(200, { 'content-type': 'text/html' }).write('<!doctype html>'),
    ]) {
      host.before = (_, response) => fail(response)
      await page.reload()
      assert.equal(await run(page, 'GET greeting'), '"hello there"')
    }
  })
}
