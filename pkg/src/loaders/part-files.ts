// The core and each part as a file of its own, which compiles while it arrives.
import { parts, urlOf } from 'built:part-files'
import type { Loader } from './loader.js'

/** A file is asked for twice only after a failure, which the browser's cache may have kept. */
const asked = new Set<string>()

export const loader: Loader = {
  compile: (bytes) => WebAssembly.compile(bytes),
  async load(name) {
    const cache = asked.has(name) ? 'reload' : 'default'
    asked.add(name)
    const response = await fetch(urlOf[name](), { cache })
    if (!response.ok) throw new Error(`${response.url} gave HTTP ${response.status}`)
    // Browsers stream only this type, which not every server knows.
    return response.headers.get('content-type') === 'application/wasm'
      ? WebAssembly.compileStreaming(response)
      : WebAssembly.compile(await response.arrayBuffer())
  },
  parts,
}
