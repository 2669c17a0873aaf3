// The tarball in a plain Worker, bundled with Wrangler's conditions, on workerd.
import assert from 'node:assert/strict'
import { cpSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { buildSync } from 'esbuild'
import workerd from 'workerd'
import { outputIn, projectWithTarball } from '../support/project.mjs'

const WORKER = `import { result } from './src/result.mjs'
export default { test: async () => console.log(await result()) }`

test('both engines run in a Worker with no compatibility flags', () => {
  const project = projectWithTarball()
  cpSync(new URL('../toolchains/project/src', import.meta.url), join(project, 'src'), { recursive: true })
  const { metafile } = buildSync({
    absWorkingDir: project,
    stdin: { contents: WORKER, resolveDir: project },
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    loader: { '.wasm': 'copy' },
    outfile: 'worker.js',
    metafile: true,
  })
  const modules = Object.keys(metafile.outputs)
    .filter((file) => file.endsWith('.wasm'))
    .map((file) => `(name = "${file}", wasm = embed "${file}")`)
  const config = `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [(name = "main", worker = (
      compatibilityDate = "2025-01-01",
      modules = [(name = "worker.js", esModule = embed "worker.js"), ${modules.join(', ')}]
    ))]);`
  writeFileSync(join(project, 'config.capnp'), config)
  assert.equal(outputIn(project, workerd.default, 'test', 'config.capnp'), 'Åda 42 null')
})
