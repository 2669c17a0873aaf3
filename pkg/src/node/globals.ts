// The bundles for Node use these in place of the globals, which Jest's jsdom hides and fake timers stop.
export { setImmediate } from 'node:timers'
export { TextDecoder, TextEncoder } from 'node:util'

export function queueMicrotask(callback: () => void): void {
  Promise.resolve().then(callback)
}
