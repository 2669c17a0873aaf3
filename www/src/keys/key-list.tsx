import type { Minium } from 'minium'
import { useLive } from 'minium/react'
import { type KeyboardEvent, useEffect, useEffectEvent, useMemo, useRef, useState } from 'react'
import { useResting } from '../ui/hooks.ts'
import { size } from '../ui/numbers.ts'
import { Countdown } from '../ui/parts.tsx'
import { preview } from '../words.ts'
import { compareBytes, factsOf, idOf } from './reading.ts'

const ROW_HEIGHT = 36
/** Rows beyond each edge, so that scrolling shows no gap. */
const MARGIN = 8
const REST_MS = 50

interface Props {
  db: Minium
  keys: Uint8Array[]
  selected: Uint8Array | undefined
  onSelect(key: Uint8Array): void
  onNearEnd(): void
}

/** Only the rows in sight exist. */
export function KeyList({ db, keys, selected, onSelect, onNearEnd }: Props) {
  const list = useRef<HTMLDivElement>(null)
  const [topRow, setTopRow] = useState(0)
  const first = Math.max(Math.min(topRow, keys.length - 1) - MARGIN, 0)
  const shown = keys.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 2 * MARGIN)
  const current = useMemo(
    () => (selected ? keys.findIndex((key) => compareBytes(key, selected) === 0) : -1),
    [keys, selected],
  )

  useEffect(() => {
    if (first + shown.length === keys.length) onNearEnd()
  })

  const reveal = useEffectEvent(() => {
    const view = list.current
    if (!view || current < 0) return
    const top = current * ROW_HEIGHT
    view.scrollTo(0, Math.min(top, Math.max(view.scrollTop, top + ROW_HEIGHT - view.clientHeight)))
  })
  // When a key is chosen, and when the list shrinks to make room for its value.
  useEffect(() => {
    if (!selected) return
    const observer = new ResizeObserver(() => reveal())
    observer.observe(list.current as HTMLElement)
    return () => observer.disconnect()
  }, [selected])

  // Not for rows that only fly past.
  const resting = useResting(shown.map(idOf).join(' '), REST_MS)
  const { data: facts } = useLive(
    db,
    async (db) =>
      new Map(await Promise.all(shown.map(async (key) => [idOf(key), await factsOf(db, key)] as const))),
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
    onSelect(keys[Math.min(Math.max(current + by, 0), keys.length - 1)])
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
        ref={list}
        className="key-list"
        role="listbox"
        aria-label="Keys"
        aria-activedescendant={shown[current - first] && `key-${current}`}
        tabIndex={0}
        onKeyDown={move}
        onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT))}
      >
        <div style={{ height: keys.length * ROW_HEIGHT, paddingTop: first * ROW_HEIGHT }}>
          {shown.map((key, offset) => {
            const index = first + offset
            const { type, expiresAt, bytes } = facts?.get(idOf(key)) ?? {}
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus
              <div
                key={index}
                id={`key-${index}`}
                className="key-row"
                style={{ height: ROW_HEIGHT }}
                role="option"
                aria-selected={index === current}
                aria-posinset={index + 1}
                aria-setsize={keys.length}
                onClick={() => onSelect(key)}
              >
                <code>{preview(key)}</code>
                <span>{type && <span className={`type ${type}`}>{type}</span>}</span>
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
