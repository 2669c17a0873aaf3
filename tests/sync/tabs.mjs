// A device whose store several tabs share.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually } from '../support/stores.mjs'
import { call, open, until } from '../tabs/support.mjs'
import { FORBIDDEN, serverFor } from './support.mjs'

const sync = (page, { url }, token = 'writer') =>
  page.evaluate(
    async ([url, token]) => {
      window.link = await db.syncWith(url, { token })
    },
    [url, token],
  )

const confirmed = (page) => page.evaluate(() => link.confirmed())

/** As the browser does when the network is back. */
async function comeOnline(server, page) {
  await server.comeUp()
  await page.evaluate(() => void dispatchEvent(new Event('online')))
}

export function testSync(site) {
  const start = (t) => serverFor(t, { allowOrigin: new URL(site.server.url).origin })

  test('pending writes and rejections outlast a reload', async (t) => {
    const [server, page] = [await start(t), await site.tab()]
    await sync(page, server)
    await call(page, 'SET', 'p:bad', FORBIDDEN)
    await confirmed(page)
    server.goDown()
    await call(page, 'INCR', 'p:n')

    await page.goto(`${site.server.url}again`)
    await open(page, { name: site.name })
    await sync(page, server)
    const state = await page.evaluate(async () => {
      const { commands } = await new Promise((resolve) => link.onRejected(resolve))
      return [commands[0].slice(1), link.status.pending, await db.get('p:n'), await link.isPending('p:n')]
    })
    assert.deepEqual(state, [['p:bad', FORBIDDEN], 1, '1', true])
    await comeOnline(server, page)
    await confirmed(page)
    assert.equal(await server.db.get('p:n'), '1')
  })

  test('tabs share one queue and one connection, and a logout ends all their links', async (t) => {
    const server = await start(t)
    server.goDown()
    const tabs = [await site.tab(), await site.tab(), await site.tab({ reads: 'local' })]
    const [leader, other, copy] = tabs
    for (const tab of [other, copy]) await sync(tab, server)
    await call(leader, 'INCR', 'p:n')
    const write = async () => [await db.incr('p:n'), link.status.pending, await db.isPending('p:n')]
    assert.deepEqual(await other.evaluate(write), [2, 2, true])
    assert.deepEqual(await copy.evaluate(write), [3, 3, true])

    await server.db.set('p:n', 10)
    await comeOnline(server, copy)
    assert.equal(await copy.evaluate(() => link.confirmed().then(() => db.sync.get('p:n'))), '13')
    assert.equal((await server.db.client('LIST')).trim().split('\n').length, 2)

    await other.evaluate(() => link.logout())
    await until(copy, () => link.status.error?.code === 'LEFT' && db.sync.get('p:n') === null)
  })

  test('a handover under way applies each write once, and the wait for them goes on', async (t) => {
    const server = await start(t)
    const [leader, other] = await site.tabs(2)
    for (const tab of [leader, other]) await sync(tab, server)
    await confirmed(other)
    server.network.losesReplies = true
    await other.evaluate(async () => {
      for (let n = 0; n < 20; n++) await db.incr('p:n')
      window.waiting = link.confirmed()
    })
    await eventually(async () => (await server.db.get('p:n')) === '20')
    server.network.isDown = true
    await leader.close()
    server.network.cut()
    await call(other, 'INCR', 'p:n')
    await comeOnline(server, other)
    await other.evaluate(() => waiting.then(() => link.confirmed()))
    assert.deepEqual([await server.db.get('p:n'), await call(other, 'GET', 'p:n')], ['21', '21'])
  })
}

/** These do not depend on the browser. */
export function testSyncInOneBrowser(site) {
  const start = (t) => serverFor(t, { allowOrigin: new URL(site.server.url).origin })

  test('a hidden tab leaves a rejection for the tab that is shown', async (t) => {
    const server = await start(t)
    const tabs = await site.tabs(2)
    const [hidden, shown] = tabs
    await hidden.evaluate(() => void Object.defineProperty(document, 'hidden', { value: true }))
    const listen = () => {
      window.heard = []
      link.onRejected(({ commands }) => heard.push(commands[0][1]))
    }
    for (const tab of tabs) await sync(tab, server)
    await hidden.evaluate(listen)
    for (const key of ['p:a', 'p:b']) {
      await call(shown, 'SET', key, FORBIDDEN)
      await confirmed(hidden)
    }
    await shown.evaluate(listen)
    for (const tab of tabs)
      assert.deepEqual(await tab.evaluate(() => link.confirmed().then(() => heard)), ['p:a', 'p:b'])
  })

  test("a tab's stale token does not keep out another's good one", async (t) => {
    const server = await start(t)
    const [leader, other] = await site.tabs(2)
    await sync(leader, server, 'unknown')
    await until(leader, () => link.status.error?.code === 'LOGIN')
    await sync(other, server)
    await until(leader, () => link.status.online || !dispatchEvent(new Event('online')))
  })
}
