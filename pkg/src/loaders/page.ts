// In the worker that leads for a tab. The page has the loader that its bundler has made to work, so it is asked.
import { parts } from 'built:part-files'
import type { Loader } from './loader.js'

export const loader: Loader = {
  compile: (bytes) => WebAssembly.compile(bytes),
  load: (name) =>
    new Promise((resolve, reject) => {
      const hear = ({ data: [kind, part, answer] }: MessageEvent): void => {
        if (kind !== 'module' || part !== name) return
        removeEventListener('message', hear)
        if (typeof answer === 'string') reject(new Error(answer))
        else resolve(answer)
      }
      addEventListener('message', hear)
      postMessage(['module', name])
    }),
  parts,
}
