// The bundles for edge runtimes use this in place of the global, which workerd lacks and Vercel's only throws.
export function setImmediate(callback: () => void): void {
  setTimeout(callback)
}
