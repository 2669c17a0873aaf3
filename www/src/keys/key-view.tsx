import type { Minium } from 'minium'
import { useLive } from 'minium/react'
import { Suspense, use, useMemo, useReducer, useState } from 'react'
import { Boundary } from '../ui/boundary.tsx'
import { counted, size } from '../ui/numbers.ts'
import { CloseButton, Countdown, DangerButton, Failure } from '../ui/parts.tsx'
import { preview } from '../words.ts'
import { useWorkspace } from '../workspace.ts'
import { type Bytes, idOf, isSame } from './bytes.ts'
import { useApply } from './editing/changes.ts'
import { discard, HomeContext, moveDrafts } from './editing/drafts.ts'
import { EntryForm, placeOf } from './editing/entry-form.tsx'
import { ExpiryForm } from './editing/expiry-form.tsx'
import { Strays } from './editing/strays.tsx'
import { OpenKeyContext, useOpenKey } from './open-key.ts'
import { type Facts, factsOf } from './reading.ts'
import { TYPES, TypeBadge } from './types.tsx'

async function describe(db: Minium, key: Bytes): Promise<Facts & { holds?: string }> {
  const facts = await factsOf(db, key)
  const length = TYPES.get(facts.type)?.length
  if (!length) return facts
  const [command, one, many] = length
  return { ...facts, holds: counted(Number(await db.call(command, key)), one, many) }
}

interface FactsProps extends Facts {
  holds?: string
  /** The key has a new name, or none. */
  onMoved(to: Bytes | undefined): void
}

function KeyFacts({ type, expiresAt, bytes, holds, onMoved }: FactsProps) {
  const { name } = useOpenKey()
  const home = use(HomeContext)
  const apply = useApply()
  const [form, setForm] = useState<'expiry' | 'name'>()

  function open(next: typeof form): void {
    discard(home, placeOf('rename', 'New name'))
    setForm(next)
  }

  async function rename(typed: () => Bytes[]): Promise<boolean> {
    let to = name
    const failure = await apply('Renaming', async (read, write) => {
      to = typed()[0]
      if (isSame(to, name)) return
      if (await read.exists(to)) throw new Error('A key of that name exists.')
      write.rename(name, to)
    })
    if (failure) return false
    open(undefined)
    moveDrafts(home, { ...home, key: idOf(to) })
    onMoved(to)
    return true
  }

  async function remove(): Promise<void> {
    if (await apply('Deleting', (_, write) => write.unlink(name))) return
    moveDrafts(home, undefined)
    onMoved(undefined)
  }

  const toggle = (which: typeof form, label: string) => (
    <button
      type="button"
      aria-expanded={form === which}
      onClick={() => open(form === which ? undefined : which)}
    >
      {label}
    </button>
  )

  return (
    <>
      <div className="facts">
        <TypeBadge type={type} />
        <p>
          {holds && `${holds} · `}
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
        <DangerButton label="Delete" onConfirm={remove} />
      </div>
      {form === 'expiry' && (
        <ExpiryForm
          expiresAt={expiresAt}
          expire={(seconds) => (_, write) => (seconds ? write.expire(name, seconds) : write.persist(name))}
          onDone={() => setForm((now) => (now === 'expiry' ? undefined : now))}
        />
      )}
      {form === 'name' && (
        <EntryForm
          name="rename"
          fields={[{ label: 'New name', initial: name }]}
          button="Apply"
          autoFocus
          onSubmit={rename}
        />
      )}
    </>
  )
}

interface Props {
  db: Minium | undefined
  name: Bytes
  onMoved: FactsProps['onMoved']
  onClose(): void
}

export function KeyView({ db, name, onMoved, onClose }: Props) {
  const { data, error } = useLive(db, (db) => describe(db, name), [], { throttle: 100 })
  // The view keeps its place while the panel is hidden, or the connection is made again.
  const [facts, setFacts] = useState(data)
  if (data && data !== facts) setFacts(data)
  const type = facts?.type
  const [loading, onLoading] = useReducer((count: number, change: number) => count + change, 0)
  const openKey = useMemo(() => ({ db, name, type, onLoading }), [db, name, type])
  // A draft is not stray while its editor is on the way.
  const { health } = useWorkspace()
  const strays = (health !== 'up' || error || (facts && loading === 0)) && <Strays />
  const View = TYPES.get(type ?? '')?.View

  return (
    <OpenKeyContext value={openKey}>
      <section className="key-view" aria-label="Selected key">
        <div className="title">
          <h2>{preview(name)}</h2>
          <CloseButton label="Close the key" onClick={onClose} />
        </div>
        {facts && type !== 'none' && <KeyFacts {...facts} onMoved={onMoved} />}
        {type === 'none' && <p className="about">This key has been deleted, or has expired.</p>}
        {!facts && <Failure error={error} />}
        <Suspense fallback={<p className="about">Loading…</p>}>
          {strays}
          <Boundary key={type}>{View && <View />}</Boundary>
        </Suspense>
        {facts && type !== 'none' && !View && (
          <p className="about">Use the console for values of this type.</p>
        )}
      </section>
    </OpenKeyContext>
  )
}
