// The whole engine as an imported module, for edge runtimes, which compile wasm only when it is deployed.
import module from 'built:wasm-module'
import type { Loader } from './loader.js'

export const loader: Loader = {
  async compile() {
    throw new TypeError('This runtime cannot compile wasm: the option "wasm" must be a WebAssembly.Module')
  },
  load: async () => module,
  parts: [],
}
