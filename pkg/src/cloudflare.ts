export { MiniumObject, type ObjectOptions } from './cloudflare/object.js'
export * from './worker.js'
