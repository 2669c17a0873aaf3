// Where a command is typed, with its completion, its hint and the history.
import { type KeyboardEvent, type MouseEvent, useEffect, useRef } from 'react'
import { VERBATIM } from '../ui/parts.tsx'
import { complete, hintFor, withLastWord } from './hints.ts'
import { History } from './history.ts'

const MAX_INPUT_ROWS = 6

const history = new History()

interface Props {
  prompt: string
  text: string
  setText(text: string): void
  onSubmit(): void
  onInterrupt(): void
  onClear(): void
}

/** A phone's keyboard closes if the input loses the focus. */
const keepFocus = (event: MouseEvent): void => event.preventDefault()

export function Entry({ prompt, text, setText, onSubmit, onInterrupt, onClear }: Props) {
  const input = useRef<HTMLTextAreaElement>(null)
  const lines = text.split('\n')
  const line = lines.at(-1) as string
  const hint = hintFor(line)
  const setLine = (last: string): void => setText([...lines.slice(0, -1), last].join('\n'))
  const recall = (by: -1 | 1): void => setText(history.move(by, text))

  // On a phone the keyboard would cover the examples.
  useEffect(() => {
    if (matchMedia('(pointer: fine)').matches && document.activeElement === document.body)
      input.current?.focus()
  }, [])

  function submit(): void {
    if (text.trim()) history.add(text)
    onSubmit()
  }

  /** What a key does, if it is the console's to handle. */
  function effectOf({ key, shiftKey, ctrlKey, currentTarget }: KeyboardEvent<HTMLTextAreaElement>) {
    const { selectionStart: start, selectionEnd: end } = currentTarget
    if (key === 'Enter' && !shiftKey) return submit
    if (key === 'ArrowUp' && !text.slice(0, start).includes('\n')) return () => recall(-1)
    if (key === 'ArrowDown' && !text.slice(end).includes('\n')) return () => recall(1)
    if (key === 'l' && ctrlKey) return onClear
    if (key === 'Escape' || (key === 'c' && ctrlKey && start === end)) return onInterrupt
    // The focus stays even if there is nothing to complete: on Run, the next space would run half a command.
    if (key === 'Tab' && !shiftKey && text) return () => start === text.length && setLine(complete(line))
    return undefined
  }

  return (
    <>
      <div className="entry">
        <span id="prompt">{prompt}</span>
        <textarea
          ref={input}
          aria-label="Command"
          aria-describedby="hint"
          placeholder="SET greeting hello"
          enterKeyHint="send"
          {...VERBATIM}
          rows={Math.min(lines.length, MAX_INPUT_ROWS)}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={(event) => {
            const effect = !event.nativeEvent.isComposing && effectOf(event)
            if (!effect) return
            event.preventDefault()
            effect()
          }}
        />
        <button type="button" className="primary" onMouseDown={keepFocus} onClick={submit}>
          Run
        </button>
      </div>
      <div className="touch-keys">
        <button
          type="button"
          className="touch-key"
          aria-label="Earlier command"
          onMouseDown={keepFocus}
          onClick={() => recall(-1)}
        >
          ↑
        </button>
        <button
          type="button"
          className="touch-key"
          aria-label="Later command"
          onMouseDown={keepFocus}
          onClick={() => recall(1)}
        >
          ↓
        </button>
        <fieldset aria-label="Completions">
          {hint.choices.map((word) => (
            <button
              key={word}
              className="choice"
              type="button"
              onMouseDown={keepFocus}
              onClick={() => {
                setLine(withLastWord(line, `${word} `))
                input.current?.focus()
              }}
            >
              {word}
            </button>
          ))}
        </fieldset>
      </div>
      <p id="hint">
        {(hint.typed || hint.ahead) && (
          <code className={hint.typed ? undefined : 'for-keyboards'} title={`${hint.typed} ${hint.ahead}`}>
            {hint.typed} <b>{hint.ahead}</b>
          </code>
        )}
        {hint.summary ? (
          <span>{hint.summary}</span>
        ) : (
          <span>
            <span className="for-keyboards">
              Tab completes · {text ? 'Shift+Tab leaves' : '↑ ↓ history'} · Shift+Enter adds a line ·{' '}
            </span>
            HELP lists the commands
          </span>
        )}
      </p>
    </>
  )
}
