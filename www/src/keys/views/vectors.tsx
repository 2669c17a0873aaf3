import type { Minium, Reader } from 'minium'
import { Failure } from '../../ui/parts.tsx'
import { bytesOf, preview, textOf } from '../../words.ts'
import { type Bytes, contains, isSame } from '../bytes.ts'
import { type Collection, gather, type Row, rowOf, stepOf } from '../collections/collection.ts'
import { Table } from '../collections/table.tsx'
import { Outdated, taken } from '../editing/changes.ts'
import { Whole } from '../editing/viewer.tsx'
import { checkedJson, ENTRIES, vectorOf } from '../entries.ts'
import { useValue } from '../open-key.ts'
import { Bars, Figures, infoOf } from './figures.tsx'

const NEAREST = 5
const QUANTIZATIONS: Record<string, string> = { int8: 'Q8', f32: 'NOQUANT', bin: 'BIN' }

const attributesOf = async (db: Minium | Reader, key: Bytes, element: Bytes): Promise<Bytes> =>
  (await db.vgetattrBuffer(key, element)) ?? new Uint8Array()

async function check(read: Reader, key: Bytes, { name, values }: Row): Promise<void> {
  const isAsSeen = (await read.vismember(key, name)) && isSame(await attributesOf(read, key, name), values[0])
  if (!isAsSeen) throw new Outdated('The element')
}

async function readNeighbours(db: Minium, key: Bytes, element: Bytes) {
  const vector = (await db.vemb(key, element)) ?? []
  const flat = (await db.callBuffer(
    'VSIM',
    key,
    'ELE',
    element,
    'WITHSCORES',
    'COUNT',
    NEAREST + 1,
  )) as Bytes[]
  const bars = flat.flatMap((name, at) =>
    at % 2 === 0 && !isSame(name, element)
      ? { name: preview(name, 40), value: Number(Number(textOf(flat[at + 1])).toFixed(4)) }
      : [],
  )
  const numbers = vector.map((number) => Number(Number(number).toPrecision(6)))
  return { vector: bytesOf(numbers.join(', ')), bars: bars.slice(0, NEAREST) }
}

function Neighbours({ element }: { element: Bytes }) {
  const { data, error } = useValue((db, key) => readNeighbours(db, key, element))
  if (!data) return <Failure error={error} />
  return (
    <>
      <p className="about">Its vector</p>
      <Whole label="Vector" value={data.vector} />
      <p className="about">The most similar elements, from 0 for opposite to 1 for alike</p>
      <Bars label="Similar elements" bars={data.bars} />
    </>
  )
}

const VECTORS: Collection = {
  nameTitle: 'Element',
  valueTitle: 'Attributes',
  find: 'Find an element',
  async read(db, key, query) {
    const [step, text] = [stepOf(query), bytesOf(query.text)]
    const exact = query.text && (await db.vismember(key, text)) ? rowOf(text) : undefined
    const { rows, hasMore } = await gather(
      bytesOf('-'),
      query.wanted,
      async (start) => {
        const names = await db.vrangeBuffer(key, start, '+', step)
        return [
          names.filter((name) => contains(name, text)).map((name) => rowOf(name)),
          names.length < step ? undefined : Uint8Array.from([...bytesOf('('), ...names[step - 1]]),
        ]
      },
      exact,
    )
    const withAttributes = async ({ name }: Row) => rowOf(name, await attributesOf(db, key, name))
    return { rows: await Promise.all(rows.map(withAttributes)), hasMore }
  },
  fields: ENTRIES.vectors.fields,
  add:
    ([element, vector]) =>
    async (read, write, key) => {
      if (await read.vismember(key, element)) throw taken('element')
      // Each VADD must repeat the options of the first.
      const info = await infoOf(read, 'VINFO', key)
      const reduce = info['projection-input-dim'] ? ['REDUCE', `${info['vector-dim']}`] : []
      const options = [QUANTIZATIONS[`${info['quant-type']}`], 'M', `${info['hnsw-m']}`]
      write.call('VADD', key, ...reduce, ...vectorOf(vector), element, ...options)
    },
  edit: (row, attributes) => async (read, write, key) => {
    await check(read, key, row)
    write.vsetattr(key, row.name, attributes.length > 0 ? checkedJson(attributes) : '')
  },
  remove: (row) => async (read, write, key) => {
    await check(read, key, row)
    write.vrem(key, row.name)
  },
  detail: { title: 'Vector', summary: () => 'Show', render: ({ name }) => <Neighbours element={name} /> },
}

export default function VectorsView() {
  const { data: info } = useValue((db, key) => infoOf(db, 'VINFO', key))
  return (
    <>
      {info && (
        <Figures
          of={{
            Dimensions: info['vector-dim'],
            'Reduced from': info['projection-input-dim'] || undefined,
            Quantization: info['quant-type'],
            M: info['hnsw-m'],
          }}
        />
      )}
      <Table collection={VECTORS} />
    </>
  )
}
