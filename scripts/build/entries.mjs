// The package's entries. Their bundles, their declarations and package.json's `exports` all come from here.

/**
 * @typedef {'minium' | 'lite'} EngineName
 *
 * @typedef {object} Bundle
 * @property {string} file its path in pkg/dist; `.cjs` makes it CommonJS
 * @property {string} source its module in pkg/src
 * @property {'node' | 'web' | 'edge'} host
 * @property {EngineName} [engine] `minium` by default
 * @property {'file' | 'inline' | 'import' | 'import?module' | 'part-files' | 'part-scripts' | 'page'} [wasm] its module in
 *   pkg/src/loaders; `inline` by default
 * @property {boolean} [isSplit] whether what loads on demand is in files of its own, under `chunksOf`
 * @property {boolean} [isClass] whether `require` gives the default export, with the others as its properties
 * @property {boolean} [isNamespace] whether `require` also gives the properties of the default export
 *
 * @typedef {{[condition: string]: Bundle | Conditions}} Conditions the first that a resolver has wins
 */

/** Each engine's folder in pkg/dist. */
export const FOLDERS = { minium: '', lite: 'lite/' }

/**
 * `open` and the rest, for every runtime.
 * @param {EngineName} engine
 * @returns {Conditions}
 */
function store(engine) {
  /** @type {(file: string, source: string, host: Bundle['host'], wasm: Bundle['wasm']) => Bundle} */
  const bundle = (file, source, host, wasm) => ({ file: FOLDERS[engine] + file, source, host, engine, wasm })
  const web = { ...bundle('web-portable.js', 'web', 'web', 'part-scripts'), isSplit: true }
  const selfContained = bundle('node-inline.js', 'node', 'node', 'inline')
  const required = bundle('node.cjs', 'node', 'node', 'file')
  return {
    workerd: bundle('workerd.js', 'worker', 'edge', 'import'),
    'edge-light': bundle('edge-light.js', 'web', 'edge', 'import?module'),
    // Deno would need a permission to read the file.
    deno: selfContained,
    // Only bundlers have `module`, and they would leave the file behind.
    node: { module: selfContained, import: bundle('node.js', 'node', 'node', 'file'), require: required },
    // It is known to emit the files that a script names. A page with no bundler uses this bundle too.
    webpack: { ...bundle('web.js', 'web', 'web', 'part-files'), isSplit: true },
    module: web,
    // What is left is Jest with jsdom, which is Node although it says that it is a browser.
    require: required,
    default: web,
  }
}

/**
 * `connect` with no engine. The conditions are those of `store`.
 * @returns {Conditions}
 */
function client() {
  /** @type {(file: string, source: string, host: Bundle['host']) => Bundle} */
  const bundle = (file, source, host) => ({ file: `client/${file}`, source: `client-${source}`, host })
  const web = { ...bundle('web.js', 'web', 'web'), isSplit: true }
  const required = bundle('node.cjs', 'node', 'node')
  return {
    workerd: bundle('workerd.js', 'worker', 'edge'),
    'edge-light': bundle('edge-light.js', 'web', 'edge'),
    node: { require: required, default: bundle('node.js', 'node', 'node') },
    module: web,
    require: required,
    default: web,
  }
}

/**
 * One module, for `import` and for `require`.
 * @type {(source: string, traits: Omit<Bundle, 'file' | 'source'>) => Conditions}
 */
const dual = (source, traits) => ({
  require: { file: `${source}.cjs`, source, ...traits },
  default: { file: `${source}.js`, source, ...traits },
})

/**
 * `serve`. As in `store`, bundlers and Deno get the engine inline.
 * @returns {Conditions}
 */
function server() {
  /** @type {Bundle} */
  const selfContained = { file: 'server-inline.js', source: 'server', host: 'node', wasm: 'inline' }
  return { deno: selfContained, module: selfContained, ...dual('server', { host: 'node', wasm: 'file' }) }
}

/**
 * A long `put` waits for the event loop, which edge runtimes do in a way of their own.
 * @returns {Conditions}
 */
function collections() {
  /** @type {Bundle} */
  const edge = { file: 'collections-edge.js', source: 'collections', host: 'edge' }
  return { workerd: edge, 'edge-light': edge, ...dual('collections', { host: 'web' }) }
}

/** @type {Bundle} */
const CLOUDFLARE = { file: 'cloudflare.js', source: 'cloudflare', host: 'edge', wasm: 'import' }

/** @type {Record<string, Conditions>} */
export const ENTRIES = {
  '.': store('minium'),
  './lite': store('lite'),
  './client': client(),
  // It runs only in workerd, but TypeScript does not know that condition.
  './cloudflare': { workerd: CLOUDFLARE, default: CLOUDFLARE },
  './ioredis': dual('ioredis', { host: 'node', wasm: 'file', isClass: true }),
  './node-redis': dual('node-redis', { host: 'node', wasm: 'file', isNamespace: true }),
  './collections': collections(),
  './react': dual('react', { host: 'web' }),
  './recipes': dual('recipes', { host: 'web' }),
  './server': server(),
  './testing': dual('testing', { host: 'node', wasm: 'file' }),
  './vitest': {
    require: { file: 'vitest.cjs', source: 'vitest-setup', host: 'node', wasm: 'file' },
    default: { file: 'vitest.js', source: 'vitest', host: 'node' },
  },
  './storage': dual('storage', { host: 'web' }),
  './keyv': dual('keyv', { host: 'web' }),
  './unstorage': dual('unstorage', { host: 'web' }),
  './vue': dual('vue', { host: 'web' }),
  './svelte': dual('svelte', { host: 'web' }),
}

/** @type {Bundle} */
export const CLI = { file: 'cli.js', source: 'cli', host: 'node', wasm: 'file' }

/** @type {Bundle} What a server starts for `io-threads`. */
export const IO_THREAD = { file: 'io-thread.js', source: 'io-thread', host: 'node' }

/** Files of pkg/dist that are exported under their own paths. */
const FILES = ['minium.wasm', 'lite/minium.wasm', 'commands.json']

/** @type {(target: Bundle | Conditions) => target is Bundle} */
const isBundle = (target) => 'file' in target

/** @type {(target: Bundle | Conditions) => Bundle[]} */
export const bundlesOf = (target) =>
  isBundle(target) ? [target] : [...new Set(Object.values(target).flatMap(bundlesOf))]

/** @param {Bundle} bundle */
export const isCommonJs = ({ file }) => file.endsWith('.cjs')

/**
 * The folder in pkg/dist that has a split bundle's other files.
 * @param {Bundle} bundle
 */
export const chunksOf = ({ file }) => file.replace(/\.js$/, '-chunks')

/** @param {Bundle} bundle */
export function typesOf(bundle) {
  if (!isCommonJs(bundle)) return `types/${bundle.source}.d.ts`
  return `types/${bundle.source}${bundle.isClass ? '-class' : ''}.d.cts`
}

/** @type {(target: Bundle | Conditions) => object} */
function renderTarget(target) {
  if (isBundle(target))
    return { types: `./pkg/dist/${typesOf(target)}`, default: `./pkg/dist/${target.file}` }
  return Object.fromEntries(Object.entries(target).map(([name, inner]) => [name, renderTarget(inner)]))
}

/** The fields of package.json that name the entries. */
export function renderManifestFields() {
  const subpaths = Object.entries(ENTRIES).filter(([path]) => path !== '.')
  // TypeScript's `node10` resolution does not read `exports`.
  const oldTypes = subpaths.map(([path, conditions]) => {
    const bundles = bundlesOf(conditions)
    return [path.slice(2), [`./pkg/dist/${typesOf(bundles.find(isCommonJs) ?? bundles[0])}`]]
  })
  return {
    typesVersions: { '*': Object.fromEntries(oldTypes) },
    exports: {
      ...renderTarget(ENTRIES),
      ...Object.fromEntries(FILES.map((file) => [`./${file}`, `./pkg/dist/${file}`])),
      './package.json': './package.json',
    },
  }
}
