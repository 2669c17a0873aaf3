import type { IndexInfo, Minium } from 'minium'
import { useMemo, useState } from 'react'
import { usePoll } from '../ui/hooks.ts'
import { counted } from '../ui/numbers.ts'
import { Button, Card, Failure } from '../ui/parts.tsx'
import { useWrite } from '../ui/writes.tsx'
import { useConnection, useWorkspace } from '../workspace.ts'
import { IndexFacts } from './index-facts.tsx'
import { QueryCard } from './query-card.tsx'
import { addSamples, SAMPLE_INDEX } from './samples.ts'
import './search.css'

interface Catalog {
  names: string[]
  /** Of the chosen index, or else the first. Asking about the others would have them built. */
  info?: IndexInfo
  failure?: string
}

const chosenOf = (names: string[], wanted: string): string | undefined =>
  names.includes(wanted) ? wanted : names[0]

async function readCatalog({ db, wanted }: { db: Minium; wanted: string }, last?: Catalog): Promise<Catalog> {
  let names = last?.names ?? []
  try {
    names = ((await db.call('FT._LIST')) as string[]).sort()
    const name = chosenOf(names, wanted)
    return { names, info: name === undefined ? undefined : await db.ft.info(name) }
  } catch (error) {
    // Through an outage, the query that is being typed stays.
    return { names, info: last?.info, failure: `The indexes cannot be read: ${(error as Error).message}` }
  }
}

export default function Search({ isShown }: { isShown: boolean }) {
  const { database, setDatabase } = useWorkspace()
  const db = useConnection(isShown && database === 0)
  // Each choice is a new object, and so reads the indexes at once.
  const [choice, choose] = useState({ name: '' })
  const catalog = usePoll(
    useMemo(() => db && { db, wanted: choice.name }, [db, choice]),
    readCatalog,
  )
  const write = useWrite('Adding the sample documents')
  const [added, setAdded] = useState<number>()

  if (database !== 0) {
    return (
      <div className="empty">
        <p>Indexes cover only database 0, and you are in database {database}.</p>
        <button type="button" onClick={() => setDatabase(0)}>
          Go to database 0
        </button>
      </div>
    )
  }
  if (!catalog) return <p className="empty">Looking for indexes…</p>

  async function add(db: Minium): Promise<void> {
    setAdded(await addSamples(db))
    choose({ name: SAMPLE_INDEX })
  }

  const { names, failure } = catalog
  const chosen = chosenOf(names, choice.name)
  // An index may first have to be built.
  const info = catalog.info?.index_name === chosen ? catalog.info : undefined
  const isEmpty = names.length === 0
  return (
    <>
      <Card title="Indexes">
        <div className="row">
          {isEmpty ? (
            <p className="about">
              {!failure && 'This store has no index yet. '}Make one with FT.CREATE in the console, or add some
              made-up walks. They take only free keys that start with <code>demo:</code>.
            </p>
          ) : (
            <select
              aria-label="Index"
              value={chosen}
              onChange={({ target }) => choose({ name: target.value })}
            >
              {names.map((name) => (
                <option key={name} value={name}>
                  {name}
                </option>
              ))}
            </select>
          )}
          <Button
            className={isEmpty ? 'primary' : undefined}
            disabled={!db}
            onPress={() => db && write.run(() => add(db))}
          >
            Add sample documents
          </Button>
        </div>
        <p className="about" role="status">
          {added !== undefined &&
            !write.error &&
            names.includes(SAMPLE_INDEX) &&
            (added > 0 ? `Added ${counted(added, 'document')}.` : 'Added nothing: all their keys exist.')}
        </p>
        <Failure error={write.error} />
        <Failure error={failure === undefined ? undefined : new Error(failure)} />
        {info && <IndexFacts info={info} />}
        {!info && !isEmpty && !failure && <p className="about">Reading the index…</p>}
      </Card>
      {info && <QueryCard key={info.index_name} db={db} info={info} />}
    </>
  )
}
