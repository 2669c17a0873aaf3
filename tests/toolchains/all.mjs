// The tarball in each toolchain, none of which has a configuration file. Run by `npm run test:toolchains`.
import assert from 'node:assert/strict'
import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { servePackage } from '../../scripts/lib/browsers.mjs'
import { HOST, scratchDir, startProgram } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { findNpmTools, findRuntime } from '../../scripts/toolchain.mjs'
import { launchBrowser, startVite, VITE } from '../support/browser.mjs'
import { outputIn, projectWithTarball, typeErrorsIn } from '../support/project.mjs'

const EXPECTED = 'Åda 42 null'
const LEAST_SIZE_OF_LUA = 150_000
const ESBUILD = join(root, 'node_modules/.bin/esbuild')

// Below the tools, so that the project finds them as it would its own packages.
const tools = findNpmTools()
const project = mkdtempSync(join(tools, 'project-'))
after(() => rmSync(project, { recursive: true }))
projectWithTarball(project)
cpSync(new URL('project', import.meta.url), project, { recursive: true })

const node24 = findRuntime('node')
const run = (...command) => outputIn(project, ...command)
const tool = (name, ...args) => run(node24, join(tools, 'bin', name), ...args)

const newPage = async (t) => (await launchBrowser(t)).newPage()

/** Resolves to the first line that the page logs, and rejects at its first error. */
async function firstLog(page, url) {
  const logged = new Promise((resolve, reject) => {
    page.on('console', (message) => message.type() === 'log' && resolve(message.text()))
    page.on('pageerror', reject)
  })
  const [line] = await Promise.all([logged, page.goto(url)])
  return line
}

/**
 * The page at `url` runs src/core.mjs. A script must then make it fetch Lua: as .wasm files, or else within scripts. A store
 * with `worker: true` must run one too.
 */
async function checkOnDemand(t, url, extension) {
  const page = await newPage(t)
  assert.equal(await firstLog(page, url), 'OK')
  const responses = []
  page.on('response', (response) => responses.push(response))
  assert.equal(await page.evaluate(() => db.eval("return redis.call('get', 'name')", 0)), 'Åda')
  const files = responses.filter((response) => new URL(response.url()).pathname.endsWith(extension))
  const bodies = await Promise.all(files.map((response) => response.body()))
  assert.ok(
    bodies.some((body) => body.length > LEAST_SIZE_OF_LUA),
    `it fetched only ${responses.map((response) => response.url())}`,
  )
  const inWorker = async () => (await openStore({ name: 'other', worker: true })).eval('return 7', 0)
  assert.equal(await page.evaluate(inWorker), 7)
  assert.equal(page.workers().length, 1)
}

/** Gives the URL of a page that runs a script, is not isolated by COOP and COEP, and may not use `eval`. */
async function pageWith(t, folder, script, workers = "'none'") {
  const server = await servePackage({
    folder,
    page: `<!doctype html><meta charset="utf-8"><script type="module" src="/${script}"></script>`,
    headers: {
      'content-security-policy': `default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src ${workers}`,
    },
  })
  t.after(server.close)
  return server.url
}

for (const [name, program, options, permissions] of [
  [`Node ${process.versions.node}`, process.execPath, [], []],
  ['Node 24', node24, [], []],
  ['Bun', findRuntime('bun'), ['--no-install'], []],
  ['Deno', findRuntime('deno'), ['run', '--no-prompt'], ['--allow-all']],
]) {
  describe(name, () => {
    test('import', () => assert.equal(run(program, ...options, 'src/import.mjs'), EXPECTED))
    test('require', () => assert.equal(run(program, ...options, ...permissions, 'src/require.cjs'), EXPECTED))
    test('a directory, through minium/ioredis', () => {
      const command = [program, ...options, ...permissions, 'src/stored.mjs', scratchDir()]
      assert.deepEqual([run(...command), run(...command)], ['1', '2'])
    })
  })
}

describe('a part loads on demand', () => {
  test('with no bundler', async (t) =>
    checkOnDemand(t, await pageWith(t, project, 'src/plain.mjs', 'blob:'), '.wasm'))

  for (const [mode, extension] of [
    ['dev', '.js'],
    ['preview', '.wasm'],
  ]) {
    test(`with vite ${mode}`, async (t) => {
      if (mode === 'preview') run(process.execPath, VITE, 'build')
      const { url, kill } = await startVite(project, mode)
      t.after(() => kill())
      await checkOnDemand(t, url, extension)
    })
  }

  test('with webpack', async (t) => {
    const folder = scratchDir()
    tool('webpack', './src/on-demand.mjs', '--mode=production', '-o', folder)
    await checkOnDemand(t, await pageWith(t, folder, 'main.js', 'blob:'), '.wasm')
  })

  // Without --splitting, esbuild puts whatever a program may import into one file.
  test('with esbuild', async (t) => {
    const folder = scratchDir()
    run(ESBUILD, 'src/on-demand.mjs', '--bundle', '--splitting', '--format=esm', `--outdir=${folder}`)
    await checkOnDemand(t, await pageWith(t, folder, 'on-demand.js', 'blob:'), '.js')
  })
})

for (const [name, bundle] of Object.entries({
  esbuild: (entry, platform, folder) =>
    run(ESBUILD, entry, '--bundle', `--platform=${platform}`, `--outfile=${folder}/main.js`),
  webpack: (entry, platform, folder) =>
    tool(
      'webpack',
      entry,
      '--mode=production',
      `--target=${platform.replace('browser', 'web')}`,
      '-o',
      folder,
    ),
})) {
  describe(name, () => {
    for (const entry of ['./src/import.mjs', './src/require.cjs']) {
      test(`${entry} for a browser`, async (t) => {
        const folder = scratchDir()
        bundle(entry, 'browser', folder)
        assert.equal(await firstLog(await newPage(t), await pageWith(t, folder, 'main.js')), EXPECTED)
      })

      test(`${entry} for Node`, () => {
        const folder = scratchDir()
        bundle(entry, 'node', folder)
        assert.equal(outputIn(folder, process.execPath, 'main.js'), EXPECTED)
      })
    }
  })
}

for (const environment of ['node', 'jsdom']) {
  test(`Jest with ${environment}`, () => void tool('jest', '--env', environment, 'jest.spec'))
  test(`Vitest with ${environment}`, () =>
    void tool('vitest', 'run', '--environment', environment, 'vitest.spec'))
}

for (const bundler of ['turbopack', 'webpack']) {
  test(`Next.js with ${bundler}`, async (t) => {
    tool('next', 'build', `--${bundler}`)
    const start = [join(tools, 'bin/next'), 'start', '--hostname', HOST, '--port', '0']
    const { match, kill } = await startProgram(node24, start, /Local:\s+(http\S+)[\s\S]*Ready/, project)
    t.after(() => kill())
    const textOf = async (path) => (await fetch(match[1] + path)).text()
    await t.test('client', async (t) =>
      assert.equal(await firstLog(await newPage(t), `${match[1]}/client`), EXPECTED),
    )
    await t.test('a part loads on demand', (t) => checkOnDemand(t, `${match[1]}/on-demand`, '.wasm'))
    await t.test('server', async () => assert.ok((await textOf('/server')).includes(`<p>${EXPECTED}</p>`)))
    await t.test('one module opens a store in the server render and in the browser', async (t) => {
      assert.ok((await textOf('/shared')).includes('<p>Loading</p>'))
      const page = await newPage(t)
      await page.goto(`${match[1]}/shared`)
      await page.getByText('Åda').waitFor()
      assert.deepEqual(
        await page.evaluate(async () => (await indexedDB.databases())[0].name),
        'minium:shared',
      )
    })
    await t.test('edge', async () => assert.equal(await textOf('/edge'), EXPECTED))
  })
}

test("an app's code compiles with the newest TypeScript", () => {
  assert.equal(typeErrorsIn(project, node24, join(tools, 'bin/tsc')), '')
})

test('publint finds nothing', () => {
  assert.match(tool('publint', 'node_modules/minium', '--pack=false', '--strict'), /All good/)
})

test('the types are right for every resolver', () => {
  const tarball = run('npm', 'pack', '--ignore-scripts', '--silent', './node_modules/minium')
  // A .wasm file has no types.
  tool(
    'attw',
    tarball,
    '--exclude-entrypoints',
    'minium.wasm',
    'lite/minium.wasm',
    'commands.json',
    'cloudflare',
  )
  // workerd has no `require`.
  tool('attw', tarball, '--profile', 'esm-only', '--entrypoints', 'cloudflare')
})
