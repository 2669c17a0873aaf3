import type { Minium } from 'minium'
import { useLive } from 'minium/react'
import { type KeyboardEvent, useEffect, useEffectEvent, useMemo } from 'react'
import { useResting } from '../ui/hooks.ts'
import { size } from '../ui/numbers.ts'
import { Countdown } from '../ui/parts.tsx'
import { preview } from '../words.ts'
import { idOf, keyOf } from './bytes.ts'
import { factsOf } from './reading.ts'
import { ROW_HEIGHT, useScrolling } from './scrolling.ts'
import { TypeBadge } from './types.tsx'

const REST_MS = 50

interface Props {
  db: Minium
  /** As `idOf` gives them. */
  keys: string[]
  selected: Uint8Array | undefined
  onSelect(key: Uint8Array): void
  onNearEnd(): void
}

/** Only the rows in sight exist. */
export function KeyList({ db, keys, selected, onSelect, onNearEnd }: Props) {
  const { view, height, first, end, firstTop, onScroll, reveal } = useScrolling(keys.length)
  const shown = keys.slice(first, end)
  const current = useMemo(() => (selected ? keys.indexOf(idOf(selected)) : -1), [keys, selected])

  useEffect(() => {
    if (first + shown.length === keys.length) onNearEnd()
  })

  const revealCurrent = useEffectEvent(() => view.current && current >= 0 && reveal(current))
  // When a key is chosen, and when the list shrinks to make room for its value.
  useEffect(() => {
    if (!selected) return
    const observer = new ResizeObserver(() => revealCurrent())
    observer.observe(view.current as HTMLElement)
    return () => observer.disconnect()
  }, [selected, view])

  // Not for rows that only fly past.
  const resting = useResting(JSON.stringify(shown), REST_MS)
  const { data: facts } = useLive(
    db,
    async (db) =>
      new Map(await Promise.all(shown.map(async (id) => [id, await factsOf(db, keyOf(id))] as const))),
    [resting],
    { throttle: 100, keepPrevious: true },
  )

  function move(event: KeyboardEvent<HTMLElement>): void {
    const page = Math.floor(event.currentTarget.clientHeight / ROW_HEIGHT)
    const by = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[
      event.key
    ]
    if (by === undefined) return
    event.preventDefault()
    onSelect(keyOf(keys[Math.min(Math.max(current + by, 0), keys.length - 1)]))
  }

  return (
    <>
      <div className="key-row heading" aria-hidden="true">
        <span>Key</span>
        <span>Type</span>
        <span>TTL</span>
        <span>Size</span>
      </div>
      <div
        ref={view}
        className="key-list"
        role="listbox"
        aria-label="Keys"
        aria-activedescendant={current >= first && current < end ? `key-${current}` : undefined}
        tabIndex={0}
        onKeyDown={move}
        onScroll={onScroll}
      >
        <div style={{ height }}>
          {shown.map((id, offset) => {
            const key = keyOf(id)
            const index = first + offset
            const { type, expiresAt, bytes } = facts?.get(id) ?? {}
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus
              <div
                key={index}
                id={`key-${index}`}
                className="key-row"
                style={{ height: ROW_HEIGHT, top: firstTop }}
                role="option"
                aria-selected={index === current}
                aria-posinset={index + 1}
                aria-setsize={keys.length}
                onClick={() => onSelect(key)}
              >
                <code>{preview(key)}</code>
                <span>{type && <TypeBadge type={type} />}</span>
                <span>{expiresAt ? <Countdown to={expiresAt} /> : '–'}</span>
                <span>{bytes !== undefined && size(bytes)}</span>
              </div>
            )
          })}
        </div>
      </div>
    </>
  )
}
