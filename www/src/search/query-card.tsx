import type { IndexInfo, Minium } from 'minium'
import { useLive } from 'minium/react'
import { useState } from 'react'
import { useResting } from '../ui/hooks.ts'
import { Card, Failure, Field } from '../ui/parts.tsx'
import { PAGE_SIZE, type Query, readableFields, search } from './query.ts'
import { Results, summaryOf } from './results.tsx'
import { isSample, SAMPLE_QUERIES } from './samples.ts'

const TYPING_MS = 200
const THROTTLE_MS = 250

/** The forms of a query that fit an index's fields. */
function syntaxOf({ attributes }: IndexInfo): string[] {
  const forms = { TEXT: 'word', TAG: '{tag}', NUMERIC: '[1 9]', GEO: '[2.3 48.8 10 km]' }
  return Object.entries(forms).flatMap(([kind, form]) => {
    const field = attributes.find(({ type }) => type === kind)
    return field ? `@${field.attribute.replace(/[^\p{L}\p{N}_]/gu, '\\$&')}:${form}` : []
  })
}

/** `db` is undefined while the panel is hidden. */
export function QueryCard({ db, info }: { db: Minium | undefined; info: IndexInfo }) {
  const [typed, setTyped] = useState('')
  const [order, setOrder] = useState('[]')
  const text = useResting(typed, TYPING_MS).trim() || '*'
  const [page, setPage] = useState({ text, order, offset: 0 })
  if (page.text !== text || page.order !== order) setPage({ text, order, offset: 0 })

  const fields = readableFields(info)
  // The index may have been defined anew.
  if (order !== '[]' && !fields.includes(JSON.parse(order)[0])) setOrder('[]')
  const isOnJson = info.index_definition.key_type === 'JSON'
  const query: Query = { index: info.index_name, isOnJson, fields, ...page, order: JSON.parse(page.order) }
  const { data, error } = useLive(db, (live) => search(live, query), [JSON.stringify(query)], {
    keepPrevious: true,
    throttle: THROTTLE_MS,
  })
  const found = error ? undefined : data
  // The documents of the last page may have gone.
  if (found?.offset === page.offset && page.offset > 0 && found.hits.length === 0)
    setPage({ ...page, offset: Math.max(Math.ceil(found.total / PAGE_SIZE) - 1, 0) * PAGE_SIZE })

  return (
    <Card title="Query">
      <div className="row query">
        <Field
          label="Search for"
          type="search"
          placeholder={isSample(info) ? 'Words, or try one below' : 'Words, or * for all'}
          value={typed}
          aria-invalid={error !== undefined}
          onChange={({ target }) => setTyped(target.value)}
        />
        <label className="field">
          <span>Order</span>
          <select value={order} onChange={({ target }) => setOrder(target.value)}>
            <option value="[]">Best match</option>
            {fields.flatMap((field) =>
              Object.entries({ ASC: 'rising', DESC: 'falling' }).map(([direction, word]) => (
                <option key={direction + field} value={JSON.stringify([field, direction])}>
                  {field}, {word}
                </option>
              )),
            )}
          </select>
        </label>
      </div>
      {isSample(info) ? (
        <nav className="sample-queries" aria-label="Sample queries">
          {SAMPLE_QUERIES.map(([sample, about]) => (
            <button key={sample} type="button" title={about} onClick={() => setTyped(sample)}>
              {sample}
            </button>
          ))}
        </nav>
      ) : (
        <p className="about syntax">
          {syntaxOf(info).map((form) => (
            <code key={form}>{form}</code>
          ))}
          {isOnJson && <span>Matches are marked only in hashes.</span>}
        </p>
      )}
      <Failure error={error} />
      <p className="about" role="status">
        {found && summaryOf(found)}
      </p>
      {found && <Results found={found} onMove={(offset) => setPage({ ...page, offset })} />}
    </Card>
  )
}
