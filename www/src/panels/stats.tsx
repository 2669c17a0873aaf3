import type { Minium } from 'minium'
import { useEffect, useState } from 'react'
import { usePoll } from '../ui/hooks.ts'
import { compact, count, size } from '../ui/numbers.ts'
import { Failure } from '../ui/parts.tsx'
import { useWorkspace } from '../workspace.ts'

const SECONDS_SHOWN = 60

interface Sample {
  at: number
  commands: number
  rate: number
  memory: number
  storage: number
  keys: number
}

async function addSample(db: Minium, samples: Sample[] = []): Promise<Sample[]> {
  const info = await db.info()
  const field = (name: string): number => Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(info)?.[1] ?? 0)
  const [at, commands, last] = [performance.now(), field('total_commands_processed'), samples.at(-1)]
  // Less the last INFO. The count starts again when another tab takes the lead.
  const rate = last ? (Math.max(commands - last.commands - 1, 0) * 1000) / (at - last.at) : 0
  const keys = [...info.matchAll(/^db\d+:keys=(\d+)/gm)].reduce((sum, [, keys]) => sum + Number(keys), 0)
  const sample = {
    at,
    commands,
    rate,
    memory: field('used_memory'),
    storage: field('aof_current_size'),
    keys,
  }
  return [...samples, sample].filter((each) => at - each.at <= SECONDS_SHOWN * 1000)
}

const CHARTS = [
  { of: 'rate', title: 'Operations per second', format: (rate: number) => compact(Math.round(rate)) },
  { of: 'memory', title: 'Memory', format: size },
  { of: 'storage', title: 'Storage', format: size },
  { of: 'keys', title: 'Keys', format: count },
] as const

function Chart({ samples, of, title, format }: { samples: Sample[] } & (typeof CHARTS)[number]) {
  const last = samples.at(-1) as Sample
  const peak = Math.max(...samples.map((sample) => sample[of]))
  const span = Math.max(last.at - samples[0].at, 10_000)
  const x = ({ at }: Sample): number => 100 - ((last.at - at) / span) * 100
  const line = samples.map((sample) => `${x(sample)},${99 - (sample[of] / (peak || 1)) * 90}`).join(' ')
  return (
    <figure className={`card chart ${of}`} aria-label={title}>
      <figcaption>
        {title} <strong>{format(last[of])}</strong>
      </figcaption>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <path d="M0 9h100M0 54h100M0 99h100" />
        <polygon points={`${x(samples[0])},100 ${line} 100,100`} />
        <polyline points={line} />
      </svg>
      <p className="about">
        <span>Last {Math.round(span / 1000)} s</span> <span>Peak {format(peak)}</span>
      </p>
    </figure>
  )
}

/** Reads and writes, in waves. The keys expire by themselves. */
async function makeTraffic(db: Minium, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const batch = db.pipeline()
    for (let left = 60 + 50 * Math.sin(performance.now() / 2000); left > 0; left--) {
      const key = `demo:traffic:${Math.floor(Math.random() * 20_000)}`
      batch.set(key, 'x'.repeat(100), 'EX', 10).get(key)
    }
    for (const [error] of await batch.exec()) if (error) throw error
    await new Promise((resolve) => setTimeout(resolve, 10))
  }
}

export default function Stats({ isShown }: { isShown: boolean }) {
  const { db } = useWorkspace().store
  const samples = usePoll(isShown ? db : undefined, addSample)
  const [hasTraffic, setTraffic] = useState(false)
  const [error, setError] = useState<Error>()

  useEffect(() => {
    if (!hasTraffic || !isShown) return
    const stopping = new AbortController()
    setError(undefined)
    makeTraffic(db, stopping.signal).catch((failure) => {
      setError(failure)
      setTraffic(false)
    })
    return () => stopping.abort()
  }, [db, hasTraffic, isShown])

  return (
    <>
      <div className="row">
        <p className="about">Measured each second while this panel is open.</p>
        <button type="button" onClick={() => setTraffic(!hasTraffic)}>
          {hasTraffic ? 'Stop the traffic' : 'Make some traffic'}
        </button>
      </div>
      <Failure error={error} />
      <div className="charts">
        {samples && CHARTS.map((chart) => <Chart key={chart.of} samples={samples} {...chart} />)}
      </div>
    </>
  )
}
