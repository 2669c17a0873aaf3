import { useMemo, useSyncExternalStore } from 'react'
import type { LiveOptions, Minium } from './api.js'

/** `data` is the latest result, which stays through an error. `error` is cleared by the next result. */
export interface LiveState<T> {
  data: T | undefined
  error: Error | undefined
  /** Neither has come yet. */
  isLoading: boolean
}

export interface UseLiveOptions extends Pick<LiveOptions, 'throttle'> {
  /** When `deps` change, show the old `data` until the new has come. */
  keepPrevious?: boolean | undefined
}

/** A client, or the promise from `open` or `connect`. With none, the query waits. */
export type LiveSource = Minium | Promise<Minium> | null | undefined

const LOADING = { data: undefined, error: undefined, isLoading: true }

/**
 * The result of a live query, which starts again when `db` or one of `deps` changes. On a server it does not run,
 * and the state is the same as in the browser's first render.
 */
export function useLive<T>(
  db: LiveSource,
  query: (db: Minium) => T | Promise<T>,
  deps: readonly unknown[] = [],
  { throttle, keepPrevious }: UseLiveOptions = {},
): LiveState<T> {
  // biome-ignore lint/correctness/useExhaustiveDependencies: one store's data is never shown as another's
  const latest = useMemo((): { data?: T } => ({}), [db])
  // biome-ignore lint/correctness/useExhaustiveDependencies: `deps` stand for the query, as they do for useEffect's
  const { subscribe, read } = useMemo(() => {
    let state: LiveState<T> = keepPrevious ? { ...LOADING, data: latest.data } : LOADING
    const subscribe = (render: () => void): (() => void) => {
      let isWanted = true
      let stop: (() => void) | undefined
      const onResult = (data: T): void => {
        latest.data = data
        state = { data, error: undefined, isLoading: false }
        render()
      }
      const onError = (error: Error): void => {
        state = { data: state.data, error, isLoading: false }
        render()
      }
      // Not at once, so that StrictMode's trial subscription runs nothing.
      Promise.resolve(db)
        .then((client) => {
          if (isWanted) stop = client?.live(query, onResult, { onError, throttle })
        })
        .catch((error: Error) => isWanted && onError(error))
      return () => {
        isWanted = false
        stop?.()
      }
    }
    return { subscribe, read: () => state }
  }, [db, throttle, ...deps])
  return useSyncExternalStore(subscribe, read, () => LOADING)
}
