import { useCallback, useEffect, useEffectEvent, useRef, useState, useSyncExternalStore } from 'react'

/** A value that changes when a target dispatches an event. */
export function useEvent<T>(target: EventTarget, type: string, read: () => T): T {
  const subscribe = useCallback(
    (onChange: () => void) => {
      target.addEventListener(type, onChange)
      return () => target.removeEventListener(type, onChange)
    },
    [target, type],
  )
  return useSyncExternalStore(subscribe, read)
}

/** Reads from a source each second, while there is one. A read that fails leaves the last value. */
export function usePoll<S, T>(
  source: S | undefined,
  read: (source: S, last?: T) => Promise<T>,
): T | undefined {
  const [value, setValue] = useState<T>()
  const readNow = useEffectEvent((from: S) => read(from, value))
  useEffect(() => {
    if (source === undefined) return
    let timer: ReturnType<typeof setTimeout>
    let isWanted = true
    const poll = async (): Promise<void> => {
      const next = await readNow(source).catch(() => undefined)
      if (!isWanted) return
      if (next !== undefined)
        setValue((last) => (JSON.stringify(last) === JSON.stringify(next) ? last : next))
      timer = setTimeout(poll, 1000)
    }
    poll()
    return () => {
      isWanted = false
      clearTimeout(timer)
    }
  }, [source])
  return value
}

/** The value, once it has stayed the same for a while. */
export function useResting<T>(value: T, ms: number): T {
  const [resting, setResting] = useState(value)
  useEffect(() => {
    const timer = setTimeout(() => setResting(value), ms)
    return () => clearTimeout(timer)
  }, [value, ms])
  return resting
}

export interface Action {
  /** Tells whether the work succeeded. */
  run(work: () => unknown): Promise<boolean>
  isBusy: boolean
  error: Error | undefined
}

/** Something that the visitor starts, and how it went. */
export function useAction(): Action {
  const [running, setRunning] = useState(0)
  const [error, setError] = useState<Error>()
  async function run(work: () => unknown): Promise<boolean> {
    setRunning((count) => count + 1)
    setError(undefined)
    try {
      await work()
      return true
    } catch (failure) {
      setError(failure as Error)
      return false
    } finally {
      setRunning((count) => count - 1)
    }
  }
  return { run, isBusy: running > 0, error }
}

/** The newest items of a stream that can be much faster than the screen. */
export function useFeed<T>(most: number) {
  const [items, setItems] = useState<(T & { id: number })[]>([])
  const { current: feed } = useRef({ waiting: [] as typeof items, count: 0 })
  const [controls] = useState(() => ({
    add(item: T): void {
      if (feed.waiting.length === 0) {
        setTimeout(() => {
          const fresh = feed.waiting.splice(0)
          setItems((old) => [...old, ...fresh].slice(-most))
        }, 16)
      }
      if (feed.waiting.push({ ...item, id: feed.count++ }) > 2 * most) feed.waiting.splice(0, most)
    },
    clear(): void {
      feed.waiting.length = 0
      setItems([])
    },
  }))
  return [items, controls] as const
}

/** Lets the page paint and take input in the middle of a long job. */
export function breathe(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel()
    port1.onmessage = () => resolve(port1.close())
    port2.postMessage(null)
  })
}
