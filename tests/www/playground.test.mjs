// The built playground, served from a sub-path.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { HOST, scratchDir, startRedis } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { findRedis } from '../../scripts/toolchain.mjs'
import { launchBrowser, startVite, VITE, visit } from '../support/browser.mjs'
import { outputIn } from '../support/project.mjs'

const site = scratchDir()
outputIn(root, process.execPath, VITE, 'build', 'www', '--outDir', join(site, 'dist/some/path'))
const server = await startVite(site, 'preview')
after(() => server.kill())
const url = `${server.url}some/path/`

const inputOf = (page) => page.getByRole('textbox', { name: 'Command', exact: true })

async function run(page, line) {
  const replies = page.getByRole('log').locator('.reply')
  await inputOf(page).fill(line)
  const count = await replies.count()
  await inputOf(page).press('Enter')
  return replies.nth(count).textContent()
}

test('data and history are still there after a reload, and no other site is asked', async (t) => {
  const page = await (await launchBrowser(t)).newPage()
  const requests = []
  page.on('request', (request) => requests.push(request.url()))
  await page.goto(url)
  assert.equal(await run(page, 'SET greeting "hello world"'), 'OK')
  await page.reload()
  assert.equal(await run(page, 'get greeting'), '"hello world"')

  await inputOf(page).press('ArrowUp')
  await inputOf(page).press('ArrowUp')
  assert.equal(await inputOf(page).inputValue(), 'SET greeting "hello world"')
  assert.deepEqual(
    requests.filter((address) => !address.startsWith(url)),
    [],
  )
})

test('quoting and output are those of redis-cli', async (t) => {
  const lines = String.raw`
    SET "a key" "\x00\xfF\n\t\a\"\\ \q é 😀"
    GET 'a key'
    SET quoted 'it\'s \n'
    GET quo"ted"
    SET ok OK
    SET ok OK GET
    GET ok
    SET ok "" NX
    TYPE ok
    PING
    PING PONG
    ECHO ""
    INCRBY big 9007199254740993
    RPUSH list a b c d e f g h i j k
    LRANGE list 0 -1
    LMPOP 1 list LEFT COUNT 2
    LRANGE nothing 0 -1
    MGET ok nothing
    INCR ok
    NOPE nope`
    .trim()
    .split(/\n\s*/)
  const redis = await startRedis()
  t.after(() => redis.kill())
  const { cli } = await findRedis()
  const page = await visit(await launchBrowser(t), url)
  for (const line of lines) {
    const want = execFileSync(cli, ['-h', HOST, '-p', String(redis.port), '--no-raw'], {
      input: line,
      encoding: 'utf8',
    })
    assert.equal(await run(page, line), want.replace(/\n$/, ''), line)
  }
  assert.match(await run(page, 'SET key "unclosed'), /^Invalid argument/)
  assert.match(await run(page, 'SET key "closed"early'), /^Invalid argument/)
})

test('markup in a value stays text', async (t) => {
  const page = await visit(await launchBrowser(t), url)
  assert.equal(await run(page, "ECHO '<b>bold</b>'"), '"<b>bold</b>"')
  assert.equal(await page.getByRole('log').locator('b').count(), 0)
})

test('names complete, arguments are hinted, and the examples run at phone width', async (t) => {
  const page = await visit(await launchBrowser(t), url)
  await page.setViewportSize({ width: 360, height: 700 })
  await inputOf(page).fill('zinc')
  await inputOf(page).press('Tab')
  assert.equal(await inputOf(page).inputValue(), 'ZINCRBY ')
  assert.match(await page.locator('#hint').textContent(), /ZINCRBY key increment member/)

  for (const example of await page.getByRole('navigation').getByRole('button').all()) await example.click()
  await page.getByRole('log').getByText('"demo:scores"').waitFor()
  assert.equal(await page.getByRole('log').locator('.error').count(), 0)
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360)
})

test('a second tab shares the store, and goes on once the first closes', async (t) => {
  const browser = await launchBrowser(t)
  const first = await visit(browser, url)
  await run(first, 'SET owner first')
  const second = await visit(browser, url)
  assert.equal(await run(second, 'GET owner'), '"first"')
  await first.close()
  assert.equal(await run(second, 'GET owner'), '"first"')
})
