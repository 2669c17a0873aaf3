export type { Login, UserLimits, Write } from './access/api.js'
export { MiniumObject, type ObjectOptions } from './cloudflare/object.js'
export * from './worker.js'
