// Drafts whose editors have left the page: their row has gone or moved out of view, or another key is open.
import { use, useEffect, useRef } from 'react'
import { Button } from '../../ui/parts.tsx'
import { preview } from '../../words.ts'
import { keyOf } from '../bytes.ts'
import { addressOf, type Draft, discard, type Home, HomeContext, keep, useStrayDrafts } from './drafts.ts'
import { TextBox } from './text-box.tsx'
import { useSaving } from './use-text.ts'

function Stray({ draft }: { draft: Draft }) {
  const { home, place, label, typed, save, state } = draft
  const store = useSaving()
  const box = useRef<HTMLTextAreaElement>(null)
  // If its row went while the user was typing there, the typing goes on here.
  useEffect(() => {
    if (document.activeElement !== document.body) return
    box.current?.focus()
    box.current?.setSelectionRange(box.current.value.length, box.current.value.length)
  }, [])
  return (
    <div className="row">
      <div className="field">
        <span aria-hidden="true">{label}</span>
        <TextBox
          ref={box}
          label={`Unsaved ${label}`}
          typed={typed}
          readOnly={state === 'saving'}
          onChange={(typed) => keep({ ...draft, typed })}
          onEnter={() => store(draft)}
        />
      </div>
      <Button disabled={state === 'saving'} onPress={() => discard(home, place)}>
        Discard
      </Button>
      {save && (
        <Button disabled={state === 'saving'} onPress={() => store(draft)}>
          Save
        </Button>
      )}
    </div>
  )
}

/** Those of the open key. */
export function Strays() {
  const here = addressOf(use(HomeContext))
  const drafts = useStrayDrafts().filter(({ home }) => addressOf(home) === here)
  if (drafts.length === 0) return null
  return (
    <div className="strays">
      <p role="status">This text is not saved. What you typed it for has changed, or is out of view.</p>
      {drafts.map((draft) => (
        <Stray key={draft.place} draft={draft} />
      ))}
    </div>
  )
}

interface ListProps {
  here: Home
  /** Whether `here` is open, and so shows its own drafts. */
  isOpen: boolean
  onOpen(home: Home): void
}

/** Leads back to the other keys that have drafts. */
export function UnsavedKeys({ here, isOpen, onOpen }: ListProps) {
  const homes = new Map(useStrayDrafts().map(({ home }) => [addressOf(home), home]))
  if (isOpen) homes.delete(addressOf(here))
  if (homes.size === 0) return null
  return (
    <div className="unsaved-keys" role="status">
      Unsaved text in
      {[...homes].map(([address, home]) => (
        <button
          key={address}
          type="button"
          className="home"
          disabled={home.store !== here.store}
          onClick={() => onOpen(home)}
        >
          {home.key === undefined ? 'a new key' : <code>{preview(keyOf(home.key), 30)}</code>}
          {home.store !== here.store
            ? ` (${home.store})`
            : home.database !== here.database && ` (db ${home.database})`}
        </button>
      ))}
    </div>
  )
}
