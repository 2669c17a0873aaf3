import { type KeyboardEvent, useEffect, useLayoutEffect, useRef, useState } from 'react'
import { useFeed } from '../ui/hooks.ts'
import { VERBATIM } from '../ui/parts.tsx'
import { bytesOf, splitLines } from '../words.ts'
import { setDatabase as onDatabase, select as onShowKey, useWorkspace } from '../workspace.ts'
import { EXAMPLES, type Example } from './examples.ts'
import { complete, hintFor } from './hints.ts'
import { History } from './history.ts'
import { type Block, Session, type SessionState } from './session.ts'

const MAX_BLOCKS = 600
const MAX_INPUT_ROWS = 6

const history = new History()

export function Console() {
  const { db } = useWorkspace().store
  const [blocks, feed] = useFeed<Block>(MAX_BLOCKS)
  const [{ prompt, activities }, onState] = useState<SessionState>({ prompt: '', activities: [] })
  const [text, setText] = useState('')
  const session = useRef<Session>(undefined)
  const input = useRef<HTMLTextAreaElement>(null)
  const transcript = useRef<HTMLDivElement>(null)
  /** Not while the visitor has scrolled up to read. */
  const follows = useRef(true)
  const scrolledTo = useRef(0)

  useEffect(() => {
    const own = new Session(db, { ...feed, onState, onDatabase })
    session.current = own
    return () => own.close()
  }, [db, feed])

  // On a phone the keyboard would cover the examples.
  useEffect(() => {
    if (matchMedia('(pointer: fine)').matches && document.activeElement === document.body)
      input.current?.focus()
  }, [])

  // An observer calls back at its start, and when a phone's keyboard or another panel changes the size.
  useLayoutEffect(() => {
    if (blocks.length === 0) return
    const view = transcript.current as HTMLElement
    const observer = new ResizeObserver(() => follows.current && view.scrollTo(0, view.scrollHeight))
    observer.observe(view)
    return () => observer.disconnect()
  }, [blocks])

  function enter(lines: string[]): Promise<unknown> {
    follows.current = true
    return Promise.all(lines.map((line) => session.current?.enter(line)))
  }

  function submit(): void {
    if (text.trim()) history.add(text)
    enter(splitLines(text))
    setText('')
  }

  async function runExample({ script, key }: Example): Promise<void> {
    await enter(script.trim().split(/\n\s*/))
    onShowKey(bytesOf(key))
  }

  /** What a key does, if it is the console's to handle. */
  function effectOf({ key, shiftKey, ctrlKey, currentTarget }: KeyboardEvent<HTMLTextAreaElement>) {
    const { selectionStart: start, selectionEnd: end } = currentTarget
    if (key === 'Enter' && !shiftKey) return submit
    if (key === 'ArrowUp' && !text.slice(0, start).includes('\n'))
      return () => setText(history.move(-1, text))
    if (key === 'ArrowDown' && !text.slice(end).includes('\n')) return () => setText(history.move(1, text))
    if (key === 'l' && ctrlKey) return feed.clear
    if (key === 'Escape' || (key === 'c' && ctrlKey && start === end))
      return () => (activities.length > 0 ? session.current?.interrupt() : setText(''))
    const completed = key === 'Tab' && !shiftKey && start === text.length && complete(line)
    return completed ? () => setText(text.slice(0, -line.length) + completed) : undefined
  }

  const lines = text.split('\n')
  const line = lines.at(-1) as string
  const hint = hintFor(line)

  return (
    <>
      <nav className="examples" aria-label="Examples">
        {EXAMPLES.map((example) => (
          <button key={example.title} type="button" onClick={() => runExample(example)}>
            {example.title}
          </button>
        ))}
      </nav>
      <div
        ref={transcript}
        className="transcript"
        role="log"
        aria-label="Replies"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
        tabIndex={0}
        onScroll={({ currentTarget: it }) => {
          const isAtEnd = it.scrollHeight - it.scrollTop - it.clientHeight < 40
          if (isAtEnd || it.scrollTop < scrolledTo.current) follows.current = isAtEnd
          scrolledTo.current = it.scrollTop
        }}
      >
        {blocks.length === 0 && (
          <div className="welcome">
            <h2>Type a Redis command</h2>
            <p>
              Or pick an example above. Reload the page, or open it in a second tab, and your data is there.
            </p>
          </div>
        )}
        {blocks.map(({ id, kind, text, prompt }) => (
          <pre key={id} className={kind} data-prompt={prompt}>
            {text}
          </pre>
        ))}
      </div>
      {activities.length > 0 && (
        <div className="activities">
          <span role="status">{activities.join(' · ')}</span>
          <button type="button" onClick={() => session.current?.interrupt()}>
            Stop <kbd>Ctrl+C</kbd>
          </button>
        </div>
      )}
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
        <button type="button" className="primary" onClick={submit}>
          Run
        </button>
      </div>
      <p id="hint">
        {(hint.typed || hint.ahead) && (
          <code title={`${hint.typed} ${hint.ahead}`}>
            {hint.typed} <b>{hint.ahead}</b>
          </code>
        )}
        <span>{hint.summary}</span>
      </p>
    </>
  )
}
