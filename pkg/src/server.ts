// minium/server: what `minium serve` does, inside a program.
export { serve } from './node/serve.js'
export type { ServeOptions, Server } from './node/serve-api.js'
