import Module, { createRequire } from 'node:module'

/** The part of Node's CommonJS loader that runs a file. `import` of a CommonJS package goes through it too. */
interface Loader {
  load?(this: NodeJS.Module, filename: string): void
}

/** Calls `visit` for each CommonJS file that has run in this thread, and for each later one as soon as it has. */
export function forEachModule(visit: (filename: string, exports: unknown) => void): void {
  const loader = Module.prototype as Loader
  const { load } = loader
  // The pools vmThreads and vmForks have a loader of their own. To go on would let tests reach real servers.
  if (!load)
    throw new Error("minium/vitest needs Node's own module loader: use the pool 'forks' or 'threads'")
  loader.load = function (filename) {
    load.call(this, filename)
    visit(filename, this.exports)
  }
  for (const [filename, module] of Object.entries(createRequire(import.meta.url).cache))
    if (module?.loaded) visit(filename, module.exports)
}
