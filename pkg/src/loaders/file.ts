// The whole engine as a file beside the bundle, which is the quickest to load.
import { readFile, stat } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import type { Loader } from './loader.js'

const COMPILED = Symbol.for('minium.compiled')
/** Jest gives each test file its own globals and packages, but all share Node's functions. */
const shared = fileURLToPath as { [COMPILED]?: Map<string, WebAssembly.Module> }

export const loader: Loader = {
  compile: (bytes) => WebAssembly.compile(bytes),
  async load() {
    const path = fileURLToPath(new URL('./minium.wasm', import.meta.url).href)
    // The package may be upgraded under a runner that watches.
    const key = `${(await stat(path)).ctimeMs} ${path}`
    shared[COMPILED] ??= new Map()
    const module = shared[COMPILED].get(key) ?? (await WebAssembly.compile(await readFile(path)))
    shared[COMPILED].set(key, module)
    return module
  },
  parts: [],
}
