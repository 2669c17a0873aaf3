// Values that are too long for a row, or too long to edit.
import { type ReactNode, useMemo, useState } from 'react'
import { useAction } from '../../ui/hooks.ts'
import { count, size } from '../../ui/numbers.ts'
import { Failure } from '../../ui/parts.tsx'
import { preview } from '../../words.ts'
import type { Bytes } from '../bytes.ts'
import { MAX_EDITED_BYTES, MAX_INLINE_BYTES, toTyped } from './typed.ts'

/** A part comes with three more bytes, so that it can end with a whole character. */
export const rangeOf = (part: number): [start: number, end: number] => [
  part * MAX_EDITED_BYTES,
  (part + 1) * MAX_EDITED_BYTES + 3,
]

function inWholeCharacters(bytes: Bytes, part: number): Bytes {
  const nextCharacter = (from: number): number => {
    let at = from
    while (at < from + 3 && bytes[at] >> 6 === 2) at++
    return at
  }
  return bytes.subarray(part === 0 ? 0 : nextCharacter(0), nextCharacter(MAX_EDITED_BYTES))
}

function download(bytes: Bytes): void {
  const href = URL.createObjectURL(new Blob([bytes as Uint8Array<ArrayBuffer>]))
  Object.assign(document.createElement('a'), { href, download: 'value' }).click()
  // Some browsers start the download only later.
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

interface PartProps {
  label: string
  /** Those in `rangeOf(part)`. */
  bytes: Bytes
  part: number
  length: number
  onPart(part: number): void
  readAll(): Bytes | Promise<Bytes>
}

export function PartViewer({ label, bytes, part, length, onPart, readAll }: PartProps) {
  const { text, format } = useMemo(() => toTyped(inWholeCharacters(bytes, part)), [bytes, part])
  const downloading = useAction()
  const parts = Math.ceil(length / MAX_EDITED_BYTES)
  const goTo = (name: string, to: number) => (
    <button type="button" disabled={to < 0 || to >= parts || to === part} onClick={() => onPart(to)}>
      {name}
    </button>
  )
  return (
    <div className="value-editor">
      <textarea key={part} aria-label={label} rows={6} readOnly value={text} />
      <div className="row">
        <p className="about">
          {parts > 1 ? `Part ${count(part + 1)} of ${count(parts)}, of ${size(length)}.` : `${size(length)}.`}
          {format === 'escaped' && ' It is shown with escapes.'}
          {parts > 1 && ' Use the console to change it.'}
        </p>
        {parts > 1 && (
          <>
            {goTo('Previous', part - 1)}
            {goTo('Next', part + 1)}
            {goTo('Last', parts - 1)}
          </>
        )}
        <button type="button" onClick={() => downloading.run(async () => download(await readAll()))}>
          Download
        </button>
      </div>
      <Failure error={downloading.error} />
    </div>
  )
}

interface Props {
  label: string
  value: Bytes
}

export function Viewer({ label, value }: Props) {
  const [wanted, onPart] = useState(0)
  const part = Math.min(wanted, Math.floor((value.length - 1) / MAX_EDITED_BYTES))
  const bytes = useMemo(() => value.subarray(...rangeOf(part)), [value, part])
  return <PartViewer {...{ label, bytes, part, onPart }} length={value.length} readAll={() => value} />
}

/** The start of a value, which opens to show the children. */
export function Expandable({ label, value, children }: Props & { children: ReactNode }) {
  const [isOpen, setOpen] = useState(false)
  return (
    <>
      <button type="button" className="expander" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <span className="unseen">{label}: </span>
        <code className="start">{preview(value, 80)}</code> <small>{size(value.length)}</small>
      </button>
      {isOpen && children}
    </>
  )
}

/** A value that cannot be edited. */
export function Whole({ label, value }: Props) {
  if (value.length <= MAX_INLINE_BYTES) return <code>{preview(value)}</code>
  return (
    <Expandable {...{ label, value }}>
      <Viewer {...{ label, value }} />
    </Expandable>
  )
}
