// The engine as an imported module, for edge runtimes, which compile wasm only when it is deployed.
import module from 'built:wasm-module'

export async function compileBytes(): Promise<WebAssembly.Module> {
  throw new TypeError('This runtime cannot compile wasm: the option "wasm" must be a WebAssembly.Module')
}

export const loadModule = async (): Promise<WebAssembly.Module> => module
