import type { Minium } from 'minium'
import { useLive } from 'minium/react'
import { createContext, use, useLayoutEffect, useState } from 'react'
import type { Bytes } from './bytes.ts'

interface OpenKey {
  /** Undefined while the panel is hidden, or has yet to connect. */
  db: Minium | undefined
  name: Bytes
  /** As TYPE gave it. */
  type: string | undefined
  /** Is told 1 when a query begins to wait for its first result, and -1 when that is over. */
  onLoading(change: number): void
}

export const OpenKeyContext = createContext<OpenKey>({
  db: undefined,
  name: new Uint8Array(),
  type: undefined,
  onLoading() {},
})

export const useOpenKey = (): OpenKey => use(OpenKeyContext)

/**
 * A live query of the open key. Its last result stays while there is no connection, so that an outage takes no editor
 * away from under the user.
 */
export function useValue<T>(
  query: (db: Minium, key: Bytes) => Promise<T>,
  deps: unknown[] = [],
  throttle = 100,
) {
  const { db, name, onLoading } = useOpenKey()
  const { data, error, isLoading } = useLive(db, (db) => query(db, name), deps, { throttle })
  const [last, setLast] = useState(data)
  if (data !== undefined && data !== last) setLast(data)
  const isBlank = isLoading && last === undefined
  useLayoutEffect(() => {
    if (!isBlank) return
    onLoading(1)
    return () => onLoading(-1)
  }, [isBlank, onLoading])
  return { data: data ?? last, error, isLoading }
}
