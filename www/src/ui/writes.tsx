// The writes that the visitor has started anywhere on the page: which still wait, and which have failed unseen.
import { createContext, useContext, useEffect, useRef, useState } from 'react'
import type { Action } from './hooks.ts'
import { CloseButton } from './parts.tsx'
import { Shared, useShared } from './shared.ts'

/** A write that takes longer is shown as waiting. */
const PATIENCE_MS = 300

interface Write {
  id: number
  /** What it does, such as `Saving user:1`. */
  label: string
}

const writes = new Shared({ waiting: [] as Write[], failed: [] as (Write & { error: Error })[] })
let started = 0

/** Whether the visitor can see the panel that a component is in. */
export const IsShown = createContext(true)

export interface WriteAction extends Action {
  /** Tells whether the work succeeded. */
  run(work: () => unknown): Promise<boolean>
  run(label: string, work: () => unknown): Promise<boolean>
}

async function showWhileWaiting(write: Write, work: () => unknown): Promise<void> {
  const timer = setTimeout(() => writes.update({ waiting: [...writes.get().waiting, write] }), PATIENCE_MS)
  try {
    await work()
  } finally {
    clearTimeout(timer)
    writes.update({ waiting: writes.get().waiting.filter((each) => each !== write) })
  }
}

/** A failure becomes `error`. If the component is hidden or gone by then, the page reports it. */
export function useWrite(usualLabel = 'Writing'): WriteAction {
  const [running, setRunning] = useState(0)
  const [error, setError] = useState<Error>()
  const isShown = useContext(IsShown)
  const isSeen = useRef(false)
  useEffect(() => {
    isSeen.current = isShown
    return () => {
      isSeen.current = false
    }
  }, [isShown])

  async function run(...args: [() => unknown] | [string, () => unknown]): Promise<boolean> {
    const [label, work] = args.length === 1 ? [usualLabel, args[0]] : args
    const write = { id: started++, label }
    setRunning((count) => count + 1)
    setError(undefined)
    try {
      await showWhileWaiting(write, work)
      return true
    } catch (failure) {
      const error = failure as Error
      if (isSeen.current) setError(error)
      else writes.update({ failed: [...writes.get().failed, { ...write, error }] })
      return false
    } finally {
      setRunning((count) => count - 1)
    }
  }

  return { run, isBusy: running > 0, error }
}

export function Writes() {
  const { waiting, failed } = useShared(writes)
  const dismiss = (id: number): void => writes.update({ failed: failed.filter((each) => each.id !== id) })
  return (
    <section className="writes" aria-label="Writes">
      <div role="status">
        {waiting.length > 0 && (
          <p className="notice">
            Waiting for the store: {waiting[0].label}
            {waiting.length > 1 && `, and ${waiting.length - 1} more`}
          </p>
        )}
      </div>
      {failed.map(({ id, label, error }) => (
        <div key={id} className="failure" role="alert">
          <p>
            {label} failed: {error.message}
          </p>
          <CloseButton label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </section>
  )
}
