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

/** Avoids `setTimeout`, which waits 1 to 4 ms, and a second in a hidden tab. */
export function afterEventLoop(callback: () => void): void {
  if (typeof setImmediate === 'function') {
    setImmediate(callback)
    return
  }
  const { port1, port2 } = new MessageChannel()
  port1.onmessage = () => {
    port1.close()
    callback()
  }
  port2.postMessage(null)
}
