/** A longer timeout would fire at once. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1

/** Resolves early if the signal aborts. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer)
      signal.removeEventListener('abort', wake)
      resolve()
    }
    const timer = setTimeout(wake, signal.aborted ? 0 : Math.min(ms, MAX_TIMEOUT_MS))
    signal.addEventListener('abort', wake)
  })
}
