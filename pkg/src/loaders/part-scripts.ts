// The core within the bundle and each part as a script, since some bundlers would leave .wasm files behind.
import { parts } from 'built:part-files'
import { scriptOf } from 'built:part-scripts'
import { onDemand } from '../on-demand.js'
import { compilePacked } from './base64.js'
import type { Loader } from './loader.js'
import { loader as fromFiles } from './part-files.js'

const imports: Record<string, () => Promise<{ default: string }>> = {}

const fromScripts: Loader = {
  compile: (bytes) => WebAssembly.compile(bytes),
  async load(name) {
    imports[name] ??= onDemand(scriptOf[name])
    return compilePacked((await imports[name]()).default)
  },
  parts,
}

// Vite has no condition of its own in `exports`. Its build emits the files, fills this in and drops the scripts.
export const loader =
  (import.meta as { env?: { PROD?: boolean } }).env?.PROD === true ? fromFiles : fromScripts
