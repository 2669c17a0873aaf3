// Modules that scripts/build/engine.mjs makes from the compiled engine.

declare module 'built:glue' {
  /** A copy of wasm-bindgen's glue, for one instance. */
  export function createGlue(): {
    imports: WebAssembly.Imports
    /** Starts the instance and returns its bindings. */
    attach(exports: WebAssembly.Exports): unknown
  }
}

declare module 'built:wasm-base64' {
  const base64: string
  export default base64
}
