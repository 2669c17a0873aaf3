import assert from 'node:assert/strict'
import { test } from 'node:test'
import { transformSync } from 'esbuild'
import { startSentinelGroup } from 'minium/testing'
import { servePackage } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { miniumFor, relayFor, TOKEN } from '../network/support.mjs'
import { launchBrowser, visit } from '../support/browser.mjs'
import { pagesIn } from './pages.mjs'
import { compile, samplesOf } from './samples.mjs'

/** The pages whose samples run, with what those take for granted besides a `db`, a `password` and a `token`. */
const GIVEN = {
  'README.md': '',
  'docs/aggregation.md': `
    await db.call('FT.CREATE', 'books', 'PREFIX', 1, 'book:', 'SCHEMA', 'title', 'TEXT', 'kind', 'TAG', 'price', 'NUMERIC')
    await db.hset('book:1', { title: 'The Quiet Harbor', kind: 'novel', price: 12 })
    await db.hset('book:2', { title: 'Harbor Birds', kind: 'guide', price: 30 })
    await db.hset('book:3', { title: 'Winter Garden', kind: 'novel', price: 9 })`,
  'docs/api.md': '',
  'docs/collections.md': `
    const React = await load('react'), { defineCollection } = await load('minium/collections')
    const indexes = { status: 'tag', labels: 'tag', votes: 'number', title: 'text', 'author.name': 'tag' }
    const issues = defineCollection('issue', { indexes })
    await issues(db).put([
      { id: '1', status: 'open', labels: ['ui', 'bug'], votes: 5, title: 'Crash', author: { name: 'Ada' } },
      { id: '2', status: 'closed', labels: ['bug'], votes: 1, title: 'Slow start' },
    ])`,
  'docs/configuration.md': '',
  'docs/differences.md': '',
  'docs/json.md': `await db.json.set('issue:1', '$', { title: 'Crash', votes: 1, tags: ['ui', 'bug'] })`,
  'docs/limits.md': '',
  'docs/live.md': "const React = await load('react')",
  'docs/network.md': '',
  'docs/packaging.md': '',
  'docs/persistence.md': `
    for (let n = 0; n < 1200; n++) await db.set(n, n)
    const file = new Blob([await db.export()])`,
  'docs/recipes.md': 'const upload = () => {}, api = { getUser() {}, putUser() {} }',
  'docs/replication.md': '',
  'docs/rest.md': '',
  'docs/scripting.md': '',
  'docs/search.md': `
    await db.call('FT.CREATE', 'shelf', 'PREFIX', 1, 'book:', 'SCHEMA', 'title', 'TEXT', 'kind', 'TAG')
    await db.hset('book:2', { title: 'A Winter Walk', kind: 'nature' })`,
  'docs/sentinel.md': '',
  'docs/sharding.md': 'const env = { STORE: { getByName: (name) => shardUrls[name] } }',
  'docs/sketches.md': '',
  'docs/sync.md': `const React = await load('react'), authenticate = () => {}`,
  'docs/tabs.md': '',
  'docs/timeseries.md': '',
  'docs/transactions.md': '',
  'docs/upgrades.md': '',
  'docs/users.md': `
    const getToken = () => 't', findSession = () => ({ userId: 'ada', expiresAt: Date.now() + 60_000 })`,
}

const needsOtherHost = ({ code }) => /^(jest\.|vi\.|test\(|export class)/m.test(code)

/** A sample that only defines a component is rendered. */
function ending({ loader, code }) {
  if (code.includes('createClient(')) return 'client.destroy()'
  if (!loader.endsWith('x')) return 'await db.close()'
  const [, component] = /^function (\w+)/m.exec(code)
  return `(await load('react-dom/server')).renderToString(<${component} db={db} />)`
}

async function sentinelFor(t) {
  const login = { config: { requirepass: TOKEN }, watch: { 'auth-pass': TOKEN } }
  const group = await startSentinelGroup({ name: 'app', replicas: 0, sentinels: 1, ...login })
  t.after(() => group.close())
  return group
}

test("the docs' samples run, and give what their comments say", async (t) => {
  const site = await servePackage()
  t.after(site.close)
  const flags = { 'allow-origin': new URL(site.url).origin }
  const [server, relay, browser, withoutPassword, group, ...shards] = await Promise.all([
    miniumFor(t, { ...flags, requirepass: TOKEN }),
    relayFor(t, flags),
    launchBrowser(t),
    miniumFor(t),
    sentinelFor(t),
    ...[...'abcde'].map(async (name) => [name, (await miniumFor(t)).url]),
  ])

  function urlFor({ code }) {
    if (code.includes('.expose(')) return relay.url
    if (code.includes('upstream:')) return withoutPassword.tcp
    if (code.includes('sentinels:')) return group.sentinels[0].url
    return code.includes('@upstash') ? withoutPassword.url.replace(/^ws/, 'http') : server.url
  }

  async function runInBrowser(source) {
    const page = await visit(browser, site.url)
    try {
      const load = async (name) =>
        name === 'minium/collections' ? import('/pkg/dist/collections.js') : minium
      return await page.evaluate(`(${source})(${load})`)
    } finally {
      await page.close()
    }
  }

  let checked = 0
  for (const [page, given] of Object.entries(GIVEN)) {
    for (const sample of samplesOf(page).filter((sample) => !needsOtherHost(sample))) {
      await t.test(sample.name, async () => {
        const code = sample.code
          .replace(/'(wss?|rediss?|http):\/\/.*?'/g, `'${urlFor(sample)}'`)
          .replace("'minium/cloudflare'", "'minium'")
          .replace(/'\.\/data'/g, JSON.stringify(scratchDir()))
        const before = `
          const { open } = await load('minium'), db = await open(), password = '${TOKEN}', token = password
          const shardUrls = ${JSON.stringify(Object.fromEntries(shards))}
          ${given}`
        const source = compile({ ...sample, code }, { before, after: ending(sample) })
        // The README's comes first, and leaves the store that later ones salvage.
        const isForBrowser = /open\(\{\s+name:/.test(code)
        const run = isForBrowser
          ? runInBrowser
          : () => new Function(`return ${source}`)()((name) => import(name))
        for (const [actual, claimed] of JSON.parse(await run(source))) {
          assert.deepEqual(actual, claimed)
          checked++
        }
      })
    }
  }
  assert.ok(checked >= 15, `only ${checked} results were checked`)
})

test('the samples that are parts of larger programs compile too', () => {
  for (const { name, code, loader } of pagesIn(root).flatMap(samplesOf))
    transformSync(code, { loader, sourcefile: name })
})
