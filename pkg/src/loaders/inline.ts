// The whole engine within the bundle, for a server whose bundler would leave a file behind.
import packed from 'built:wasm-gzip-base64'
import { compilePacked } from './base64.js'
import type { Loader } from './loader.js'

export const loader: Loader = {
  compile: (bytes) => WebAssembly.compile(bytes),
  load: () => compilePacked(packed),
  parts: [],
}
