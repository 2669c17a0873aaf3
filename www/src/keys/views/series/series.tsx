import type { Minium, Reader, Reply } from 'minium'
import { count } from '../../../ui/numbers.ts'
import { bytesOf, textOf } from '../../../words.ts'
import type { Bytes } from '../../bytes.ts'
import { type Collection, pageOf, type Row, rowOf } from '../../collections/collection.ts'
import { Table } from '../../collections/table.tsx'
import { Outdated, taken } from '../../editing/changes.ts'
import { ENTRIES } from '../../entries.ts'
import { useValue } from '../../open-key.ts'
import { Figures, infoOf } from '../figures.tsx'
import { Chart } from './chart.tsx'

type Sample = [time: number | bigint, value: string]

/** As JavaScript writes it, since the store writes 0.5 as `5E-1`. */
const plainly = (value: string): string => (Number.isFinite(Number(value)) ? `${Number(value)}` : value)

const isTimestamp = (time: Bytes): boolean => /^\d+$/.test(textOf(time))

async function valueAt(read: Reader, key: Bytes, time: Bytes): Promise<string | undefined> {
  const [sample] = (await read.call('TS.RANGE', key, time, time)) as Sample[]
  return sample && plainly(sample[1])
}

async function check(read: Reader, key: Bytes, { name, values }: Row): Promise<void> {
  if ((await valueAt(read, key, name)) !== textOf(values[0])) throw new Outdated('The sample')
}

/** The store would answer as if it had taken such a sample. */
async function checkNotIgnored(read: Reader, key: Bytes, time: Bytes, value: Bytes): Promise<void> {
  const { duplicatePolicy, ignoreMaxTimeDiff, ignoreMaxValDiff } = await infoOf(read, 'TS.INFO', key)
  const [newestTime, newestValue] = (await read.call('TS.GET', key)) as Sample | []
  const later = (isTimestamp(time) ? Number(textOf(time)) : Date.now()) - Number(newestTime)
  const apart = Math.abs(Number(textOf(value)) - Number(newestValue))
  if (
    duplicatePolicy === 'last' &&
    later >= 0 &&
    later <= Number(ignoreMaxTimeDiff) &&
    apart <= Number(ignoreMaxValDiff)
  )
    throw new Error('The series is set to ignore a sample that is this close to its newest.')
}

const SAMPLES: Collection = {
  nameTitle: 'Timestamp',
  valueTitle: 'Value',
  isCode: true,
  goTo: 'Go to timestamp',
  async read(db, key, { from, wanted }) {
    const samples = (await db.call('TS.REVRANGE', key, '-', from || '+', 'COUNT', wanted + 1)) as Sample[]
    return pageOf(
      samples.map(([time, value]) => rowOf(bytesOf(`${time}`), bytesOf(plainly(value)))),
      wanted,
    )
  },
  fields: ENTRIES.series.fields,
  add: (values) => async (read, write, key) => {
    const [time, value] = values
    if (isTimestamp(time) && (await valueAt(read, key, time))) throw taken('timestamp')
    await checkNotIgnored(read, key, time, value)
    write.call(...ENTRIES.series.command(key, values), 'ON_DUPLICATE', 'BLOCK')
  },
  edit: (row, value) => async (read, write, key) => {
    await check(read, key, row)
    await checkNotIgnored(read, key, row.name, value)
    write.call('TS.ADD', key, row.name, value, 'ON_DUPLICATE', 'LAST')
  },
  remove: (row) => async (read, write, key) => {
    await check(read, key, row)
    write.call('TS.DEL', key, row.name, row.name)
  },
}

async function describe(db: Minium, key: Bytes) {
  const info = await infoOf(db, 'TS.INFO', key)
  // Both are maps, which come as flat lists.
  const pairsOf = (flat: Reply) =>
    (flat as Reply[]).flatMap((name, at, all) => (at % 2 === 0 ? [[name, all[at + 1]]] : []))
  return {
    Samples: info.totalSamples,
    Retention: info.retentionTime ? `${count(Number(info.retentionTime))} ms` : undefined,
    Labels: pairsOf(info.labels)
      .map((pair) => pair.join('='))
      .join(' '),
    Source: info.sourceKey,
    'Compacted to': pairsOf(info.rules)
      .map(([destination]) => destination)
      .join(' '),
  }
}

export default function SeriesView() {
  const { data } = useValue(describe)
  return (
    <>
      <Chart>{data && <Figures of={data} />}</Chart>
      <Table collection={SAMPLES} />
    </>
  )
}
