import type { Serving } from './transport.js'
import { SERVING } from './transport.js'

export function servingOf(db: unknown): Serving {
  const serving = (Object(db) as { [SERVING]?: Serving })[SERVING]
  if (!serving) throw new TypeError('The store must be one that open() gave')
  return serving
}
