import { useState } from 'react'
import { useResting } from '../../ui/hooks.ts'
import { VERBATIM } from '../../ui/parts.tsx'
import type { Query } from './collection.ts'

export const PAGE = 100
/** So few rows need no search. */
export const FEW = 8
const REST_MS = 150

/** A query, and the boxes that make it. Typing in one empties the other, and one with no label is left out. */
export function useFinder(labels: { find?: string | undefined; goTo?: string | undefined }) {
  const [typed, setTyped] = useState({ text: '', from: '' })
  const { text, from } = useResting(typed, REST_MS)
  const [wanted, setWanted] = useState(PAGE)
  const query: Query = { text, from: from.trim(), wanted }

  const box = (part: keyof typeof typed, label: string | undefined) =>
    label && (
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        {...VERBATIM}
        value={typed[part]}
        onChange={({ target }) => {
          setTyped({ text: '', from: '', [part]: target.value })
          setWanted(PAGE)
        }}
      />
    )

  return {
    query,
    isUsed: Boolean(typed.text || typed.from || text || from),
    showMore: () => setWanted(wanted + PAGE),
    boxes: (
      <div className="finder">
        {box('text', labels.find)}
        {box('from', labels.goTo)}
      </div>
    ),
  }
}
