import type { PartName } from '../generated/parts.js'

/** One way to get the package's own engine. The build gives each bundle one. */
export interface Loader {
  compile(bytes: BufferSource): Promise<WebAssembly.Module>
  /** With no `parts`, the core is the whole engine. */
  load(name: 'core' | PartName): Promise<WebAssembly.Module>
  /** Those that it can fetch. */
  parts: readonly PartName[]
}
