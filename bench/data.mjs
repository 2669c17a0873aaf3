// What workloads make their data with.

const FILL_BATCH = 5000

/** The contenders of a workload that need not pass through every interface, because one like it does. */
export const IN_NODE = /^(Minium( sync)?|minium\/ioredis|ioredis-mock|js-redis-server)$/

/** Visits every index in a scattered order: the stride is prime and divides no size. */
export const scattered = (/** @type {number} */ n, /** @type {number} */ size) => (n * 7919) % size

/** @type {<T>(length: number, item: (i: number) => T) => T[]} */
export const range = (length, item) => Array.from({ length }, (_, i) => item(i))

/** @type {(prefix: string, length: number, count: number) => string[]} */
export const numbered = (prefix, length, count) =>
  // Through JSON, so that the strings are flat, as those read from a request or a file are.
  JSON.parse(JSON.stringify(range(count, (i) => prefix + String(i).padStart(length - prefix.length, '0'))))

/** @type {(head: [string, ...string[]], entries: (string | number)[][]) => import('./workloads.mjs').Plan['fill']} */
export const inBatches = (head, entries) =>
  range(Math.ceil(entries.length / FILL_BATCH), (i) => [
    ...head,
    ...entries.slice(i * FILL_BATCH, (i + 1) * FILL_BATCH).flat(),
  ])
