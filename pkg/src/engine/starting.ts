// From compiled modules to an instance that is ready for its storage.
import type { PartName } from '../generated/parts.js'
import { type InitOptions, type Instance, instantiate } from './instance.js'
import { bitsOf, OFFERED, prefetch, withModule } from './parts.js'

export async function ownEngine(preload: readonly PartName[]): Promise<Instance> {
  const bits = bitsOf(preload)
  prefetch(bits)
  const instance = await instantiate(await withModule('core', (module) => module))
  instance.exports.offer_parts(OFFERED)
  const failure = await instance.parts.load(bits)
  if (failure) throw failure
  return instance
}

export async function initialize(
  instance: Instance,
  options: InitOptions,
  now: () => number,
  cpuTime?: () => number[],
): Promise<Instance> {
  const failure = await instance.parts.load(instance.bindings.parts_for_config(options.config))
  if (failure) throw failure
  instance.bindings.init(options, now, cpuTime)
  return instance
}

/** All that another thread needs in order to make an instance. */
export interface Recipe {
  options: InitOptions
  preload: readonly PartName[]
  /** What the option `wasm` gave. */
  module: WebAssembly.Module | undefined
}
