// What an app does with its tabs, with the packed tarball: transactions, upgrades, hot reloads and logouts.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { launchChromium, launchFirefox } from '../../scripts/lib/browsers.mjs'
import { launchWebKit } from '../../scripts/lib/webkit.mjs'
import { projectWithTarball } from '../support/project.mjs'
import { call, until, useBrowser } from '../tabs/support.mjs'

const folder = join(projectWithTarball(), 'node_modules/minium')

/** Starts to open the store as `db`. The upgrade notes its step, and then waits for `finish()` if it is held. */
const startOpening = (page, options) =>
  page.evaluate(({ isHeld, ...options }) => {
    window.events = []
    const upgrade = async (db, from) => {
      await db.rpush('steps', `${from} to ${options.version}`)
      events.push('upgrade')
      if (isHeld) await new Promise((finish, fail) => Object.assign(window, { finish, fail }))
      await db.rpush('steps', 'done')
    }
    const onVersionChange = () => events.push('change')
    window.opening = minium.open({ ...options, upgrade, onVersionChange }).then(
      (db) => {
        window.db = db
        return 'open'
      },
      (error) => error.name,
    )
  }, options)

const outcomeOf = (page) => page.evaluate(() => opening)
const eventsOf = (page) => page.evaluate(() => events)

function testApp(site) {
  async function tabOf(version, more) {
    const page = await site.page()
    await startOpening(page, { name: site.name, version, ...more })
    if (more?.isHeld) await until(page, () => events.includes('upgrade'))
    else assert.equal(await outcomeOf(page), 'open')
    return page
  }
  const stepsIn = (page) => call(page, 'LRANGE', 'steps', 0, -1)
  const FIRST = ['0 to 1', 'done']

  test('transactions of three tabs lose no update, though the leader closes', async () => {
    const [leader, ...others] = [await site.tab(), await site.tab(), await site.tab({ reads: 'local' })]
    const counting = others.map((page) =>
      page.evaluate(() => {
        const increment = async (read, write) => write.set('n', Number(await read.get('n')) + 1)
        window.counted = Promise.all(Array.from({ length: 40 }, () => db.transaction(increment)))
      }),
    )
    await Promise.all(counting)
    await until(leader, async () => (await db.get('n')) > 0)
    await leader.close()
    for (const page of others) await page.evaluate(() => counted)
    assert.equal(await call(others[0], 'GET', 'n'), '80')
  })

  test('an upgrade runs once among tabs that open together, and ends the old ones', async () => {
    const old = [await tabOf(1), await tabOf(1, { reads: 'local' })]
    await old[1].evaluate(() => {
      window.acknowledged = 0
      window.writing = (async () => {
        for (;;) acknowledged = await db.incr('n')
      })().catch((error) => error.name)
    })
    const fresh = [await site.page(), await site.page(), await site.page()]
    await Promise.all(fresh.map((page) => startOpening(page, { name: site.name, version: 2 })))
    for (const page of fresh) assert.equal(await outcomeOf(page), 'open')
    assert.deepEqual(await stepsIn(fresh[0]), [...FIRST, '1 to 2', 'done'])
    assert.deepEqual((await Promise.all(fresh.map(eventsOf))).flat(), ['upgrade'])

    assert.equal(await old[1].evaluate(() => writing), 'StoreVersionError')
    const unanswered = (await call(fresh[1], 'GET', 'n')) - (await old[1].evaluate(() => acknowledged))
    assert.ok(unanswered === 0 || unanswered === 1, `${unanswered} writes were not answered`)
    for (const page of old) {
      await until(page, () => events.includes('change'))
      assert.equal((await call(page, 'SET', 'k', 'old')).error, 'StoreVersionError')
    }
    await startOpening(old[0], { name: site.name, version: 1 })
    assert.equal(await outcomeOf(old[0]), 'StoreVersionError')
    assert.equal(await call(fresh[2], 'GET', 'k'), null)
  })

  test('the old tabs go on after an upgrade that throws', async () => {
    const old = await tabOf(1)
    const upgrading = await tabOf(2, { isHeld: true })
    await old.evaluate(() => {
      window.steps = db.lrange('steps', 0, -1)
    })
    await upgrading.evaluate(() => fail(new RangeError()))
    assert.equal(await outcomeOf(upgrading), 'RangeError')
    assert.deepEqual(await old.evaluate(() => steps), FIRST)
    assert.deepEqual([await call(old, 'SET', 'k', 'v'), await eventsOf(old)], ['OK', ['upgrade']])
  })

  test('another tab starts the upgrade again if its tab dies', async () => {
    await (await tabOf(1)).close()
    const [upgrading, waiting] = [await tabOf(2, { isHeld: true }), await site.page()]
    await startOpening(waiting, { name: site.name, version: 2 })
    await upgrading.close()
    assert.equal(await outcomeOf(waiting), 'open')
    assert.deepEqual(await stepsIn(waiting), [...FIRST, '1 to 2', 'done'])
  })

  test('an upgrade that is stored as a snapshot is there when all tabs have closed', async () => {
    const first = await tabOf(1)
    await first.evaluate(async (name) => {
      const upgrade = (db) => db.set('large', new Uint8Array(6e6).fill(7))
      await minium.open({ name, version: 2, upgrade })
    }, site.name)
    await until(first, () => events.includes('change'))
    await first.close()
    const second = await tabOf(2)
    assert.deepEqual([await call(second, 'STRLEN', 'large'), await stepsIn(second)], [6e6, FIRST])
  })

  test('opening again in one page makes no new engine', async () => {
    const page = await site.tab()
    const outcome = await page.evaluate(async (name) => {
      let engines = 0
      for (const method of ['instantiate', 'instantiateStreaming']) {
        const original = WebAssembly[method]
        WebAssembly[method] = (...args) => {
          engines++
          return original(...args)
        }
      }
      for (let edit = 0; edit < 5; edit++) await (await minium.open({ name })).incr('edits')
      const again = engines
      await minium.open({ name: `${name}-other` })
      await db.close()
      return [again, engines > 0, await (await minium.open({ name })).get('edits')]
    }, site.name)
    assert.deepEqual(outcome, [0, true, '5'])
  })

  test('deleteStore tells every client why it has ended', async () => {
    const tabs = await site.tabs(2)
    for (const page of tabs) {
      await page.evaluate(() => {
        window.cause = new Promise((resolve) => db.onClose(({ name }) => resolve(name)))
      })
    }
    await tabs[1].evaluate((name) => minium.deleteStore({ name }), site.name)
    for (const page of tabs) assert.equal(await page.evaluate(() => cause), 'StoreDeletedError')
    assert.equal(await call(await site.tab(), 'DBSIZE'), 0)
  })
}

describe('an app in Chromium', { timeout: 300_000 }, () => {
  const site = useBrowser(launchChromium, { folder })
  testApp(site)

  test('deleteStore says that a dialog holds it up, and can be given up', async () => {
    const [leader, other] = [await site.tab(), await site.page()]
    await call(leader, 'SET', 'k', 'v')
    async function withDialog(during) {
      const shown = leader.waitForEvent('dialog')
      await leader.evaluate(() => void setTimeout(() => confirm()))
      const dialog = await shown
      await during()
      await dialog.dismiss()
    }
    await withDialog(async () => {
      const outcome = await other.evaluate((name) => {
        const controller = new AbortController()
        const options = { name, signal: controller.signal, onBlocked: () => controller.abort() }
        return minium.deleteStore(options).catch((error) => error.name)
      }, site.name)
      assert.equal(outcome, 'AbortError')
    })
    assert.equal(await call(leader, 'GET', 'k'), 'v')

    await withDialog(() =>
      other.evaluate(
        (name) =>
          new Promise((onBlocked) => {
            window.deletion = minium.deleteStore({ name, onBlocked })
          }),
        site.name,
      ),
    )
    await other.evaluate(() => deletion)
    assert.equal((await call(leader, 'GET', 'k')).error, 'StoreDeletedError')
  })
})

describe('an app in Firefox', { timeout: 300_000 }, () => testApp(useBrowser(launchFirefox, { folder })))

describe('an app in WebKit', { timeout: 300_000 }, () =>
  testApp(useBrowser(launchWebKit, { folder, isPrivate: true })),
)
