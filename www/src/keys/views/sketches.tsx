// A sketch cannot list its items. So its view describes it, answers a question about one item, and adds one.
import type { Minium } from 'minium'
import { type ReactNode, useState } from 'react'
import { counted } from '../../ui/numbers.ts'
import { DangerButton, Failure, Field } from '../../ui/parts.tsx'
import { preview } from '../../words.ts'
import type { Bytes } from '../bytes.ts'
import { Outdated, useApply } from '../editing/changes.ts'
import { AddForm, type EntryField } from '../editing/entry-form.tsx'
import { useValue } from '../open-key.ts'
import { type Bar, Bars, Figures, infoOf, rounded } from './figures.tsx'

interface Props {
  info: string
  /** For each figure's title, its name in the reply of `info`. */
  figures: Record<string, string>
  bars?: { label: string; read(db: Minium, key: Bytes): Promise<Bar[]> }
  question: string
  answer(db: Minium, key: Bytes, item: string): Promise<ReactNode>
  /** The command that takes the key and the fields. */
  add: string
  fields: EntryField[]
}

function Answer({ item, answer }: { item: string } & Pick<Props, 'answer'>) {
  const { data, error } = useValue((db, key) => answer(db, key, item))
  return error ? error.message : data
}

function Sketch({ info, figures, bars, question, answer, add, fields }: Props) {
  const [item, setItem] = useState('')
  const { data, error } = useValue(async (db, key) => ({
    named: await infoOf(db, info, key),
    bars: await bars?.read(db, key),
  }))
  const titled = Object.entries(figures).map(([title, name]) => [title, data?.named[name]])
  return (
    <>
      <Failure error={error} />
      {data && <Figures of={Object.fromEntries(titled)} />}
      {bars && data?.bars && data.bars.length > 0 && <Bars label={bars.label} bars={data.bars} />}
      <div className="row question">
        <Field
          label={question}
          type="search"
          value={item}
          onChange={(event) => setItem(event.target.value)}
        />
        <p role="status">{item && <Answer key={item} {...{ item, answer }} />}</p>
      </div>
      <AddForm fields={fields} add={(values) => (_, write, key) => write.call(add, key, ...values)} />
    </>
  )
}

const ITEM: EntryField = { label: 'Item' }
const COUNT: EntryField = { label: 'Count', example: '1', isCode: true }
const ASK = 'Look up an item'

export const Bloom = () => (
  <Sketch
    info="BF.INFO"
    figures={{
      Items: 'Number of items inserted',
      Capacity: 'Capacity',
      Layers: 'Number of filters',
      Expansion: 'Expansion rate',
    }}
    question={ASK}
    answer={async (db, key, item) =>
      (await db.bf.exists(key, item)) ? 'It has probably been added.' : 'It has not been added.'
    }
    add="BF.ADD"
    fields={[ITEM]}
  />
)

function InCuckoo({ item, times }: { item: string; times: number }) {
  const apply = useApply()
  const remove = () =>
    apply('Removing an item from', async (read, write, key) => {
      if ((await read.cf.count(key, item)) !== times) throw new Outdated('The filter')
      write.cf.del(key, item)
    })
  return (
    <>
      It is probably there {counted(times, 'time')}. <DangerButton label="Remove one" onConfirm={remove} />
    </>
  )
}

export const Cuckoo = () => (
  <Sketch
    info="CF.INFO"
    figures={{
      Items: 'Number of items inserted',
      Deleted: 'Number of items deleted',
      Buckets: 'Number of buckets',
      'Bucket size': 'Bucket size',
      Layers: 'Number of filters',
    }}
    question={ASK}
    answer={async (db, key, item) => {
      const times = await db.cf.count(key, item)
      return times > 0 ? <InCuckoo {...{ item, times }} /> : 'It is not there.'
    }}
    add="CF.ADD"
    fields={[ITEM]}
  />
)

export const CountMin = () => (
  <Sketch
    info="CMS.INFO"
    figures={{ 'Total count': 'count', Width: 'width', Depth: 'depth' }}
    question={ASK}
    answer={async (db, key, item) => `Its count is at most ${rounded((await db.cms.query(key, item))[0])}.`}
    add="CMS.INCRBY"
    fields={[ITEM, COUNT]}
  />
)

/** A list of more would be slow to draw. */
const MOST_BARS = 200

async function readTop(db: Minium, key: Bytes): Promise<Bar[]> {
  const flat = (await db.callBuffer('TOPK.LIST', key, 'WITHCOUNT')) as (Bytes | number)[]
  return flat
    .slice(0, 2 * MOST_BARS)
    .flatMap((item, at) =>
      at % 2 === 0 ? { name: preview(item as Bytes, 60), value: Number(flat[at + 1]) } : [],
    )
}

export const TopK = () => (
  <Sketch
    info="TOPK.INFO"
    figures={{ 'Items kept': 'k', Width: 'width', Depth: 'depth' }}
    bars={{ label: 'The most frequent items', read: readTop }}
    question={ASK}
    answer={async (db, key, item) => {
      const [[isTop], [count]] = await Promise.all([db.topk.query(key, item), db.topk.count(key, item)])
      return `It is ${isTop ? 'in' : 'not in'} the list, with a count of about ${rounded(count)}.`
    }}
    add="TOPK.INCRBY"
    fields={[ITEM, COUNT]}
  />
)

const QUANTILES = { Least: 0, '25%': 0.25, Median: 0.5, '75%': 0.75, '95%': 0.95, '99%': 0.99, Greatest: 1 }

async function readQuantiles(db: Minium, key: Bytes): Promise<Bar[]> {
  const values = await db.tdigest.quantile(key, Object.values(QUANTILES))
  const bars = Object.keys(QUANTILES).map((name, at) => ({ name, value: Number(values[at]) }))
  return bars.filter(({ value }) => Number.isFinite(value))
}

export const Digest = () => (
  <Sketch
    info="TDIGEST.INFO"
    figures={{ Observations: 'Observations', Compression: 'Compression' }}
    bars={{ label: 'Percentiles', read: readQuantiles }}
    question="Look up a value"
    answer={async (db, key, value) => {
      const share = Number((await db.tdigest.cdf(key, value))[0])
      return Number.isNaN(share) ? 'The digest is empty.' : `About ${(share * 100).toFixed(1)}% lie below it.`
    }}
    add="TDIGEST.ADD"
    fields={[{ label: 'Observation', example: '12.5', isCode: true }]}
  />
)
