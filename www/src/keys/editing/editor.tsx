import type { FocusEvent } from 'react'
import { Button } from '../../ui/parts.tsx'
import { preview } from '../../words.ts'
import type { Draft } from './drafts.ts'
import { TextBox } from './text-box.tsx'
import { MAX_EDITED_BYTES, MAX_INLINE_BYTES } from './typed.ts'
import { type Source, useSaving, useSettling, useText } from './use-text.ts'
import { Expandable, Viewer, Whole } from './viewer.tsx'

interface Props extends Source {
  /** It has buttons. A small editor saves on Enter or when it is left, and reverts on Escape. */
  isLarge?: boolean
}

function TextEditor({ isLarge = false, ...source }: Props) {
  const { label, value, save, isCode } = source
  const { draft, typed, change, revert } = useText(source)
  const store = useSaving()
  const isSaving = draft?.state === 'saving'
  const { settling, settle } = useSettling(value)

  async function saveDraft(over: Partial<Draft> = {}): Promise<void> {
    if (draft && (await store({ ...draft, ...over }))) settle(draft.typed)
  }

  function leave({ currentTarget, relatedTarget }: FocusEvent): void {
    // When the whole window loses the focus, its active element stays.
    const isStillHere = currentTarget.contains(relatedTarget ?? document.activeElement)
    if (!isLarge && !isStillHere && draft?.state === 'typing') saveDraft()
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only hears the focus leave its controls
    <div className={draft ? 'value-editor unsaved' : 'value-editor'} onBlur={leave}>
      <TextBox
        {...{ label, isCode, isLarge }}
        typed={settling ?? typed}
        readOnly={isSaving || settling !== undefined}
        onChange={change}
        onEnter={() => saveDraft()}
        onEscape={isLarge ? undefined : revert}
      />
      {(isLarge || (draft && draft.state !== 'typing' && !isSaving)) && (
        <div className="row">
          <p className="about">
            {draft?.state === 'outdated' ? (
              <>
                Not saved. The store now has <code>{preview(value, 80)}</code>
              </>
            ) : (
              draft && (isSaving ? 'Saving…' : 'Not saved yet.')
            )}
          </p>
          <button type="button" disabled={!draft || isSaving} onClick={revert}>
            Revert
          </button>
          {draft?.state === 'outdated' ? (
            <Button className="danger" onPress={() => saveDraft({ save })}>
              Save anyway
            </Button>
          ) : (
            <button
              type="button"
              className="primary"
              disabled={!draft || isSaving}
              onClick={() => saveDraft()}
            >
              Save
            </button>
          )}
        </div>
      )}
    </div>
  )
}

/** A value with room of its own. */
export function LargeEditor(source: Source) {
  if (source.value.length > MAX_EDITED_BYTES) return <Viewer label={source.label} value={source.value} />
  return <TextEditor {...source} isLarge />
}

/** A value in a row. */
export function CellEditor(source: Source) {
  const { label, value, save } = source
  if (!save) return <Whole {...{ label, value }} />
  if (value.length <= MAX_INLINE_BYTES) return <TextEditor {...source} />
  return (
    <Expandable {...{ label, value }}>
      <LargeEditor {...source} />
    </Expandable>
  )
}
