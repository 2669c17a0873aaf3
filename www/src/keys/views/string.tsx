import type { Minium } from 'minium'
import { useState } from 'react'
import { count } from '../../ui/numbers.ts'
import { Failure } from '../../ui/parts.tsx'
import { textOf } from '../../words.ts'
import { type Bytes, isSame } from '../bytes.ts'
import { type Change, Outdated } from '../editing/changes.ts'
import { LargeEditor } from '../editing/editor.tsx'
import { MAX_EDITED_BYTES } from '../editing/typed.ts'
import { PartViewer, rangeOf } from '../editing/viewer.tsx'
import { useOpenKey, useValue } from '../open-key.ts'

async function readPart(db: Minium, key: Bytes, wanted: number) {
  const length = await db.strlen(key)
  const part = Math.min(wanted, Math.floor(Math.max(length - 1, 0) / MAX_EDITED_BYTES))
  const [start, end] = rangeOf(part)
  const bytes = await db.getrangeBuffer(key, start, end - 1)
  const isSketch = part === 0 && textOf(bytes.subarray(0, 4)) === 'HYLL'
  return {
    bytes,
    part,
    length,
    estimate: isSketch ? await db.pfcount(key).catch(() => undefined) : undefined,
  }
}

const replace =
  (seen: Bytes, value: Bytes): Change =>
  async (read, write, key) => {
    if (!isSame(await read.getrangeBuffer(key, 0, seen.length), seen)) throw new Outdated('The value')
    write.set(key, value, 'KEEPTTL')
  }

export default function StringView() {
  const { db, name } = useOpenKey()
  const [wanted, onPart] = useState(0)
  const { data, error } = useValue((db, key) => readPart(db, key, wanted), [wanted])
  if (!data) return <Failure error={error} />
  const { bytes, part, length, estimate } = data

  async function readAll(): Promise<Bytes> {
    const value = await db?.getBuffer(name)
    if (!value) throw new Error('The value is out of reach.')
    return value
  }

  return (
    <>
      <Failure error={error} />
      {estimate !== undefined && (
        <p className="about">A HyperLogLog of about {count(estimate)} distinct items.</p>
      )}
      {length > MAX_EDITED_BYTES ? (
        <PartViewer label="Value" {...{ bytes, part, length, onPart, readAll }} />
      ) : (
        <LargeEditor place="string" label="Value" value={bytes} save={(value) => replace(bytes, value)} />
      )}
    </>
  )
}
