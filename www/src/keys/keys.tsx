import type { Minium } from 'minium'
import { useLive } from 'minium/react'
import { useEffect, useRef, useState } from 'react'
import { useDatabase } from '../ui/hooks.ts'
import { count, counted } from '../ui/numbers.ts'
import { Failure, VERBATIM } from '../ui/parts.tsx'
import { TYPES } from './collections.ts'
import { KeyList } from './key-list.tsx'
import { KeyView } from './key-view.tsx'
import { NewKey } from './new-key.tsx'
import { idOf, type Listing, listKeys } from './reading.ts'

const FIRST_LISTED = 1000

interface Props {
  /** Undefined while the panel is hidden, so that it reads nothing. */
  root: Minium | undefined
  database: number
  selected: Uint8Array | undefined
  onDatabase(database: number): void
  onSelect(key: Uint8Array | undefined): void
}

function summarize({ keys, isComplete, total }: Listing): string {
  if (isComplete && keys.length === total) return counted(total, 'key')
  return `${count(keys.length)} of ${counted(total, 'key')}${isComplete ? '' : '. Scroll for more.'}`
}

export function Keys({ root, database, selected, onDatabase, onSelect }: Props) {
  const db = useDatabase(root, database)
  const [filter, setFilter] = useState('')
  const [type, setType] = useState('')
  const [wanted, setWanted] = useState(FIRST_LISTED)
  const [isCreating, setCreating] = useState(false)
  const newButton = useRef<HTMLButtonElement>(null)
  useEffect(() => selected && setCreating(false), [selected])
  const { data, error, isLoading } = useLive(
    db,
    (db) => listKeys(db, filter, type, wanted),
    [filter, type, wanted],
    {
      // Each change scans them all again.
      throttle: 200 + wanted / 50,
      keepPrevious: true,
    },
  )

  function narrow(change: (value: string) => void) {
    return ({ target }: { target: { value: string } }): void => {
      change(target.value)
      setWanted(FIRST_LISTED)
    }
  }

  function listMore(): void {
    if (data && !data.isComplete && !isLoading) setWanted(data.keys.length * 2)
  }

  function closeForm(): void {
    setCreating(false)
    newButton.current?.focus()
  }

  return (
    <>
      <div className="toolbar">
        <input
          type="search"
          aria-label="Filter keys"
          placeholder="Filter: text or user:*"
          {...VERBATIM}
          onChange={narrow(setFilter)}
        />
        <select aria-label="Filter by type" onChange={narrow(setType)}>
          <option value="">All types</option>
          {TYPES.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <select
          aria-label="Database"
          value={database}
          onChange={(event) => onDatabase(Number(event.target.value))}
        >
          {[...new Set([...Array(16).keys(), database])].map((number) => (
            <option key={number} value={number}>
              db {number}
            </option>
          ))}
        </select>
        <button ref={newButton} type="button" onClick={() => setCreating(true)}>
          New key
        </button>
      </div>
      <Failure error={error} />
      {db && data && data.keys.length > 0 ? (
        <KeyList
          key={`${type} ${filter}`}
          {...{ db, selected, onSelect }}
          keys={data.keys}
          onNearEnd={listMore}
        />
      ) : (
        <div className="empty">
          {data?.total === 0 && <h2>No keys yet</h2>}
          {data && (
            <p>
              {data.total === 0
                ? 'Run a command or an example, and its keys appear here as they change.'
                : 'No key matches.'}
            </p>
          )}
        </div>
      )}
      <p className="key-count">{isLoading || !data ? 'Looking…' : summarize(data)}</p>
      {db && isCreating && <NewKey db={db} onCreated={onSelect} onClose={closeForm} />}
      {db && !isCreating && selected && (
        <KeyView key={idOf(selected)} db={db} name={selected} onSelect={onSelect} />
      )}
    </>
  )
}
