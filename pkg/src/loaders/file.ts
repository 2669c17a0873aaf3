// The whole engine as a file beside the bundle, which is the quickest to load.
import { readFile } from 'node:fs/promises'
import type { Loader } from './loader.js'

export const loader: Loader = {
  compile: (bytes) => WebAssembly.compile(bytes),
  load: async () => WebAssembly.compile(await readFile(new URL('./minium.wasm', import.meta.url))),
  parts: [],
}
