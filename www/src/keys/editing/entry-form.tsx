import { type ReactNode, use } from 'react'
import { useAction } from '../../ui/hooks.ts'
import { Form } from '../../ui/parts.tsx'
import type { Bytes } from '../bytes.ts'
import { type Change, useApply } from './changes.ts'
import { discard, draftAt, HomeContext } from './drafts.ts'
import { TextBox } from './text-box.tsx'
import { toBytes } from './typed.ts'
import { useText } from './use-text.ts'

export interface EntryField {
  label: string
  example?: string
  initial?: Bytes
  isOptional?: boolean
  isCode?: boolean
}

const NOTHING = new Uint8Array()

interface BoxProps {
  place: string
  field: EntryField
  autoFocus: boolean
  readOnly: boolean
}

function FieldBox({ place, field, ...area }: BoxProps) {
  const { label, example, initial = NOTHING, isOptional, isCode } = field
  const { typed, change } = useText({ place, label, value: initial, isCode })
  return (
    <div className="field">
      <span aria-hidden="true">{label}</span>
      <TextBox
        {...{ label, typed, isCode, ...area }}
        placeholder={example}
        required={!isOptional}
        onChange={change}
        onEnter={(box) => box.form?.requestSubmit()}
      />
    </div>
  )
}

export const placeOf = (form: string, label: string): string => `form ${form} ${label}`

interface Props {
  /** Tells its drafts from those of the key's other forms. */
  name: string
  fields: EntryField[]
  button: string
  autoFocus?: boolean
  /** Tells whether it has stored the fields. `read` gives their bytes, and throws for a bad escape. */
  onSubmit(read: () => Bytes[]): Promise<boolean>
  /** They come before the fields. */
  children?: ReactNode
}

/** A form whose fields are drafts. It is emptied once they are stored, and so cannot be sent twice. */
export function EntryForm({ name, fields, button, autoFocus = false, onSubmit, children }: Props) {
  const home = use(HomeContext)
  const sending = useAction()

  async function submit(_: unknown, form: HTMLFormElement): Promise<void> {
    const drafts = fields.map(({ label }) => draftAt(home, placeOf(name, label)))
    const read = (): Bytes[] =>
      drafts.map((draft, at) => (draft ? toBytes(draft.typed) : (fields[at].initial ?? NOTHING)))
    if (!(await onSubmit(read))) return
    for (const { label } of fields) discard(home, placeOf(name, label))
    if (document.activeElement?.matches('textarea') && form.contains(document.activeElement))
      form.querySelector('textarea')?.focus()
  }

  return (
    <Form action={sending} onSubmit={submit}>
      {children}
      {fields.map((field, at) => (
        <FieldBox
          key={field.label}
          place={placeOf(name, field.label)}
          field={field}
          autoFocus={autoFocus && at === 0}
          readOnly={sending.isBusy}
        />
      ))}
      <button type="submit">{button}</button>
    </Form>
  )
}

interface AddProps extends Pick<Props, 'fields'> {
  name?: string
  add(values: Bytes[]): Change
  onAdded?(): void
}

/** Adds something to the open key. */
export function AddForm({ name = 'add', fields, add, onAdded }: AddProps) {
  const apply = useApply()
  async function submit(read: () => Bytes[]): Promise<boolean> {
    const failure = await apply('Adding to', (...access) => add(read())(...access))
    if (!failure) onAdded?.()
    return !failure
  }
  return <EntryForm {...{ name, fields }} button="Add" onSubmit={submit} />
}
