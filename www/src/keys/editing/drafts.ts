// Text that has been typed and not yet stored. It lives here and not in its editor, so it outlasts the editor.
import { createContext, useLayoutEffect, useSyncExternalStore } from 'react'
import { Shared, useShared } from '../../ui/shared.ts'
import type { Bytes } from '../bytes.ts'
import type { Change } from './changes.ts'
import type { Typed } from './typed.ts'

/** Where a draft belongs. */
export interface Home {
  store: string
  database: number
  /** As `idOf` gives it. The form for a new key has none. */
  key: string | undefined
}

export interface Draft {
  home: Home
  /** What is being edited, by its identity and never by its position alone. */
  place: string
  label: string
  typed: Typed
  /** It is made at the first keystroke, so it checks what the user saw then. A form's field has none. */
  save: ((value: Bytes) => Change) | undefined
  state: 'typing' | 'saving' | 'failed' | 'outdated'
}

export const HomeContext = createContext<Home>({ store: '', database: 0, key: undefined })

export const addressOf = ({ store, database, key }: Home, place = ''): string =>
  JSON.stringify([store, database, key, place])

/** The drafts by their addresses, and how often one of their editors has come or gone. */
const state = new Shared({ drafts: new Map<string, Draft>(), sightings: 0 })
/** The addresses whose editors are on the page. */
const shown = new Set<string>()

const warn = (event: Event): void => event.preventDefault()

function update(change: (drafts: Map<string, Draft>) => unknown): void {
  const drafts = new Map(state.get().drafts)
  change(drafts)
  state.update({ drafts })
  if (drafts.size > 0) addEventListener('beforeunload', warn)
  else removeEventListener('beforeunload', warn)
}

export const draftAt = (home: Home, place: string): Draft | undefined =>
  state.get().drafts.get(addressOf(home, place))

export function keep(draft: Draft): void {
  update((drafts) => drafts.set(addressOf(draft.home, draft.place), draft))
}

export function discard(home: Home, place: string): void {
  update((drafts) => drafts.delete(addressOf(home, place)))
}

/** Takes a key's drafts along to its new name, or discards them with the key. */
export function moveDrafts(from: Home, to: Home | undefined): void {
  for (const draft of state.get().drafts.values()) {
    if (addressOf(draft.home) !== addressOf(from)) continue
    discard(from, draft.place)
    if (to) keep({ ...draft, home: to })
  }
}

export const useDraft = (home: Home, place: string): Draft | undefined =>
  useSyncExternalStore(state.subscribe, () => draftAt(home, place))

/** Says that a place has an editor on the page. */
export function useShown(home: Home, place: string): void {
  const address = addressOf(home, place)
  useLayoutEffect(() => {
    // Only a draft's own editor makes it stray or not, so the others come and go in silence.
    const announce = () =>
      state.get().drafts.has(address) && state.update({ sightings: state.get().sightings + 1 })
    shown.add(address)
    announce()
    return () => {
      shown.delete(address)
      announce()
    }
  }, [address])
}

/** The drafts that have no editor on the page. */
export function useStrayDrafts(): Draft[] {
  const { drafts } = useShared(state)
  return [...drafts].filter(([address]) => !shown.has(address)).map(([, draft]) => draft)
}
