// A live query as the state that a user interface shows.
import type { LiveOptions, Minium } from '../api.js'
import { connectionClosed } from '../errors.js'

/**
 * `data` is the latest result. It stays through an error, but not after the client has ended. `error` is cleared by
 * the next result.
 */
export interface LiveState<T> {
  data: T | undefined
  error: Error | undefined
  /** Neither has come yet. */
  isLoading: boolean
}

/** A client, or the promise from `open` or `connect`. With none, the query waits. */
export type LiveSource = Minium | Promise<Minium> | null | undefined

export const LOADING: LiveState<never> = { data: undefined, error: undefined, isLoading: true }

/** Gives the listener each new state, until the returned function is called. `data` is what is shown at the start. */
export function watchState<T>(
  source: LiveSource,
  query: (db: Minium) => T | Promise<T>,
  listener: (state: LiveState<T>) => void,
  { throttle, data }: Pick<LiveOptions, 'throttle'> & { data?: T | undefined } = {},
): () => void {
  let isWanted = true
  const stops: (() => void)[] = []
  const show = (result: T | undefined, error?: Error): void => {
    data = result
    if (isWanted) listener({ data, error, isLoading: false })
  }
  const stop = (): void => {
    isWanted = false
    for (const it of stops) it()
  }
  // After a logout, the last user's data must leave the screen.
  const onClose = (cause: Error | undefined): void => {
    show(undefined, cause ?? connectionClosed())
    stop()
  }
  // Not at once, so that a trial subscription, as React's StrictMode makes, runs nothing.
  Promise.resolve(source)
    .then((db) => {
      if (!db || !isWanted) return
      stops.push(db.onClose(onClose))
      stops.push(
        db.live(query, (result) => show(result), { onError: (error) => show(data, error), throttle }),
      )
    })
    .catch((error: Error) => show(undefined, error))
  return stop
}
