import { memo, useEffect, useLayoutEffect, useRef, useState } from 'react'
import { useFeed } from '../ui/hooks.ts'
import { counted } from '../ui/numbers.ts'
import { Button } from '../ui/parts.tsx'
import { bytesOf } from '../words.ts'
import { select, useWorkspace } from '../workspace.ts'
import { Entry } from './entry.tsx'
import { EXAMPLES, type Example } from './examples.ts'
import { commandsIn, faultIn } from './lines.ts'
import { type Block, Session, type SessionState } from './session.ts'

const MAX_BLOCKS = 600
const MAX_WAITING_SHOWN = 5

const Printed = memo(({ kind, text, prompt }: Block) => (
  <pre className={kind} data-prompt={prompt}>
    {text}
  </pre>
))

export function Console() {
  const { store } = useWorkspace()
  const [blocks, feed] = useFeed<Block>(MAX_BLOCKS)
  const [{ prompt, activities, waiting }, onState] = useState<SessionState>({
    prompt: '',
    activities: [],
    waiting: [],
  })
  const [text, setText] = useState('')
  const session = useRef<Session>(undefined)
  const lastStore = useRef(store)
  const transcript = useRef<HTMLDivElement>(null)
  /** Not while the visitor has scrolled up to read. */
  const follows = useRef(true)
  const scrolledTo = useRef(0)

  useEffect(() => {
    function onReturned(lines: string[]): void {
      feed.add({ kind: 'note', text: `Not run, and back in the input: ${counted(lines.length, 'line')}.` })
      setText((typed) => [...lines, ...(typed ? [typed] : [])].join('\n'))
    }
    if (lastStore.current !== store)
      feed.add({ kind: 'note', text: `Now on ${store.url ?? 'this browser’s store'}.` })
    lastStore.current = store
    const own = new Session(store, { ...feed, onState, onReturned })
    session.current = own
    return () => own.close()
  }, [store, feed])

  // An observer calls back at its start, and when a phone's keyboard or another panel changes the size.
  useLayoutEffect(() => {
    if (blocks.length + waiting.length === 0) return
    const view = transcript.current as HTMLElement
    const observer = new ResizeObserver(() => follows.current && view.scrollTo(0, view.scrollHeight))
    observer.observe(view)
    return () => observer.disconnect()
  }, [blocks, waiting])

  function enter(lines: string[]): Promise<unknown> {
    follows.current = true
    return Promise.all(lines.map((line) => session.current?.enter(line)))
  }

  function submit(): void {
    const fault = faultIn(text)
    if (fault) feed.add({ kind: 'reply error', text: fault })
    else setText('')
    enter(fault ? [] : commandsIn(text))
  }

  async function runExample({ script, key }: Example): Promise<void> {
    await enter(script.trim().split(/\n\s*/))
    select(bytesOf(key))
  }

  const interrupt = (): void => (session.current?.isActive ? session.current.interrupt() : setText(''))

  return (
    <>
      <nav className="examples" aria-label="Examples">
        {EXAMPLES.map((example) => (
          <Button key={example.title} onPress={() => void runExample(example)}>
            {example.title}
          </Button>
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
        {blocks.map((block) => (
          <Printed key={block.id} {...block} />
        ))}
        {waiting.length > 0 && (
          <pre className="waiting">
            {`Waiting to run: ${counted(waiting.length, 'line')}\n`}
            {waiting.slice(0, MAX_WAITING_SHOWN).join('\n')}
            {waiting.length > MAX_WAITING_SHOWN && '\n…'}
          </pre>
        )}
      </div>
      {activities.length > 0 && (
        <div className="activities">
          <span role="status">{activities.join(' · ')}</span>
          <Button onPress={interrupt}>
            Stop <kbd>Ctrl+C</kbd>
          </Button>
        </div>
      )}
      <Entry {...{ prompt, text, setText }} onSubmit={submit} onInterrupt={interrupt} onClear={feed.clear} />
    </>
  )
}
