import {
  type ComputedRef,
  computed,
  type MaybeRefOrGetter,
  shallowRef,
  toRaw,
  toValue,
  type WatchSource,
  watch,
  watchPostEffect,
} from 'vue'
import type { UseLiveOptions } from './adapters/live-options.js'
import type { Minium } from './api.js'
import { type LiveSource, type LiveState, LOADING, watchState } from './live/state.js'
import { NOT_STARTED, type SyncState, type UseSyncOptions, watchSync } from './sync/state.js'

export type { LiveSource, LiveState, SyncState, UseLiveOptions, UseSyncOptions }

export type LiveRefs<T> = { [Name in keyof LiveState<T>]: ComputedRef<LiveState<T>[Name]> }

/**
 * The result of a live query, which starts again when `db` or one of `deps` changes, and stops with the component or
 * effect scope. In a server render it does not run, and the state is the same as in the browser's first render.
 */
export function useLive<T>(
  db: MaybeRefOrGetter<LiveSource>,
  query: (db: Minium) => T | Promise<T>,
  deps: readonly WatchSource[] = [],
  { throttle, keepPrevious }: UseLiveOptions = {},
): LiveRefs<T> {
  const state = shallowRef<LiveState<T>>(LOADING)
  const show = (next: LiveState<T>): void => {
    state.value = next
  }
  // A server render would run an immediate watcher and never stop it, but it skips this effect.
  const hasStarted = shallowRef(false)
  watchPostEffect(() => {
    hasStarted.value = true
  })
  // A `ref` wraps a client in a proxy, through which its private fields cannot be reached. And Vue would
  // report the rejection of a promise that a watched getter returned.
  const source = computed((): LiveSource => toRaw(toValue(db)))
  watch([source, hasStarted, ...deps], ([now], [before], onCleanup) => {
    // One store's data is never shown as another's.
    const data = keepPrevious && now === before ? state.value.data : undefined
    show({ ...LOADING, data })
    onCleanup(watchState(now, query, show, { throttle, data }))
  })
  return {
    data: computed(() => state.value.data),
    error: computed(() => state.value.error),
    isLoading: computed(() => state.value.isLoading),
  }
}

export type SyncRefs = { [Name in keyof SyncState]: ComputedRef<SyncState[Name]> }

/**
 * Syncs the store with a server for as long as the component or effect scope lasts, and gives the link with its status.
 * It starts again when `db` or `url` changes, and waits while one is missing.
 */
export function useSync(
  db: MaybeRefOrGetter<LiveSource>,
  url: MaybeRefOrGetter<string | null | undefined>,
  options: UseSyncOptions = {},
): SyncRefs {
  const state = shallowRef(NOT_STARTED)
  const show = (next: SyncState): void => {
    state.value = next
  }
  const [source, address] = [computed((): LiveSource => toRaw(toValue(db))), computed(() => toValue(url))]
  // A server render skips this effect.
  watchPostEffect((onCleanup) => {
    show(NOT_STARTED)
    onCleanup(watchSync(source.value, address.value, () => options, show))
  })
  return {
    link: computed(() => state.value.link),
    online: computed(() => state.value.online),
    pending: computed(() => state.value.pending),
    error: computed(() => state.value.error),
  }
}
