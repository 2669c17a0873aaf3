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
  /** The package's own engine. */
  export function loadModule(): Promise<WebAssembly.Module>
  export function compileBytes(bytes: BufferSource): Promise<WebAssembly.Module>
}

declare module 'built:wasm-module' {
  const module: WebAssembly.Module
  export default module
}

declare module 'built:wasm-gzip-base64' {
  const base64: string
  export default base64
}
