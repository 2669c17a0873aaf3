import type { IndexInfo } from 'minium'
import { count, counted, size } from '../ui/numbers.ts'

type Attribute = IndexInfo['attributes'][number]

function detailsOf({ identifier, attribute, flags, WEIGHT, dim, distance_metric }: Attribute): string {
  const details = [
    identifier !== attribute && identifier,
    Number(WEIGHT ?? 1) !== 1 && `weight ${WEIGHT}`,
    dim && `${dim} × ${distance_metric}`,
    ...flags,
  ]
  return details.filter(Boolean).join(', ')
}

export function IndexFacts({ info }: { info: IndexInfo }) {
  const { key_type, prefixes } = info.index_definition
  const failures = info['Index Errors'] as Record<string, string> | undefined
  const figures = {
    Documents: count(info.num_docs),
    Terms: count(Number(info.num_terms)),
    Memory: size(Number(info.total_index_memory_sz_mb) * 2 ** 20),
    [key_type === 'JSON' ? 'JSON at' : 'Hashes at']: prefixes.map((prefix) => `${prefix}*`).join(' ') || '*',
  }
  return (
    <>
      <dl className="figures">
        {Object.entries(figures).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <ul className="schema" aria-label="Fields">
        {info.attributes.map((field) => (
          <li key={field.attribute}>
            {field.attribute} <b>{field.type}</b> <span>{detailsOf(field)}</span>
          </li>
        ))}
      </ul>
      {info.hash_indexing_failures > 0 && (
        <p className="notice">
          Indexing has failed {counted(info.hash_indexing_failures, 'time')}, last for{' '}
          {failures?.['last indexing error key']}: {failures?.['last indexing error']}
        </p>
      )}
    </>
  )
}
