import type { Minium } from 'minium'
import { useState } from 'react'
import { CloseButton } from '../../ui/parts.tsx'
import { useWrite } from '../../ui/writes.tsx'
import type { Commit } from './changes.ts'

/**
 * The panel's writes, and the report of the last that failed. They are not the open key's, because the click that opens
 * another key also saves the row that it leaves.
 */
export function useCommits(db: Minium | undefined) {
  const { run, error } = useWrite()
  const [failed, setFailed] = useState<string>()

  const commit: Commit = async (label, body) => {
    let failure: Error | undefined
    await run(label, async () => {
      let own: Minium | undefined
      try {
        // The panel's connection ends when it is hidden, and a write must outlast that.
        own = db?.duplicate()
        if (!own) throw new Error('The store is out of reach, so nothing was written.')
        await own.transaction(body)
      } catch (cause) {
        failure = explained(cause as Error)
        setFailed(label)
        throw failure
      } finally {
        own?.close().catch(() => {})
      }
    })
    return failure
  }

  const report = error && failed && (
    <div className="failure dismissable" role="alert">
      <p>
        {failed} failed: {error.message}
      </p>
      <CloseButton label="Dismiss" onClick={() => setFailed(undefined)} />
    </div>
  )
  return { commit, report }
}

/** EXECABORT says only that an earlier command was refused, and not why. */
const explained = (error: Error & { previousErrors?: Error[] }): Error => error.previousErrors?.[0] ?? error
