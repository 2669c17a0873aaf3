import { readable, toStore } from 'svelte/store'
import type { UseLiveOptions } from './adapters/live-options.js'
import type { Minium } from './api.js'
import { type LiveSource, type LiveState, LOADING, watchState } from './live/state.js'
import { NOT_STARTED, type SyncState, type UseSyncOptions, watchSync } from './sync/state.js'

export type { LiveSource, LiveState, SyncState, UseLiveOptions, UseSyncOptions }

/** A readable store. Svelte's own type cannot be named from CommonJS. */
export interface LiveStore<T> {
  subscribe(listener: (state: LiveState<T>) => void): () => void
}

type Inputs = readonly [LiveSource, ...unknown[]]

const areSame = (a: Inputs, b: Inputs): boolean =>
  a.length === b.length && a.every((it, index) => Object.is(it, b[index]))

/**
 * A store with the result of a live query. It runs while the store has subscribers, and starts again when `db` or one of
 * `deps` changes. In a server render it does not run, and the state is the same as in the browser's first render.
 */
export function useLive<T>(
  db: LiveSource | (() => LiveSource),
  query: (db: Minium) => T | Promise<T>,
  deps: () => readonly unknown[] = () => [],
  { throttle, keepPrevious }: UseLiveOptions = {},
): LiveStore<T> {
  if (typeof deps !== 'function') throw new TypeError('"deps" must be a function, such as () => [id]')
  const inputs = toStore((): Inputs => [typeof db === 'function' ? db() : db, ...deps()])
  return readable<LiveState<T>>(LOADING, (set) => {
    let running: { inputs: Inputs; stop(): void } | undefined
    let shown: T | undefined
    const show = (state: LiveState<T>): void => {
      shown = state.data
      set(state)
    }
    const unsubscribe = inputs.subscribe((now) => {
      if (running && areSame(running.inputs, now)) return
      running?.stop()
      // One store's data is never shown as another's.
      const data = keepPrevious && running?.inputs[0] === now[0] ? shown : undefined
      show({ ...LOADING, data })
      running = { inputs: now, stop: watchState(now[0], query, show, { throttle, data }) }
    })
    return () => {
      unsubscribe()
      running?.stop()
    }
  })
}

export interface SyncStore {
  subscribe(listener: (state: SyncState) => void): () => void
}

/** A store with a link and its status. It syncs while it has subscribers, and not in a server render. */
export function useSync(db: LiveSource, url: string, options: UseSyncOptions = {}): SyncStore {
  return readable(NOT_STARTED, (set) => {
    set(NOT_STARTED)
    return watchSync(db, url, () => options, set)
  })
}
