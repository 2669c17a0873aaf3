import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { launchChromium } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { PROMPT_SYNC } from '../differential/replicas.mjs'
import { bridgeFor, networkTo, redisCli, redisFor, relayFor, TOKEN } from '../network/support.mjs'
import { call, open, until, useBrowser } from '../tabs/support.mjs'
import { parseInfo } from './support.mjs'

const follow = (page, url, password) =>
  page.evaluate(([url, password]) => db.replicaof(url, { password }), [url, password])
const untilValue = (page, key, value) =>
  until(page, async ([key, value]) => (await db.get(key)) === value, [key, value])

describe('replicas in Chromium', { timeout: 120_000 }, () => {
  const site = useBrowser(launchChromium)
  const allowed = () => ({ 'allow-origin': site.server.url })

  async function redisBehindBridge(t) {
    const redis = await redisFor(t, { ...PROMPT_SYNC, requirepass: 'secret' })
    const network = await networkTo(t, (await bridgeFor(t, redis.tcp, allowed())).url)
    const cli = (...args) => redisCli(redis.port, '-a', 'secret', ...args)
    const syncs = async () => {
      const info = parseInfo(await cli('INFO'))
      return [info.sync_full, info.sync_partial_ok, info.connected_slaves].map(Number)
    }
    return { network, cli, syncs }
  }

  test('a tab follows Redis, reads offline after a reload, and catches up by a partial resync', async (t) => {
    const { network, cli, syncs } = await redisBehindBridge(t)
    await cli('EVAL', "for i = 1, 20000 do redis.call('ZADD', 'board', i, i) end", '0')
    const tab = await site.tab()
    await follow(tab, network.url, 'secret')
    await until(tab, async () => (await db.zcard('board')) === 20_000)
    await cli('SET', 'k', 'before')
    await untilValue(tab, 'k', 'before')

    network.isDown = true
    network.cut()
    await cli('SET', 'k', 'while away')
    await tab.reload()
    await open(tab, { name: site.name })
    assert.deepEqual([await call(tab, 'GET', 'k'), await call(tab, 'ZCARD', 'board')], ['before', 20_000])
    assert.match((await call(tab, 'DEL', 'k')).message, /^READONLY/)
    await follow(tab, network.url, 'secret')
    await until(tab, async () => /Cannot connect/.test((await db.replication()).error))

    network.isDown = false
    await untilValue(tab, 'k', 'while away')
    assert.deepEqual(await syncs(), [1, 1, 1])
  })

  test('tabs share one link, which survives a handover, and their own copies follow a full sync', async (t) => {
    const { network, cli, syncs } = await redisBehindBridge(t)
    await cli('SET', 'k', 'synced')
    const [leader, other] = [await site.tab(), await site.tab({ reads: 'local' })]
    await call(leader, 'SET', 'old', 1)
    await other.evaluate(async () => {
      window.states = []
      await db.onReplication(({ link }) => states.push(link))
    })
    await follow(other, network.url, 'secret')
    await until(other, () => db.sync.get('k') === 'synced' && states.at(-1) === 'connected')
    assert.equal(await other.evaluate(() => db.sync.get('old')), null)

    await leader.close()
    await cli('SET', 'k', 'after')
    await until(other, () => db.sync.get('k') === 'after' && states.at(-1) === 'connected')
    assert.deepEqual(await syncs(), [1, 1, 1])
  })

  test('one profile replicates from another through the relay, and redis-cli writes to both', async (t) => {
    const relay = await relayFor(t, allowed())
    const [, primary] = await site.tabs(2)
    await primary.evaluate(
      async ([url, token]) => {
        for (let i = 0; i < 40; i++)
          await db.set(`large:${i}`, crypto.getRandomValues(new Uint8Array(65_000)))
        await db.expose(url, { token })
      },
      [relay.url, TOKEN],
    )
    const profile = await launchChromium(scratchDir())
    t.after(() => profile.close())
    const replica = await profile.newPage()
    await replica.goto(site.server.url)
    await open(replica, { name: site.name })
    await follow(replica, relay.url, TOKEN)
    await until(replica, async () => (await db.dbsize()) === 40)
    assert.equal(await call(replica, 'DIGEST', 'large:39'), await call(primary, 'DIGEST', 'large:39'))

    assert.equal(await redisCli(relay.port, '-a', TOKEN, 'SET', 'k', 'from the shell'), 'OK')
    assert.equal(await call(primary, 'GET', 'k'), 'from the shell')
    assert.deepEqual(await call(primary, 'WAITAOF', 1, 1, 0), [1, 1])
    assert.equal(await call(replica, 'GET', 'k'), 'from the shell')
  })
})
