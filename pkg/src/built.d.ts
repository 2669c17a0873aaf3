// Modules that scripts/build makes or chooses for each bundle.

declare module 'built:glue' {
  /** A copy of wasm-bindgen's glue, for one instance. */
  export function createGlue(): {
    imports: WebAssembly.Imports
    /** Starts the instance and returns its bindings. */
    attach(exports: WebAssembly.Exports): unknown
  }
}

/** One of loaders/. */
declare module 'built:loader' {
  export const loader: import('./loaders/loader.js').Loader
}

/** leader-thread.ts, bundled. */
declare module 'built:leader-script' {
  const script: string
  export default script
}

declare module 'built:part-files' {
  type PartName = import('./generated/parts.js').PartName
  export const parts: PartName[]
  export const urlOf: Record<'core' | PartName, () => URL>
}

declare module 'built:part-scripts' {
  type PartName = import('./generated/parts.js').PartName
  export const scriptOf: Record<'core' | PartName, () => Promise<{ default: string }>>
}

declare module 'built:wasm-module' {
  const module: WebAssembly.Module
  export default module
}

declare module 'built:wasm-gzip-base64' {
  const base64: string
  export default base64
}
