import { type PointerEvent, type ReactNode, useState } from 'react'
import { count } from '../../../ui/numbers.ts'
import { Failure } from '../../../ui/parts.tsx'
import { useValue } from '../../open-key.ts'
import { rounded } from '../figures.tsx'
import { type Plot, type Point, readPlot } from './points.ts'

const SPANS = {
  All: Infinity,
  'Last week': 604_800_000,
  'Last day': 86_400_000,
  'Last hour': 3_600_000,
  'Last minute': 60_000,
}

/** A timestamp before 1973 or after 5000 is more likely a count than a date. */
const when = (time: number): string =>
  time >= 1e11 && time < 1e14
    ? new Date(time).toLocaleString('en', { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' })
    : count(time)

const lasting = (ms: number): string => (ms < 1000 ? `${ms} ms` : `${count(ms / 1000)} s`)

function Drawing({ points, bucket }: Plot) {
  const [pointer, setPointer] = useState<number>()
  const [first, last] = [points[0], points.at(-1) as Point]
  const least = Math.min(...points.map((point) => point.least))
  const most = Math.max(...points.map((point) => point.most))
  // As percentages. Halves, so that the difference of two huge values is finite.
  const x = ({ time }: Point): number =>
    first === last ? 50 : ((time - first.time) / (last.time - first.time || 1)) * 100
  const y = (value: number): number =>
    most === least ? 50 : ((most / 2 - value / 2) / (most / 2 - least / 2)) * 100
  const line = (of: keyof Point): string[] => points.map((point) => `${x(point)},${y(point[of])}`)
  const chosen =
    pointer === undefined
      ? last
      : points.reduce((best, point) =>
          Math.abs(x(point) - pointer) < Math.abs(x(best) - pointer) ? point : best,
        )

  function follow({ clientX, currentTarget }: PointerEvent): void {
    const { left, width } = currentTarget.getBoundingClientRect()
    setPointer(((clientX - left) / width) * 100)
  }

  return (
    <figure className="series-chart">
      <div className="values" aria-hidden="true">
        <span>{rounded(most)}</span>
        <span>{rounded(least)}</span>
      </div>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={`Values from ${rounded(least)} to ${rounded(most)}, between ${when(first.time)} and ${when(last.time)}`}
        onPointerDown={follow}
        onPointerMove={follow}
        onPointerLeave={({ pointerType }) => pointerType === 'mouse' && setPointer(undefined)}
      >
        <path d="M0 0h100M0 50h100M0 100h100" />
        {bucket > 0 && <polygon points={[...line('most'), ...line('least').reverse()].join(' ')} />}
        <polyline points={line('mean').join(' ')} />
        <path className="dot" d={`M${x(chosen)} ${y(chosen.mean)}h0.001`} />
      </svg>
      <div className="times" aria-hidden="true">
        <span>{when(first.time)}</span>
        <span>{when(last.time)}</span>
      </div>
      <figcaption>
        <strong>{rounded(chosen.mean)}</strong>
        {bucket > 0
          ? ` on average (${rounded(chosen.least)} to ${rounded(chosen.most)}) in the ${lasting(bucket)} from `
          : ' at '}
        {when(chosen.time)}
      </figcaption>
    </figure>
  )
}

/** The children share a line with the choice of a span. */
export function Chart({ children }: { children: ReactNode }) {
  const [span, setSpan] = useState(SPANS.All)
  const { data, error } = useValue((db, key) => readPlot(db, key, span), [span], 500)
  return (
    <>
      <div className="series-heading">
        {children}
        <select
          aria-label="Span of the chart"
          value={span}
          onChange={(event) => setSpan(Number(event.target.value))}
        >
          {Object.entries(SPANS).map(([name, length]) => (
            <option key={name} value={length}>
              {name}
            </option>
          ))}
        </select>
      </div>
      <Failure error={error} />
      {data && data.points.length > 0 && <Drawing {...data} />}
    </>
  )
}
