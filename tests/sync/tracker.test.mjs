// examples/issue-tracker in Chromium, on each kind of server.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { after, before, describe, test } from 'node:test'
import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { freePort, HOST, scratchDir, startProgram, startRedis } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { startWorker } from '../../scripts/lib/workerd.mjs'
import { networkTo, redisCli } from '../network/support.mjs'
import { eventually } from '../support/stores.mjs'

const AXE = readFileSync(join(root, 'node_modules/axe-core/axe.min.js'), 'utf8')
const SEEDED = 'Checkout loses the cart after a reload'

/** The example as a user has it after `npm install`. */
function copyOfExample() {
  const folder = scratchDir()
  const filter = (path) => !/issue-tracker\/(node_modules|data|dist)$/.test(path)
  cpSync(join(root, 'examples/issue-tracker'), folder, { recursive: true, filter })
  mkdirSync(join(folder, 'node_modules'))
  symlinkSync(root, join(folder, 'node_modules/minium'))
  for (const name of ['react', 'react-dom', 'vite'])
    symlinkSync(join(root, 'node_modules', name), join(folder, 'node_modules', name))
  return folder
}

async function startInNode(folder, options) {
  const source = `import { startServer } from './server/node.js'
    console.log((await startServer(${JSON.stringify({ port: 0, ...options })})).wsUrl)`
  const started = await startProgram(
    process.execPath,
    ['--input-type=module', '-e', source],
    /ws:\S+\n/,
    folder,
  )
  return { ...started, ws: started.match[0].trim() }
}

/** Each gives the function that starts a server, again and again on the same data. */
const SERVERS = {
  Node: (_, folder, dir) => (origin) => startInNode(folder, { origin, dir }),
  workerd: (_, folder, dir) => () =>
    startWorker(join(folder, 'server/worker.js'), { objects: { TRACKER: 'Tracker' }, dir }),
  'a gateway to Redis': (redis, folder) => (origin) => startInNode(folder, { origin, redis }),
}

const press = (page, name) => page.getByRole('button', { name }).first().click()
const rowOf = (page, title) => page.getByRole('listitem').filter({ hasText: title })
const untilStatus = (page, text) => page.getByRole('status').getByText(text, { exact: true }).waitFor()
const titlesIn = (page) => page.locator('.title').allTextContents()

async function edit(page, button, fields) {
  await press(page, button)
  for (const [name, text] of Object.entries(fields)) await page.getByRole('textbox', { name }).fill(text)
  await press(page, /^Save$/)
  await page.getByRole('dialog').waitFor({ state: 'hidden' })
}

/** Axe must find nothing, and nothing may be wider than the screen, on a dark phone and a light desktop. */
async function checkAccess(page) {
  await page.evaluate(AXE)
  for (const [colorScheme, width] of [
    ['dark', 360],
    ['light', 1280],
  ]) {
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize({ width, height: 720 })
    const faults = await page.evaluate(async () => {
      const { violations } = await axe.run({ preload: false, resultTypes: ['violations'] })
      const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))
      return document.documentElement.scrollWidth > innerWidth ? [...found, 'too wide'] : found
    })
    assert.deepEqual(faults, [], colorScheme)
  }
}

describe('the issue tracker', { timeout: 300_000, concurrency: true }, () => {
  let browser
  before(async () => {
    browser = await launchChromium(scratchDir())
    browser.setDefaultTimeout(60_000)
  })
  after(() => browser.close())

  async function visit(t, origin) {
    const [page, errors] = [await browser.newPage(), []]
    page.on('pageerror', ({ message }) => errors.push(message))
    t.after(() => page.close().then(() => assert.deepEqual(errors, [])))
    await page.goto(origin)
    return page
  }

  async function signIn(t, origin, account) {
    const page = await visit(t, origin)
    await press(page, account)
    await rowOf(page, SEEDED).waitFor()
    return page
  }

  for (const [kind, starterOf] of Object.entries(SERVERS)) {
    test(`works on ${kind}, offline and when either side is killed`, async (t) => {
      const [folder, dir] = [copyOfExample(), scratchDir()]
      const redisOptions = kind.includes('Redis') && {
        dir,
        config: { port: `${await freePort()}`, appendfsync: 'always', 'repl-diskless-sync-delay': '0' },
      }
      let redis = redisOptions ? await startRedis(redisOptions) : undefined
      const redisUrl = redis && `redis://${HOST}:${redis.port}`
      const port = await freePort()
      const [origin, start] = [`http://${HOST}:${port}`, starterOf(redisUrl, folder, dir)]
      let server = await start(origin)
      const network = await networkTo(t, server.ws)
      // With --worker it serves only the page.
      const flags = ['--port', `${port}`, '--worker', network.url, ...(redis ? ['--redis', redisUrl] : [])]
      const site = await startProgram(process.execPath, ['start.js', ...flags], /The tracker is at/, folder)
      t.after(() => Promise.all([site.kill(), server.kill(), redis?.kill()]))
      const reconnect = async (...pages) => {
        network.isDown = false
        for (const page of pages) await page.evaluate(() => void dispatchEvent(new Event('online')))
        for (const page of pages) await untilStatus(page, 'Synced')
      }

      // Each user has only that user's projects, and sees the other's edits.
      const maintainer = await signIn(t, origin, 'maintainer')
      let designer = await signIn(t, origin, 'designer')
      const projectsIn = (page) => page.getByRole('navigation').getByRole('button').allTextContents()
      for (const page of [maintainer, designer]) await untilStatus(page, 'Synced')
      assert.deepEqual(await projectsIn(maintainer), ['Website 4', 'Mobile app 2', 'Infrastructure 1'])
      assert.deepEqual(await projectsIn(designer), ['Website 4', 'Mobile app 2'])
      await edit(designer, 'New issue', { Title: 'Blurry logo', Description: 'On large screens' })
      await rowOf(maintainer, 'Blurry logo').waitFor()

      // Offline, both edit one issue, and the designer writes something that the server will reject.
      await designer.evaluate(() => navigator.serviceWorker.ready.then(() => {}))
      network.isDown = true
      network.cut()
      await edit(maintainer, 'Blurry logo', { Title: 'Fuzzy logo' })
      await edit(designer, 'Blurry logo', { Description: 'On projectors' })
      await edit(designer, 'New issue', { Title: 'Staging login', Description: 'password=1234' })
      await untilStatus(designer, 'Offline, 2 changes waiting')
      await designer.getByRole('searchbox').fill('project')
      await eventually(async () => `${await titlesIn(designer)}` === 'Blurry logo')

      // The designer's tab is killed, and a new one loads with no network at all.
      const crashed = designer.waitForEvent('crash')
      ;(await browser.newCDPSession(designer)).send('Page.crash').catch(() => {})
      await crashed
      await site.kill()
      designer = await signIn(t, origin, 'designer')
      await untilStatus(designer, 'Offline, 2 changes waiting')
      assert.equal(await designer.getByText('Not synced').count(), 2)

      await reconnect(maintainer, designer)
      for (const page of [maintainer, designer])
        await rowOf(page, 'Fuzzy logo').getByText('On projectors').waitFor()
      await designer.getByRole('alert').getByText('An issue must not contain a password.').waitFor()
      await rowOf(designer, 'Staging login').waitFor({ state: 'hidden' })
      await designer.getByText('Not synced').first().waitFor({ state: 'hidden' })

      // The server is killed with a write that it has applied and not answered.
      network.losesReplies = true
      await rowOf(maintainer, 'Fuzzy logo').getByRole('checkbox').click()
      await eventually(() => network.unanswered.size > 0)
      await server.kill()
      network.cut()
      await edit(maintainer, 'New issue', { Title: 'Written while the server was down' })
      await untilStatus(maintainer, 'Offline, 2 changes waiting')
      server = await start(origin)
      network.target = Number(new URL(server.ws).port)
      await reconnect(maintainer, designer)
      await rowOf(designer, 'Written while the server was down').waitFor()
      await rowOf(designer, 'Fuzzy logo').waitFor({ state: 'hidden' })

      if (redis) {
        await redis.kill()
        await edit(designer, SEEDED, { Description: 'Written while Redis was down' })
        redis = await startRedis(redisOptions)
        await rowOf(maintainer, 'Written while Redis was down').waitFor()
        assert.equal(
          await redisCli(redis.port, 'HGET', 'issue:web:1', 'body'),
          'Written while Redis was down',
        )
        await redisCli(redis.port, 'HSET', 'issue:web:2', 'title', 'Written in Redis')
        await rowOf(designer, 'Written in Redis').waitFor()
      }
      assert.equal(await maintainer.getByRole('alert').count(), 0)

      // A logout reaches the user's other tab, and leaves no issue on the device.
      const second = await signIn(t, origin, 'maintainer')
      await press(maintainer, 'Log out')
      for (const page of [maintainer, second]) await page.getByText('Choose a sample account').waitFor()
      network.isDown = true
      await press(maintainer, 'maintainer')
      await untilStatus(maintainer, 'Offline')
      await maintainer.getByText('Your projects appear once').waitFor()
    })
  }

  test('starts with one command, whose Enter stops and starts the server, and is accessible', async (t) => {
    const [port, syncPort] = [await freePort(), await freePort()]
    const flags = ['--port', `${port}`, '--sync-port', `${syncPort}`]
    const folder = copyOfExample()
    const child = spawn(process.execPath, ['start.js', ...flags], {
      cwd: folder,
      stdio: ['pipe', 'pipe', 'inherit'],
    })
    t.after(() => child.kill('SIGKILL'))
    let output = ''
    child.stdout.on('data', (chunk) => {
      output += chunk
    })
    await eventually(() => output.includes('Press Enter'), 120_000)
    const origin = `http://${HOST}:${port}`
    const guest = await visit(t, origin)
    await guest.getByText('Choose a sample account').waitFor()
    await checkAccess(guest)
    await press(guest, 'guest')
    await guest.getByText('Read only').waitFor()

    const page = await signIn(t, origin, 'maintainer')
    await edit(page, 'New issue', { Title: 'password=1234' })
    await page.getByText('What was written').click()
    child.stdin.write('\n')
    await untilStatus(page, 'Offline')
    await edit(page, 'New issue', { Title: 'A'.repeat(200) })
    await untilStatus(page, 'Offline, 1 change waiting')
    await checkAccess(page)
    await press(page, SEEDED)
    await checkAccess(page)
    await press(page, /^Delete$/)

    page.once('dialog', (dialog) => dialog.dismiss())
    await press(page, 'Log out')
    child.stdin.write('\n')
    await untilStatus(page, 'Synced')
    await rowOf(guest, 'AAAA').waitFor()
    await rowOf(guest, SEEDED).waitFor({ state: 'hidden' })

    // The server loses its data. One browser restores an issue, and the other takes what the server has.
    child.stdin.write('\n')
    await eventually(() => output.endsWith('to start it.\n'))
    rmSync(join(folder, 'data'), { recursive: true })
    child.stdin.write('\n')
    await press(page, 'Upload my copy')
    await press(guest, 'Use the server’s')
    for (const it of [page, guest]) await untilStatus(it, 'Synced')
    for (const title of [SEEDED, 'AAAA']) await rowOf(guest, title).waitFor()
  })
})
