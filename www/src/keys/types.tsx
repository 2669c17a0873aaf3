// The types that the key browser knows. Each view is fetched when a key of its type is first opened.
import { type ComponentType, lazy } from 'react'
import type { ENTRIES } from './entries.ts'

interface KeyType {
  /** What the page calls it. */
  label: keyof typeof ENTRIES
  View: ComponentType
  /** The command that counts what it holds, and what one and several of those are called. */
  length?: [command: string, one: string, many?: string]
}

const sketch = (name: keyof typeof import('./views/sketches.tsx')) =>
  lazy(async () => ({ default: (await import('./views/sketches.tsx'))[name] }))

/** By the name that TYPE gives. */
export const TYPES = new Map<string, KeyType>(
  Object.entries<KeyType>({
    string: { label: 'string', View: lazy(() => import('./views/string.tsx')) },
    hash: { label: 'hash', View: lazy(() => import('./views/hash.tsx')), length: ['HLEN', 'field'] },
    list: { label: 'list', View: lazy(() => import('./views/list.tsx')), length: ['LLEN', 'element'] },
    set: { label: 'set', View: lazy(() => import('./views/set.tsx')), length: ['SCARD', 'member'] },
    zset: { label: 'zset', View: lazy(() => import('./views/zset.tsx')), length: ['ZCARD', 'member'] },
    stream: {
      label: 'stream',
      View: lazy(() => import('./views/stream.tsx')),
      length: ['XLEN', 'entry', 'entries'],
    },
    'ReJSON-RL': { label: 'json', View: lazy(() => import('./views/json/tree.tsx')) },
    array: { label: 'array', View: lazy(() => import('./views/array.tsx')), length: ['ARCOUNT', 'element'] },
    vectorset: {
      label: 'vectors',
      View: lazy(() => import('./views/vectors.tsx')),
      length: ['VCARD', 'element'],
    },
    'TSDB-TYPE': { label: 'series', View: lazy(() => import('./views/series/series.tsx')) },
    trietype0: {
      label: 'suggest',
      View: lazy(() => import('./views/suggestions.tsx')),
      length: ['FT.SUGLEN', 'suggestion'],
    },
    'MBbloom--': { label: 'bloom', View: sketch('Bloom') },
    MBbloomCF: { label: 'cuckoo', View: sketch('Cuckoo') },
    'CMSk-TYPE': { label: 'count-min', View: sketch('CountMin') },
    'TopK-TYPE': { label: 'top-k', View: sketch('TopK') },
    'TDIS-TYPE': { label: 't-digest', View: sketch('Digest') },
  }),
)

export function TypeBadge({ type }: { type: string }) {
  const label = TYPES.get(type)?.label ?? type
  return (
    <span className="type" data-type={label} title={type}>
      {label}
    </span>
  )
}
