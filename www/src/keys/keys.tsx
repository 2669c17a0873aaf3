import { useLive } from 'minium/react'
import { useEffect, useMemo, useRef, useState } from 'react'
import { count, counted } from '../ui/numbers.ts'
import { Failure } from '../ui/parts.tsx'
import { useConnection, useWorkspace, workspace } from '../workspace.ts'
import { type Bytes, idOf, keyOf } from './bytes.ts'
import { CommitContext } from './editing/changes.ts'
import { type Home, HomeContext } from './editing/drafts.ts'
import { UnsavedKeys } from './editing/strays.tsx'
import { useCommits } from './editing/use-commits.tsx'
import { ALL_KEYS, type Filter, FilterBoxes, patternOf } from './filter.tsx'
import { KeyList } from './key-list.tsx'
import { KeyView } from './key-view.tsx'
import { NewKey, type NewType } from './new-key.tsx'
import { type Listing, listKeys } from './reading.ts'

const FIRST_LISTED = 1000

function summarize({ keys, isComplete, total }: Listing): string {
  if (isComplete && keys.length === total) return counted(total, 'key')
  return `${count(keys.length)} of ${counted(total, 'key')}${isComplete ? '' : '. Scroll for more.'}`
}

function NoKeys({ total }: Listing) {
  return total === 0 ? (
    <>
      <h2>No keys yet</h2>
      <p>Run a command or an example, and its keys appear here as they change.</p>
    </>
  ) : (
    <p>No key matches.</p>
  )
}

export default function Keys({ isShown }: { isShown: boolean }) {
  const { store, database, setDatabase, selected, select, health } = useWorkspace()
  const db = useConnection(isShown)
  const { commit, report } = useCommits(db)
  const [filter, setFilter] = useState(ALL_KEYS)
  const [wanted, setWanted] = useState(FIRST_LISTED)
  const [isCreating, setCreating] = useState(false)
  const [newType, setNewType] = useState<NewType>('string')
  const newButton = useRef<HTMLButtonElement>(null)
  useEffect(() => selected && setCreating(false), [selected])

  const [pattern, type] = [patternOf(filter), filter.type]
  const { data, error, isLoading } = useLive(
    db,
    (db) => listKeys(db, pattern, type, wanted),
    [pattern, type, wanted],
    {
      // Each change scans them all again.
      throttle: 200 + wanted / 50,
      keepPrevious: true,
    },
  )

  const key = isCreating || !selected ? undefined : idOf(selected)
  const home = useMemo(
    (): Home => ({ store: store.url ?? 'this browser', database, key }),
    [store.url, database, key],
  )

  function narrow(next: Filter): void {
    setFilter(next)
    setWanted(FIRST_LISTED)
  }

  function listMore(): void {
    if (data && !data.isComplete && !isLoading) setWanted(data.keys.length * 2)
  }

  function closeForm(): void {
    setCreating(false)
    newButton.current?.focus()
  }

  /** After a write that may have taken a while, and so only if the user has not moved on. */
  function follow(to: Bytes | undefined): void {
    const now = workspace.get()
    if (now.store === store && now.database === database && now.selected === selected) select(to)
  }

  function open(other: Home): void {
    setDatabase(other.database)
    select(other.key === undefined ? undefined : keyOf(other.key))
    setCreating(other.key === undefined)
  }

  function status(): string {
    if (health !== 'up' || error) return 'Not up to date. The list goes on when the store answers.'
    return isLoading || !data ? 'Looking…' : summarize(data)
  }

  return (
    <>
      <div className="toolbar">
        <FilterBoxes filter={filter} onChange={narrow} />
        <button ref={newButton} type="button" onClick={() => setCreating(true)}>
          New key
        </button>
      </div>
      <Failure error={error} />
      {db && data && data.keys.length > 0 ? (
        <KeyList
          key={`${type} ${pattern}`}
          {...{ db, selected }}
          keys={data.keys}
          onSelect={select}
          onNearEnd={listMore}
        />
      ) : (
        <div className="empty">{data && <NoKeys {...data} />}</div>
      )}
      <p className="key-count">{status()}</p>
      <UnsavedKeys here={home} isOpen={isCreating || key !== undefined} onOpen={open} />
      {report}
      <CommitContext value={commit}>
        <HomeContext value={home}>
          {isCreating && <NewKey type={newType} onType={setNewType} onCreated={follow} onClose={closeForm} />}
          {!isCreating && selected && (
            <KeyView
              key={`${database} ${key}`}
              db={db}
              name={selected}
              onMoved={follow}
              onClose={() => select(undefined)}
            />
          )}
        </HomeContext>
      </CommitContext>
    </>
  )
}
