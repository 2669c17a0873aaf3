/**
 * Gives the benchmark a store's first reply, with the milliseconds since the navigation.
 * @param {() => Promise<unknown>} writeAndRead
 */
export function report(writeAndRead) {
  Object.assign(window, { outcome: writeAndRead().then((reply) => ({ reply, ms: performance.now() })) })
}
