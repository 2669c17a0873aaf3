import type { ClipboardEvent, ComponentProps, KeyboardEvent } from 'react'
import { VERBATIM } from '../../ui/parts.tsx'
import { type Typed, toTyped, tryBytes, withPasted } from './typed.ts'

const MOST_ROWS = { small: 4, large: 12 }

interface Props extends Omit<ComponentProps<'textarea'>, 'onChange'> {
  label: string
  typed: Typed
  isCode?: boolean | undefined
  /** Enter adds a line, and Ctrl+Enter is what ends the input. */
  isLarge?: boolean
  onChange(typed: Typed): void
  onEnter(box: HTMLTextAreaElement): void
  onEscape?(): void
}

/** Holds any bytes. Even for one line it is a text area, because an input strips the line breaks from a paste. */
export function TextBox({ label, typed, isCode, isLarge, onChange, onEnter, onEscape, ...area }: Props) {
  const { text, format } = typed
  const mark = format === 'crlf' ? 'CRLF' : '\\x'
  const lines = text.split('\n', MOST_ROWS.large).length

  function press(event: KeyboardEvent<HTMLTextAreaElement>): void {
    if (event.nativeEvent.isComposing || area.readOnly) return
    if (event.key === 'Escape') onEscape?.()
    if (event.key !== 'Enter' || event.shiftKey || (isLarge && !event.ctrlKey && !event.metaKey)) return
    event.preventDefault()
    if (!event.repeat) onEnter(event.currentTarget)
  }

  function paste(event: ClipboardEvent<HTMLTextAreaElement>): void {
    const pasted = event.clipboardData.getData('text/plain')
    if (isCode || area.readOnly || !pasted.includes('\r')) return
    event.preventDefault()
    const { selectionStart, selectionEnd } = event.currentTarget
    onChange(withPasted(typed, selectionStart, selectionEnd, pasted))
  }

  function toggleEscapes(): void {
    const bytes = tryBytes(typed)
    // Text with an escape that means nothing was never meant as escapes.
    onChange(bytes ? toTyped(bytes, format !== 'escaped') : { text, format: 'plain' })
  }

  return (
    <div className={`text-box ${format} ${isLarge ? 'large' : 'small'}`}>
      <textarea
        aria-label={label}
        rows={isLarge ? Math.max(lines, MOST_ROWS.small) : Math.min(lines, MOST_ROWS.small)}
        {...VERBATIM}
        {...area}
        value={text}
        onChange={(event) => onChange({ text: event.target.value, format })}
        onKeyDown={press}
        onPaste={paste}
      />
      {!isCode && (
        <button
          type="button"
          aria-label={`${mark} escapes in ${label}`}
          aria-pressed={format === 'escaped'}
          title={
            format === 'crlf'
              ? 'Line breaks are stored as CRLF. Press to see them as escapes.'
              : 'Write bytes as escapes, such as \\xff'
          }
          disabled={area.readOnly}
          // Safari would move the focus to the page, which ends an edit.
          onMouseDown={(event) => event.preventDefault()}
          onClick={toggleEscapes}
        >
          {mark}
        </button>
      )}
    </div>
  )
}
