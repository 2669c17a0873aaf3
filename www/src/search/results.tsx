import { count, counted } from '../ui/numbers.ts'
import { preview } from '../words.ts'
import { select } from '../workspace.ts'
import { type Found, type Hit, PAGE_SIZE } from './query.ts'

/** Some browsers' clocks count only whole milliseconds. */
const timeOf = (ms: number): string => (ms < 0.05 ? 'under 1 ms' : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`)

export const summaryOf = ({ total, ms }: Found): string =>
  `${counted(total, 'match', 'matches')} in ${timeOf(ms)}`

function openKey(key: Uint8Array): void {
  select(key)
  location.replace('#keys')
}

function HitView({ hit: { key, score, fields } }: { hit: Hit }) {
  return (
    <li>
      <p>
        <button type="button" title="Open it under Keys" onClick={() => openKey(key)}>
          {preview(key)}
        </button>
        <span className="about">score {Number(score.toPrecision(3))}</span>
      </p>
      <dl>
        {fields.map(([name, pieces]) => (
          <div key={name}>
            <dt>{name}</dt>
            {/* biome-ignore lint/suspicious/noArrayIndexKey: a piece has no state, and nothing else names it */}
            <dd>{pieces.map(({ text, isMatch }, at) => (isMatch ? <mark key={at}>{text}</mark> : text))}</dd>
          </div>
        ))}
      </dl>
    </li>
  )
}

export function Results({ found, onMove }: { found: Found; onMove(offset: number): void }) {
  const { total, offset, hits } = found
  const end = offset + hits.length
  return (
    <>
      {total > PAGE_SIZE && (
        <nav className="row" aria-label="Pages of results">
          <p className="about">
            {count(offset + 1)} to {count(end)}
          </p>
          <button type="button" disabled={offset === 0} onClick={() => onMove(offset - PAGE_SIZE)}>
            Previous
          </button>
          <button type="button" disabled={end >= total} onClick={() => onMove(end)}>
            Next
          </button>
        </nav>
      )}
      {total > 0 && (
        <ol className="hits" aria-label="Results">
          {hits.map((hit) => (
            <HitView key={`${hit.key}`} hit={hit} />
          ))}
        </ol>
      )}
    </>
  )
}
