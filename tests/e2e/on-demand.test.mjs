// What a page fetches of the package's JavaScript, and what happens when a fetch fails.
import assert from 'node:assert/strict'
import { cpSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { after, before, describe, test } from 'node:test'
import { shard } from 'minium'
import { launchChromium, launchFirefox } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { launchWebKit } from '../../scripts/lib/webkit.mjs'
import { clientFor, miniumFor, redisCli } from '../network/support.mjs'
import { siteFor, VITE, visit } from '../support/browser.mjs'
import { outputIn, projectWithTarball } from '../support/project.mjs'
import { eventually } from '../support/stores.mjs'

const unavailable = () => ({ status: 503 })

const project = projectWithTarball()

/** Gives the folders of a page that has these exports as `minium`: built by Vite, and with no bundler. */
function appsOf(name, specifier, names, file) {
  const app = join(project, name)
  const pageOf = (from) =>
    `<!doctype html><script type="module">import { ${names} } from '${from}'; window.minium = { ${names} }</script>`
  const plain = scratchDir()
  cpSync(join(project, 'node_modules/minium/pkg/dist'), plain, { recursive: true })
  writeFileSync(join(plain, 'index.html'), pageOf(`./${file}`))
  mkdirSync(app)
  writeFileSync(join(app, 'index.html'), pageOf(specifier))
  outputIn(app, process.execPath, VITE, 'build')
  return { 'built by Vite': join(app, 'dist'), 'with no bundler': plain }
}

const clientApps = appsOf('client', 'minium/client', 'connect', 'client/web.js')
const storeApps = appsOf('store', 'minium', 'open, connect, shard', 'web.js')

for (const [name, launch] of Object.entries({
  Chromium: launchChromium,
  Firefox: launchFirefox,
  WebKit: launchWebKit,
})) {
  describe(`in ${name}`, { timeout: 300_000 }, () => {
    let browser
    before(async () => {
      browser = await launch(scratchDir())
    })
    after(() => browser.close())

    test('minium/client runs commands and hears messages', async (t) => {
      const site = await siteFor(t, clientApps['built by Vite'])
      const server = await miniumFor(t, { 'allow-origin': site.url })
      const page = await visit(browser, site.url)
      const results = await page.evaluate(async (url) => {
        const db = await minium.connect(url)
        const heard = await new Promise((resolve) =>
          db.subscribe('news', resolve).then(() => db.publish('news', 'hello')),
        )
        await db.multi().set('k', 'é').hset('h', { a: 1 }).exec()
        const seen = await new Promise((resolve) => db.live((db) => db.hgetall('h'), resolve))
        return [heard, seen, await db.get('k')]
      }, server.url)
      assert.deepEqual(results, ['hello', { a: '1' }, 'é'])
    })

    for (const [kind, folder] of Object.entries(clientApps)) {
      test(`minium/client fetches the code for a cluster again after a failure, ${kind}`, async (t) => {
        const site = await siteFor(t, folder)
        const node = await miniumFor(t, { 'allow-origin': site.url, 'cluster-enabled': 'yes' })
        await redisCli(node.port, 'CONFIG', 'SET', 'cluster-announce-url', node.url)
        await redisCli(node.port, 'CLUSTER', 'ADDSLOTSRANGE', '0', '16383')
        await eventually(async () => (await redisCli(node.port, 'CLUSTER', 'INFO')).includes('state:ok'))
        const page = await visit(browser, site.url)
        // Only a client of a cluster splits this by slot.
        const count = (url) =>
          minium.connect(url).then(
            (db) => db.exists('a', 'b'),
            ({ name }) => name,
          )
        site.intercept = unavailable
        assert.equal(await page.evaluate(count, node.url), 'LoadError')
        site.intercept = undefined
        assert.equal(await page.evaluate(count, node.url), 0)
      })
    }

    for (const [kind, options] of Object.entries({ 'in memory': {}, 'in IndexedDB': { name: 'app' } })) {
      test(`calls keep their order behind one whose part has to be fetched, ${kind}`, async (t) => {
        const site = await siteFor(t, storeApps['built by Vite'])
        const page = await visit(browser, site.url)
        const results = await page.evaluate(async (options) => {
          const db = await minium.open(options)
          const blocked = await Promise.all([
            db.xread('BLOCK', 0, 'STREAMS', 's', '$'),
            db.xadd('s', '1-1', 'a', 'b'),
          ])
          const heard = []
          await Promise.all([
            db.geoadd('g', 1, 1, 'a'),
            db.publish('c', 'before'),
            db.subscribe('c', (it) => heard.push(it)),
          ])
          await db.publish('c', 'after')
          const [, file] = await Promise.all([db.eval("redis.call('set', 'k', 'v')", 0), db.export()])
          const copy = await minium.open()
          await copy.import(file)
          return [blocked, heard, await copy.get('k')]
        }, options)
        assert.deepEqual(results, [[[['s', [['1-1', ['a', 'b']]]]], '1-1'], ['after'], 'v'])
      })
    }

    test('a page whose shards are all remote fetches the engine only to change their map', async (t) => {
      const site = await siteFor(t, storeApps['with no bundler'])
      const urls = {}
      for (const name of 'ab') urls[name] = (await miniumFor(t, { 'allow-origin': site.url })).url
      const home = await clientFor(t, urls.a)
      await (await shard({ a: home })).mset('k', 'stays', 'x', 'moves')
      const page = await visit(browser, site.url)
      await page.evaluate(async (urls) => {
        window.db = await minium.shard(['a'], { open: (name) => minium.connect(urls[name]) })
      }, urls)
      assert.doesNotMatch([...site.fetched.keys()].join(), /\.wasm/)
      const grow = () =>
        db.addShard('b').then(
          async () => [db.shardOf('x'), await db.mget('k', 'x')],
          ({ name }) => name,
        )
      site.intercept = unavailable
      assert.equal(await page.evaluate(grow), 'LoadError')
      site.intercept = undefined
      assert.deepEqual(await page.evaluate(grow), ['b', ['stays', 'moves']])
    })

    for (const [kind, folder] of Object.entries(storeApps)) {
      test(`a failed fetch fails only the call that needs it, ${kind}`, async (t) => {
        const site = await siteFor(t, folder)
        const server = await miniumFor(t, { 'allow-origin': site.url })
        const page = await visit(browser, site.url)
        await page.evaluate(async () => {
          window.db = await minium.open()
          await db.set('n', 0)
        })
        const useAll = (url) =>
          Promise.all(
            [db.import('SET k v\r\n'), minium.connect(url), db.incr('n')].map((call) =>
              call.then(
                () => 'done',
                ({ name }) => name,
              ),
            ),
          )
        site.intercept = unavailable
        for (let tries = 0; tries < 2; tries++)
          assert.deepEqual(await page.evaluate(useAll, server.url), ['LoadError', 'LoadError', 'done'])
        assert.deepEqual(await page.evaluate(() => db.mget('k', 'n')), [null, '2'])
        site.intercept = undefined
        assert.deepEqual(await page.evaluate(useAll, server.url), ['done', 'done', 'done'])
        assert.deepEqual(await page.evaluate(() => db.mget('k', 'n')), ['v', '3'])
      })
    }
  })
}
