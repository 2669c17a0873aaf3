// The user's ioredis. It is loaded by its parts, because the name `ioredis` may be mocked with this very entry.
import { createRequire } from 'node:module'

/** Resolves as ioredis's own files do. */
export const load = createRequire(createRequire(import.meta.url).resolve('ioredis/built/Redis.js'))

export function loadPart<T>(name: string): T {
  return load(`./${name}.js`).default
}
