// The bundle for Vercel's edge runtime uses this in place of the global, which there only throws.
export function setImmediate(callback: () => void): void {
  setTimeout(callback)
}
