import { use } from 'react'
import { CloseButton } from '../ui/parts.tsx'
import type { Bytes } from './bytes.ts'
import { useCommit } from './editing/changes.ts'
import { HomeContext, moveDrafts } from './editing/drafts.ts'
import { EntryForm } from './editing/entry-form.tsx'
import { Strays } from './editing/strays.tsx'
import { ENTRIES, type Entry } from './entries.ts'

export type NewType = keyof typeof ENTRIES

interface Props {
  type: NewType
  onType(type: NewType): void
  onCreated(key: Bytes): void
  onClose(): void
}

export function NewKey({ type, onType, onCreated, onClose }: Props) {
  const home = use(HomeContext)
  const commit = useCommit()
  const { fields, command }: Entry = ENTRIES[type]

  async function create(typed: () => Bytes[]): Promise<boolean> {
    const failure = await commit('Creating a key', async (read, write) => {
      const [name, ...values] = typed()
      if (await read.exists(name)) throw new Error('A key of that name exists.')
      write.call(...command(name, values))
    })
    if (!failure) onCreated(typed()[0])
    return !failure
  }

  function cancel(): void {
    moveDrafts(home, undefined)
    onClose()
  }

  return (
    <section className="key-view" aria-label="New key">
      <div className="title">
        <h2>New key</h2>
        <CloseButton label="Cancel" onClick={cancel} />
      </div>
      <EntryForm
        name="new"
        fields={[{ label: 'Name' }, ...fields]}
        button="Create"
        autoFocus
        onSubmit={create}
      >
        <label className="field">
          <span>Type</span>
          <select value={type} onChange={(event) => onType(event.target.value as NewType)}>
            {Object.keys(ENTRIES).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      </EntryForm>
      <Strays />
    </section>
  )
}
