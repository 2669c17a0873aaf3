// minium/server: what `minium serve` does, inside a program.
export type { Login, UserLimits, Write } from './access/api.js'
export { serve } from './node/serve.js'
export type { ServeOptions, Server } from './node/serve-api.js'
