import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { transformSync } from 'esbuild'
import { servePackage } from '../../scripts/lib/browsers.mjs'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { miniumFor, relayFor, TOKEN } from '../network/support.mjs'
import { launchBrowser, visit } from '../support/browser.mjs'
import { compile, samplesOf } from './samples.mjs'

/** The pages whose samples run, with what those take for granted besides a `db`, a `password` and a `token`. */
const GIVEN = {
  'README.md': '',
  'docs/api.md': '',
  'docs/configuration.md': '',
  'docs/live.md': "const React = await load('react')",
  'docs/network.md': '',
  'docs/persistence.md': `
    for (let n = 0; n < 1200; n++) await db.set(n, n)
    const file = new Blob([await db.export()])`,
  'docs/recipes.md': 'const upload = () => {}, api = { getUser() {}, putUser() {} }',
  'docs/replication.md': '',
  'docs/scripting.md': '',
  'docs/tabs.md': '',
  'docs/testing.md': '',
}

const needsTestRunner = ({ code }) => /^(jest\.|vi\.|test\()/m.test(code)

/** A sample that only defines a component is rendered. */
function ending({ loader, code }) {
  if (code.includes('createClient(')) return 'client.destroy()'
  if (!loader.endsWith('x')) return 'await db.close()'
  const [, component] = /^function (\w+)/m.exec(code)
  return `(await load('react-dom/server')).renderToString(<${component} db={db} />)`
}

test("the docs' samples run, and give what their comments say", async (t) => {
  const site = await servePackage()
  t.after(site.close)
  const flags = { 'allow-origin': new URL(site.url).origin }
  const [server, relay, browser] = await Promise.all([
    miniumFor(t, { ...flags, requirepass: TOKEN }),
    relayFor(t, flags),
    launchBrowser(t),
  ])

  async function runInBrowser(source) {
    const page = await visit(browser, site.url)
    try {
      return await page.evaluate(`(${source})(async () => minium)`)
    } finally {
      await page.close()
    }
  }

  let checked = 0
  for (const [page, given] of Object.entries(GIVEN)) {
    for (const sample of samplesOf(page).filter((sample) => !needsTestRunner(sample))) {
      await t.test(sample.name, async () => {
        const code = sample.code
          .replace(
            /'(wss?|rediss?):\/\/.*?'/g,
            `'${sample.code.includes('.expose(') ? relay.url : server.url}'`,
          )
          .replace(/'\.\/data'/g, JSON.stringify(scratchDir()))
        const before = `
          const { open } = await load('minium'), db = await open(), password = '${TOKEN}', token = password
          ${given}`
        const source = compile({ ...sample, code }, { before, after: ending(sample) })
        // The README's comes first, and leaves the store that later ones salvage.
        const isForBrowser = /open\(\{ name:/.test(code)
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
  assert.ok(checked >= 12, `only ${checked} results were checked`)
})

test('the samples that are parts of larger programs compile too', () => {
  const pages = readdirSync(join(root, 'docs')).filter((file) => file.endsWith('.md'))
  for (const { name, code, loader } of pages.flatMap((file) => samplesOf(`docs/${file}`)))
    transformSync(code, { loader, sourcefile: name })
})
