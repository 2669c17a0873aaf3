// Workers on real workerd, for the tests and the benchmark.
import { copyFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { build } from 'esbuild'
import { HOST, scratchDir, startProgram } from './servers.mjs'
import { root } from './system.mjs'

/** @type {{default: string, version: string}} */
export const workerd = createRequire(import.meta.url)('workerd')

/**
 * Bundles a Worker as wrangler does, and runs it. It can reach nothing but this machine.
 * @param {string} entry its path, absolute or in the checkout
 * @param {object} [options]
 * @param {Record<string, string>} [options.objects] the class of each Durable Object binding
 * @param {Record<string, string>} [options.vars]
 * @param {string} [options.dir] where the objects' data is kept
 * @param {string} [options.date] the compatibility date
 * @param {string[]} [options.inject] modules that run first
 * @param {string} [options.minium] the folder of the package, if not this checkout
 */
export async function startWorker(
  entry,
  { objects = {}, vars = {}, dir = scratchDir(), date = '2026-01-01', inject = [], minium = root } = {},
) {
  const folder = scratchDir()
  await build({
    entryPoints: [resolve(root, entry)],
    inject: inject.map((path) => resolve(root, path)),
    // The checkout's package.json says that no module has side effects.
    ignoreAnnotations: inject.length > 0,
    outfile: join(folder, 'worker.js'),
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    alias: { 'minium/cloudflare': join(minium, 'pkg/dist/cloudflare.js') },
    external: ['cloudflare:*', '*.wasm'],
  })
  copyFileSync(join(minium, 'pkg/dist/minium.wasm'), join(folder, 'minium.wasm'))
  const bindings = [
    ...Object.entries(objects).map(
      ([name, type]) => `(name = "${name}", durableObjectNamespace = "${type}")`,
    ),
    ...Object.entries(vars).map(([name, text]) => `(name = "${name}", text = ${JSON.stringify(text)})`),
  ]
  const namespaces = Object.values(objects).map(
    (type) => `(className = "${type}", uniqueKey = "${type}", enableSql = true)`,
  )
  writeFileSync(
    join(folder, 'config.capnp'),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [(name = "worker.js", esModule = embed "worker.js"), (name = "minium.wasm", wasm = embed "minium.wasm")],
          compatibilityDate = "${date}",
          bindings = [${bindings}],
          durableObjectNamespaces = [${namespaces}],
          durableObjectStorage = (localDisk = "disk"),
        )),
        (name = "disk", disk = (path = ${JSON.stringify(dir)}, writable = true)),
        (name = "internet", network = (allow = ["127.0.0.1/32"])),
      ],
      sockets = [(name = "http", address = "${HOST}:0", http = (), service = "main")],
    );`,
  )
  const args = ['serve', 'config.capnp', '--control-fd=1']
  const started = await startProgram(workerd.default, args, /"port":(\d+)/, folder)
  const address = `${HOST}:${started.match[1]}`
  return { ...started, dir, http: `http://${address}`, ws: `ws://${address}` }
}
