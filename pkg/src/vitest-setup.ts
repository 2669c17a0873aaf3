// minium/vitest: a setup file. Every ioredis and node-redis client that is made after it reaches a store in this
// process, whichever package makes it. `vi.mock` cannot do that, as it leaves alone what dependencies load.
import { forEachModule } from './vitest/loaded-modules.js'
import { redirect } from './vitest/redirect.js'

export { storeAt } from './mock/addresses.js'

// Without isolation, Vitest runs a setup file again in the same process for each test file.
const IS_SET_UP = Symbol.for('minium.vitest')

if (!(IS_SET_UP in process)) {
  forEachModule(redirect)
  Object.defineProperty(process, IS_SET_UP, { value: true })
}
