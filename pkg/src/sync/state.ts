// A link as the state that a user interface shows.
import type { Rejection, SyncLink, SyncOptions, SyncStatus } from '../api.js'
import type { LiveSource } from '../live/state.js'

export interface SyncState extends Omit<SyncStatus, 'error'> {
  /** Undefined until the link has started. */
  link: SyncLink | undefined
  /** The link's error, or why it could not start, which has no `code`. */
  error: (Error & Partial<Pick<NonNullable<SyncStatus['error']>, 'code'>>) | undefined
}

export interface UseSyncOptions extends SyncOptions {
  /** Gets each write that the server has rejected. Without it, those stay stored. */
  onRejected?: ((rejection: Rejection) => void) | undefined
}

export const NOT_STARTED: SyncState = { link: undefined, online: false, pending: 0, error: undefined }

/**
 * Keeps a link, and gives the listener each new state, until the returned function is called. It uses the latest
 * `token` and `onRejected` that `options` gives, and the other options of the start.
 */
export function watchSync(
  source: LiveSource,
  url: string | null | undefined,
  options: () => UseSyncOptions,
  listener: (state: SyncState) => void,
): () => void {
  let isWanted = true
  let stopLink = (): void => {}
  const latestToken = (): string | Promise<string> => {
    const { token = '' } = options()
    return typeof token === 'function' ? token() : token
  }
  const start = async (): Promise<void> => {
    // Not at once, so that a trial subscription, as React's StrictMode makes, starts nothing.
    const db = await source
    if (!db || !url || !isWanted) return
    const { onRejected, token, ...rest } = options()
    const link = await db.syncWith(url, { ...rest, token: token === undefined ? undefined : latestToken })
    if (!isWanted) return link.stop()
    const show = (status: SyncStatus): void => listener({ link, ...status })
    const stops = [link.onStatus(show), link.stop.bind(link)]
    if (onRejected) stops.push(link.onRejected((rejection) => options().onRejected?.(rejection)))
    stopLink = () => {
      for (const stop of stops) stop()
    }
    show(link.status)
  }
  start().catch((error: Error) => isWanted && listener({ ...NOT_STARTED, error }))
  return () => {
    isWanted = false
    stopLink()
  }
}
