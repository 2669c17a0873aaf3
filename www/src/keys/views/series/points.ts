// What a chart draws of a series: its samples if they are few, and otherwise a summary of each bucket of time.
import type { Minium } from 'minium'
import type { Bytes } from '../../bytes.ts'

/** About one for every two pixels. */
const MOST_POINTS = 300

export interface Point {
  time: number
  mean: number
  least: number
  most: number
}

export interface Plot {
  points: Point[]
  /** In milliseconds. It is 0 if each point is one sample. */
  bucket: number
}

type Sample = [time: number | bigint, ...values: string[]]

/** To a whole number with one digit that is not 0. */
function roundUp(ms: number): number {
  const unit = 10 ** Math.max(Math.floor(Math.log10(ms)), 0)
  return Math.ceil(ms / unit) * unit
}

/** Of the last `span` milliseconds before the newest sample. */
export async function readPlot(db: Minium, key: Bytes, span: number): Promise<Plot> {
  const [newest] = (await db.call('TS.GET', key)) as Sample | []
  if (newest === undefined) return { points: [], bucket: 0 }
  const range = (...options: (string | number | bigint)[]) =>
    db.call('TS.RANGE', key, ...options) as Promise<Sample[]>
  const from = Number(newest) > span ? BigInt(newest) - BigInt(span) : 0
  let samples = await range(from, '+', 'COUNT', MOST_POINTS + 1)
  let bucket = 0
  if (samples.length > MOST_POINTS) {
    const [oldest] = samples[0]
    bucket = roundUp((Number(newest) - Number(oldest) + 1) / MOST_POINTS)
    samples = await range(oldest, '+', 'ALIGN', 'start', 'AGGREGATION', 'avg,min,max', bucket)
  }
  const points = samples.map(([time, mean, least = mean, most = mean]) => ({
    time: Number(time),
    mean: Number(mean),
    least: Number(least),
    most: Number(most),
  }))
  return {
    points: points.filter(({ mean, least, most }) => [mean, least, most].every(Number.isFinite)),
    bucket,
  }
}
