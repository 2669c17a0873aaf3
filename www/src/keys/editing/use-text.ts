import { use, useEffect, useMemo, useState } from 'react'
import { textOf } from '../../words.ts'
import { type Bytes, isSame } from '../bytes.ts'
import { Outdated, useApply } from './changes.ts'
import { type Draft, discard, draftAt, HomeContext, keep, useDraft, useShown } from './drafts.ts'
import { type Typed, toBytes, toTyped, tryBytes } from './typed.ts'

export interface Source extends Pick<Draft, 'place' | 'label'> {
  /** What is stored, or what a form starts with. */
  value: Bytes
  save?: Draft['save']
  /** The text has a syntax of its own, as a number or JSON has, so it gets no escapes. */
  isCode?: boolean | undefined
}

/** What an editor shows: the draft for its place if there is one, and otherwise the value. */
export function useText({ place, label, value, save, isCode }: Source) {
  const home = use(HomeContext)
  const draft = useDraft(home, place)
  useShown(home, place)
  const [wantsEscapes, setWantsEscapes] = useState(false)
  const stored = useMemo(
    (): Typed => (isCode ? { text: textOf(value), format: 'plain' } : toTyped(value, wantsEscapes)),
    [value, isCode, wantsEscapes],
  )

  function change(typed: Typed): void {
    setWantsEscapes(typed.format === 'escaped')
    const state = draft?.state === 'outdated' ? 'outdated' : 'typing'
    if (isSame(tryBytes(typed) ?? null, value)) discard(home, place)
    else keep({ home, place, label, save, ...draft, typed, state })
  }

  return { draft, typed: draft?.typed ?? stored, change, revert: () => discard(home, place) }
}

/** Gives the function that stores a draft, and tells whether it has. Until then the draft stays. */
export function useSaving(): (draft: Draft) => Promise<boolean> {
  const apply = useApply()
  return async (draft) => {
    const { home, place, typed, save } = draft
    if (!save || draftAt(home, place)?.state === 'saving') return false
    keep({ ...draft, state: 'saving' })
    const failure = await apply('Saving', (...access) => save(toBytes(typed))(...access))
    if (failure) keep({ ...draft, state: failure instanceof Outdated ? 'outdated' : 'failed' })
    else discard(home, place)
    return !failure
  }
}

/** The store may turn what was saved into what it had before, as `1.0` into `1`, and then no new value comes. */
const LONGEST_SETTLING_MS = 3000

/** The text that has just been saved, for as long as `value` is still the one that it has replaced. */
export function useSettling(value: Bytes) {
  const [saved, setSaved] = useState<{ typed: Typed; replaced: Bytes }>()
  if (saved && !isSame(saved.replaced, value)) setSaved(undefined)
  useEffect(() => {
    if (!saved) return
    const timer = setTimeout(() => setSaved(undefined), LONGEST_SETTLING_MS)
    return () => clearTimeout(timer)
  }, [saved])
  return { settling: saved?.typed, settle: (typed: Typed) => setSaved({ typed, replaced: value }) }
}
