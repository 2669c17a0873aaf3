import { type Minium, open } from 'minium'
import { useEffect, useState } from 'react'
import { heartbeatCommands } from '../health.ts'
import { usePoll } from '../ui/hooks.ts'
import { compact, count, size } from '../ui/numbers.ts'
import { Button, Failure } from '../ui/parts.tsx'
import { sleep } from '../ui/sleep.ts'
import { useWorkspace } from '../workspace.ts'
import { LoadedParts } from './loaded-parts.tsx'

const SECONDS_SHOWN = 60

interface Sample {
  at: number
  commands: number
  rate: number
  memory: number
  storage: number
  keys: number
}

interface Reading {
  samples: Sample[]
  /** Those of the engine that have loaded. */
  parts?: string[]
  /** Why the last sample is missing. */
  failure?: string
}

/** `ownCommands` counts those that the page sends to look at the store. */
async function read(db: Minium, ownCommands: () => number, samples: Sample[] = []): Promise<Reading> {
  const info = await db.info().catch((error: Error) => error)
  if (info instanceof Error) return { samples, failure: info.message }
  const field = (name: string): number => Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(info)?.[1] ?? 0)
  const [at, commands, last] = [
    performance.now(),
    field('total_commands_processed') - ownCommands(),
    samples.at(-1),
  ]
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
  return {
    samples: [...samples, sample].filter((each) => at - each.at <= SECONDS_SHOWN * 1000),
    parts: /^minium_parts:(\S+)/m.exec(info)?.[1].split(','),
  }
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
      const key = `traffic:${Math.floor(Math.random() * 20_000)}`
      batch.set(key, 'x'.repeat(100), 'EX', 10).get(key)
    }
    for (const [error] of await batch.exec()) if (error) throw error
    await sleep(10)
  }
}

function Charts({ samples = [], isStale = false }: { samples?: Sample[]; isStale?: boolean }) {
  return (
    <div className={isStale ? 'charts stale' : 'charts'}>
      {samples.length > 0 && CHARTS.map((chart) => <Chart key={chart.of} samples={samples} {...chart} />)}
    </div>
  )
}

/** On a scratch store, since in the visitor's the traffic could evict keys, and would reach replicas and the log. */
function Traffic() {
  const [db, setDb] = useState<Minium>()
  const [error, setError] = useState<Error>()
  const reading = usePoll<Minium, Reading>(db, (db, last) => read(db, () => 0, last?.samples))
  useEffect(() => {
    const stopping = new AbortController()
    async function run(): Promise<void> {
      const scratch = await open()
      if (!stopping.signal.aborted) setDb(scratch)
      await makeTraffic(scratch, stopping.signal).finally(() => scratch.close())
    }
    run().catch(setError)
    return () => stopping.abort()
  }, [])
  return (
    <>
      <Failure error={error ?? (reading?.failure ? new Error(reading.failure) : undefined)} />
      <Charts samples={reading?.samples} />
    </>
  )
}

export default function Stats({ isShown }: { isShown: boolean }) {
  const { store, health } = useWorkspace()
  const { samples, parts, failure } =
    usePoll<Minium, Reading>(isShown ? store.db : undefined, (db, last) =>
      read(db, () => heartbeatCommands, last?.samples),
    ) ?? {}
  const [hasTraffic, setTraffic] = useState(false)
  if (hasTraffic && !isShown) setTraffic(false)
  const isStale = health !== 'up' || failure !== undefined

  let about = <p className="about">Measured each second while this panel is open.</p>
  if (hasTraffic)
    about = <p className="about">These figures are of a scratch store in memory. Your data is left alone.</p>
  else if (isStale)
    about = <p className="notice">Not measured now. {failure ?? 'The store does not answer.'}</p>

  return (
    <>
      <div className="row">
        {about}
        <Button onPress={() => setTraffic(!hasTraffic)}>
          {hasTraffic ? 'Stop the traffic' : 'Make some traffic'}
        </Button>
      </div>
      {hasTraffic ? <Traffic /> : <Charts {...{ samples, isStale }} />}
      {parts && store.kind !== 'server' && <LoadedParts names={parts} />}
    </>
  )
}
