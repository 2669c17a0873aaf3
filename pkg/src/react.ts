import { useEffect, useMemo, useRef, useSyncExternalStore } from 'react'
import type { LiveOptions, Minium } from './api.js'
import { type LiveSource, type LiveState, LOADING, watchState } from './live/state.js'
import { NOT_STARTED, type SyncState, type UseSyncOptions, watchSync } from './sync/state.js'

export type { LiveSource, LiveState, SyncState, UseSyncOptions }

export interface UseLiveOptions extends Pick<LiveOptions, 'throttle'> {
  /** When `deps` change, show the old `data` until the new has come. */
  keepPrevious?: boolean | undefined
}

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
  const latest = useMemo((): { data?: T | undefined } => ({}), [db])
  // biome-ignore lint/correctness/useExhaustiveDependencies: `deps` stand for the query, as they do for useEffect's
  const { subscribe, read } = useMemo(() => {
    let state: LiveState<T> = keepPrevious ? { ...LOADING, data: latest.data } : LOADING
    const subscribe = (render: () => void): (() => void) => {
      const show = (next: LiveState<T>): void => {
        latest.data = next.data
        state = next
        render()
      }
      return watchState(db, query, show, { throttle, data: state.data })
    }
    return { subscribe, read: () => state }
  }, [db, throttle, ...deps])
  return useSyncExternalStore(subscribe, read, () => LOADING)
}

/**
 * Syncs the store with a server while the component is mounted, and gives the link with its status. It waits while
 * `db` or `url` is missing. A new `token` or `onRejected` takes effect without a new link.
 */
export function useSync(
  db: LiveSource,
  url: string | null | undefined,
  options: UseSyncOptions = {},
): SyncState {
  const latest = useRef(options)
  useEffect(() => {
    latest.current = options
  })
  const { token, username, password, local, onRejected } = options
  const terms = JSON.stringify([token === undefined, username, password, local, !onRejected])
  // biome-ignore lint/correctness/useExhaustiveDependencies: `terms` stands for the options that need a new link
  const { subscribe, read } = useMemo(() => {
    let state = NOT_STARTED
    const subscribe = (render: () => void): (() => void) => {
      const show = (next: SyncState): void => {
        state = next
        render()
      }
      return watchSync(db, url, () => latest.current, show)
    }
    return { subscribe, read: () => state }
  }, [db, url, terms])
  return useSyncExternalStore(subscribe, read, () => NOT_STARTED)
}
