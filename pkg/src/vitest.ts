// minium/vitest, for `import`. Vitest passes a setup file through Vite, which is slow for a large one and in a DOM
// environment gives the engine's file an http URL. So this one is small, and has Node load the rest.
import { createRequire } from 'node:module'
import type * as setup from './vitest-setup.js'

export const storeAt: typeof setup.storeAt = createRequire(import.meta.url)('./vitest.cjs').storeAt
