import type { Minium } from 'minium'
import { useState } from 'react'
import type { Action } from '../ui/hooks.ts'
import { count, size } from '../ui/numbers.ts'
import { VERBATIM } from '../ui/parts.tsx'
import { parse, show, textOf } from '../words.ts'

/** More would make typing slow. */
export const MAX_EDITED_BYTES = 64 * 1024

interface StringValue {
  start: Uint8Array
  length: number
  /** Of a HyperLogLog. */
  estimate: number | undefined
}

export async function readString(db: Minium, key: Uint8Array): Promise<StringValue> {
  const [start, length] = await Promise.all([db.getrangeBuffer(key, 0, MAX_EDITED_BYTES - 1), db.strlen(key)])
  const isSketch = textOf(start.subarray(0, 4)) === 'HYLL'
  return { start, length, estimate: isSketch ? await db.pfcount(key).catch(() => undefined) : undefined }
}

interface Props {
  db: Minium
  name: Uint8Array
  value: StringValue
  action: Action
}

export function StringEditor({ db, name, value: { start, length, estimate }, action }: Props) {
  /** While there is one, changes from elsewhere do not disturb it. */
  const [draft, setDraft] = useState<string>()
  const isCut = length > start.length
  const stored = show(start, { isMultiline: true })

  async function save(): Promise<void> {
    await db.set(name, parse(draft ?? stored), 'KEEPTTL')
    setDraft(undefined)
  }

  return (
    <>
      {estimate !== undefined && (
        <p className="about">A HyperLogLog of about {count(estimate)} distinct items.</p>
      )}
      <textarea
        aria-label="Value"
        rows={4}
        {...VERBATIM}
        readOnly={isCut}
        value={draft ?? stored}
        onChange={(event) => setDraft(event.target.value)}
      />
      <div className="row">
        <p className="about">
          {isCut
            ? `The first ${size(start.length)} of ${size(length)}. Use the console to change it.`
            : 'In double quotes, \\xff stands for a byte.'}
        </p>
        <button type="button" disabled={draft === undefined} onClick={() => setDraft(undefined)}>
          Revert
        </button>
        <button
          type="button"
          className="primary"
          disabled={draft === undefined}
          onClick={() => action.run(save)}
        >
          Save
        </button>
      </div>
    </>
  )
}
