// The engine as a file beside the bundle, which is the quickest to load.
import { readFile } from 'node:fs/promises'

export const compileBytes = (bytes: BufferSource): Promise<WebAssembly.Module> => WebAssembly.compile(bytes)

export async function loadModule(): Promise<WebAssembly.Module> {
  return compileBytes(await readFile(new URL('./minium.wasm', import.meta.url)))
}
