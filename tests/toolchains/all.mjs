// The tarball in each toolchain, none of which has a configuration file. Run by `npm run test:toolchains`.
import assert from 'node:assert/strict'
import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { after, describe, test } from 'node:test'
import { servePackage } from '../../scripts/lib/browsers.mjs'
import { HOST, scratchDir, startProgram } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { findNpmTools, findRuntime } from '../../scripts/toolchain.mjs'
import { launchBrowser } from '../support/browser.mjs'
import { outputIn, projectWithTarball } from '../support/project.mjs'

const EXPECTED = 'Åda 42 null'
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

/** Resolves to the first line that the page logs, and rejects at its first error. */
async function firstLog(t, url) {
  const page = await (await launchBrowser(t)).newPage()
  const logged = new Promise((resolve, reject) => {
    page.on('console', (message) => message.type() === 'log' && resolve(message.text()))
    page.on('pageerror', reject)
  })
  const [line] = await Promise.all([logged, page.goto(url)])
  return line
}

/** Runs a script in a page that is not isolated by COOP and COEP, and may not use `eval`. */
async function inBrowser(t, folder, script) {
  const server = await servePackage({
    folder,
    page: `<!doctype html><meta charset="utf-8"><script type="module" src="/${script}"></script>`,
    headers: { 'content-security-policy': "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'" },
  })
  t.after(server.close)
  return firstLog(t, server.url)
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

test('a plain module script', async (t) => assert.equal(await inBrowser(t, project, 'src/plain.mjs'), 'Åda'))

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
        assert.equal(await inBrowser(t, folder, 'main.js'), EXPECTED)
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
    await t.test('client', async (t) => assert.equal(await firstLog(t, `${match[1]}/client`), EXPECTED))
    await t.test('server', async () => assert.ok((await textOf('/server')).includes(`<p>${EXPECTED}</p>`)))
    await t.test('edge', async () => assert.equal(await textOf('/edge'), EXPECTED))
  })
}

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
