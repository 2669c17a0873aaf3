import type { Serving } from '../session/transport.js'
import { SERVING } from '../session/transport.js'

export function servingOf(db: unknown): Serving {
  const serving = (Object(db) as { [SERVING]?: Serving })[SERVING]
  if (!serving) throw new TypeError('The store must be one that open() gave')
  return serving
}
