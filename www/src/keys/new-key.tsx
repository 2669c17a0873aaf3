import type { Minium } from 'minium'
import { useState } from 'react'
import { useAction } from '../ui/hooks.ts'
import { CloseButton, Failure, Field, Form } from '../ui/parts.tsx'
import { parse } from '../words.ts'
import { COLLECTIONS, TYPES } from './collections.ts'
import { cellsOf, RowFields } from './rows.tsx'

interface Props {
  db: Minium
  onCreated(key: Uint8Array): void
  onClose(): void
}

export function NewKey({ db, onCreated, onClose }: Props) {
  const [type, setType] = useState('string')
  const action = useAction()
  const collection = COLLECTIONS[type]
  const columns = collection?.columns ?? [{ title: 'Value' }]

  async function create(fields: Record<string, string>): Promise<void> {
    const [key, cells] = [parse(fields.key), cellsOf(columns, fields)]
    const isTaken = collection ? await db.exists(key) : !(await db.setnx(key, cells[0]))
    if (isTaken) throw new Error('A key of that name exists.')
    if (collection) await db.call(...collection.add(key, cells))
    onCreated(key)
  }

  return (
    <section className="key-view" aria-label="New key">
      <div className="title">
        <h2>New key</h2>
        <CloseButton label="Cancel" onClick={onClose} />
      </div>
      <Form action={action} onSubmit={create}>
        <Field label="Name" name="key" required autoFocus />
        <label className="field">
          <span>Type</span>
          <select value={type} onChange={(event) => setType(event.target.value)}>
            {TYPES.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <RowFields columns={columns} />
        <button type="submit" className="primary">
          Create
        </button>
      </Form>
      <Failure error={action.error} />
    </section>
  )
}
