import type { Minium } from 'minium'
import { useLive } from 'minium/react'
import { useState } from 'react'
import { useAction } from '../ui/hooks.ts'
import { counted, size } from '../ui/numbers.ts'
import { CloseButton, Countdown, DangerButton, Failure, Field, Form } from '../ui/parts.tsx'
import { parse, preview, show } from '../words.ts'
import { COLLECTIONS } from './collections.ts'
import { factsOf } from './reading.ts'
import { Rows } from './rows.tsx'
import { readString, StringEditor } from './string-editor.tsx'

const PAGE = 100

async function readKey(db: Minium, key: Uint8Array, wanted: number) {
  const facts = await factsOf(db, key)
  const collection = COLLECTIONS[facts.type]
  return {
    ...facts,
    string: facts.type === 'string' ? await readString(db, key) : undefined,
    table: collection && {
      collection,
      length: await collection.length(db, key),
      rows: await collection.rows(db, key, wanted),
    },
  }
}

interface Props {
  db: Minium
  name: Uint8Array
  onSelect(key: Uint8Array | undefined): void
}

export function KeyView({ db, name, onSelect }: Props) {
  const [wanted, setWanted] = useState(PAGE)
  const [form, setForm] = useState<'expiry' | 'name'>()
  const action = useAction()
  const { data, error } = useLive(db, (db) => readKey(db, name, wanted), [wanted], {
    throttle: 100,
    keepPrevious: true,
  })
  const { type, expiresAt, bytes = 0, string, table } = data ?? {}
  const exists = type !== undefined && type !== 'none'

  async function expire({ seconds }: Record<string, string>): Promise<void> {
    await (seconds ? db.expire(name, seconds) : db.persist(name))
    setForm((open) => (open === 'expiry' ? undefined : open))
  }

  async function rename({ to }: Record<string, string>): Promise<void> {
    if (to !== show(name) && !(await db.renamenx(name, parse(to))))
      throw new Error('A key of that name exists.')
    setForm(undefined)
    onSelect(parse(to))
  }

  const toggle = (which: typeof form, label: string) => (
    <button
      type="button"
      aria-expanded={form === which}
      onClick={() => setForm(form === which ? undefined : which)}
    >
      {label}
    </button>
  )

  return (
    <section className="key-view" aria-label="Selected key">
      <div className="title">
        <h2>{preview(name)}</h2>
        <CloseButton label="Close the key" onClick={() => onSelect(undefined)} />
      </div>
      {exists && (
        <div className="facts">
          <span className={`type ${type}`}>{type}</span>
          <p>
            {table && `${counted(table.length, ...table.collection.nouns)} · `}
            {size(bytes)} ·{' '}
            {expiresAt ? (
              <>
                expires in <Countdown to={expiresAt} />
              </>
            ) : (
              'no expiry'
            )}
          </p>
          {toggle('expiry', 'Expiry')}
          {toggle('name', 'Rename')}
          <DangerButton
            label="Delete"
            onConfirm={() => action.run(() => db.unlink(name).then(() => onSelect(undefined)))}
          />
        </div>
      )}
      {exists && form === 'expiry' && (
        <Form action={action} onSubmit={expire}>
          <Field
            label="Seconds to live"
            name="seconds"
            type="number"
            min={1}
            placeholder="Empty for no expiry"
            autoFocus
          />
          <button type="submit">Apply</button>
        </Form>
      )}
      {exists && form === 'name' && (
        <Form action={action} onSubmit={rename}>
          <Field label="New name" name="to" defaultValue={show(name)} required autoFocus />
          <button type="submit">Apply</button>
        </Form>
      )}
      <Failure error={action.error ?? error} />
      {type === 'none' && <p className="about">This key has been deleted, or has expired.</p>}
      {exists && !string && !table && <p className="about">Use the console for values of this type.</p>}
      {string && <StringEditor {...{ db, name, action }} value={string} />}
      {table && (
        <Rows
          key={type}
          {...{ db, name, action }}
          {...table}
          onMore={() => setWanted(table.rows.length + PAGE)}
        />
      )}
    </section>
  )
}
