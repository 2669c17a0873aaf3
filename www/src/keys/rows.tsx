import type { Minium } from 'minium'
import { useState } from 'react'
import type { Action } from '../ui/hooks.ts'
import { CloseButton, Field, Form, VERBATIM } from '../ui/parts.tsx'
import { bytesOf, parse, preview, show } from '../words.ts'
import type { Collection, Column, Row } from './collections.ts'
import { idOf } from './reading.ts'
import { MAX_EDITED_BYTES } from './string-editor.tsx'

const askedFor = (columns: Column[]): Column[] => columns.filter(({ isAutomatic }) => !isAutomatic)

export function RowFields({ columns }: { columns: Column[] }) {
  return askedFor(columns).map(({ title, example }) => (
    <Field key={title} label={title} name={title} placeholder={example} />
  ))
}

/** The cells that were typed into `RowFields`. */
export const cellsOf = (columns: Column[], fields: Record<string, string>): Row =>
  askedFor(columns).map(({ title, isWords }) => (isWords ? bytesOf : parse)(fields[title]))

/** Saves on Enter or on leaving, and reverts on Escape. */
function Cell({
  label,
  value,
  onSave,
}: {
  label: string
  value: Uint8Array
  onSave(value: Uint8Array): Promise<boolean>
}) {
  const [draft, setDraft] = useState<string>()
  async function save(): Promise<void> {
    if (draft !== undefined && (await onSave(parse(draft)))) setDraft(undefined)
  }
  return (
    <input
      aria-label={label}
      {...VERBATIM}
      value={draft ?? show(value)}
      onChange={(event) => setDraft(event.target.value)}
      onBlur={save}
      onKeyDown={({ key }) => (key === 'Enter' ? save() : key === 'Escape' && setDraft(undefined))}
    />
  )
}

interface Props {
  db: Minium
  name: Uint8Array
  collection: Collection
  rows: Row[]
  length: number
  action: Action
  onMore(): void
}

export function Rows({ db, name, collection, rows, length, action, onMore }: Props) {
  const { columns, edit, remove } = collection

  async function add(fields: Record<string, string>, form: HTMLFormElement): Promise<void> {
    await db.call(...collection.add(name, cellsOf(columns, fields)))
    form.reset()
  }

  function cell(row: Row, { title, isFixed, isWords }: Column, at: number) {
    if (isWords)
      return (
        <code>
          {row
            .slice(at)
            .map((word) => preview(word))
            .join(' ')}
        </code>
      )
    if (isFixed || !edit || row[at].length > MAX_EDITED_BYTES) return <code>{preview(row[at])}</code>
    const save = (value: Uint8Array) => action.run(() => edit(db, name, row, value))
    return <Cell label={`${title} of ${preview(row[0], 40)}`} value={row[at]} onSave={save} />
  }

  return (
    <>
      <div className="rows">
        <table>
          <thead>
            <tr>
              {columns.map(({ title }) => (
                <th key={title}>{title}</th>
              ))}
              <td />
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={idOf(row[0])}>
                {columns.map((column, at) => (
                  <td key={column.title}>{cell(row, column, at)}</td>
                ))}
                <td>
                  <CloseButton
                    label={`Remove ${preview(row[0], 40)}`}
                    onClick={() => action.run(() => remove(db, name, row))}
                  />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
        {rows.length < length && (
          <button type="button" onClick={onMore}>
            Show more
          </button>
        )}
      </div>
      <Form action={action} onSubmit={add}>
        <RowFields columns={columns} />
        <button type="submit">Add</button>
      </Form>
    </>
  )
}
