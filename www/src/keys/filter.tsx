import { VERBATIM } from '../ui/parts.tsx'
import { patternFor } from './bytes.ts'
import { TYPES } from './types.tsx'

export interface Filter {
  text: string
  /** Until the user chooses, text with a star is a pattern. Keys often have `?` and `[`, and seldom a star. */
  isPattern: boolean | undefined
  type: string
}

export const ALL_KEYS: Filter = { text: '', isPattern: undefined, type: '' }

const meansPattern = ({ text, isPattern }: Filter): boolean => isPattern ?? text.includes('*')

/** For SCAN's MATCH. */
export const patternOf = (filter: Filter): string =>
  meansPattern(filter) ? filter.text || '*' : patternFor(filter.text)

export function FilterBoxes({ filter, onChange }: { filter: Filter; onChange(filter: Filter): void }) {
  return (
    <>
      <input
        type="search"
        aria-label="Filter keys"
        placeholder="Filter: text or user:*"
        {...VERBATIM}
        value={filter.text}
        onChange={({ target: { value } }) =>
          onChange({ ...filter, text: value, isPattern: value ? filter.isPattern : undefined })
        }
      />
      <button
        type="button"
        aria-pressed={meansPattern(filter)}
        title="Match whole keys with *, ? and [a-z]"
        onClick={() => onChange({ ...filter, isPattern: !meansPattern(filter) })}
      >
        Pattern
      </button>
      <select
        aria-label="Filter by type"
        value={filter.type}
        onChange={({ target }) => onChange({ ...filter, type: target.value })}
      >
        <option value="">All types</option>
        {[...TYPES].map(([name, { label }]) => (
          <option key={name} value={name}>
            {label}
          </option>
        ))}
      </select>
    </>
  )
}
