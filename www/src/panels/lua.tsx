import type { EditorView } from '@codemirror/view'
import { useEffect, useRef, useState } from 'react'
import { formatReply } from '../console/format.ts'
import { useAction } from '../ui/hooks.ts'
import { recall, remember } from '../ui/memory.ts'
import { Failure, Field, Form } from '../ui/parts.tsx'
import { splitWords } from '../words.ts'
import { useConnection, useWorkspace } from '../workspace.ts'
import { createEditor, markError } from './lua-editor.ts'

const SAMPLE = `-- Spends credits, if there are enough.
-- No other command runs in between.
local balance = tonumber(redis.call('GET', KEYS[1]) or 100)
local price = tonumber(ARGV[1])

if balance < price then
  return { 'refused', balance }
end

redis.call('SET', KEYS[1], balance - price)
return { 'paid', balance - price }
`

function wordsIn(name: string, text: string): Uint8Array[] {
  const words = splitWords(text)
  if (!words) throw new Error(`Check the quotes in ${name}.`)
  return words
}

export default function Lua() {
  const root = useWorkspace().store.db
  const db = useConnection()
  const frame = useRef<HTMLDivElement>(null)
  const runButton = useRef<HTMLButtonElement>(null)
  const editor = useRef<EditorView>(undefined)
  const [result, setResult] = useState<string>()
  const [running, killing] = [useAction(), useAction()]

  useEffect(() => {
    const view = createEditor(
      frame.current as HTMLElement,
      recall('lua') || SAMPLE,
      () => runButton.current?.click(),
      (source) => remember('lua', source),
    )
    editor.current = view
    return () => view.destroy()
  }, [])

  async function run(fields: Record<string, string>): Promise<void> {
    const view = editor.current
    if (!view || !db || running.isBusy) return
    setResult(undefined)
    markError(view)
    const [keys, args] = [wordsIn('KEYS', fields.keys), wordsIn('ARGV', fields.args)]
    try {
      setResult(formatReply(await db.evalBuffer(view.state.doc.toString(), keys.length, keys, args)))
    } catch (error) {
      const { message } = error as Error
      const line = markError(view, message)
      const cause = message.replace(/^ERR (.*?user_script:\d+: )?| script: \w+, on @user_script:\d+\.$/g, '')
      throw line ? new Error(`Line ${line}: ${cause}`) : error
    }
  }

  return (
    <>
      <div ref={frame} className="editor" />
      <div className="controls">
        <Form action={running} onSubmit={run}>
          <Field label="KEYS" name="keys" defaultValue="demo:credits" />
          <Field label="ARGV" name="args" defaultValue="30" />
          <button ref={runButton} type="submit" className="primary">
            Run script <kbd>Ctrl+Enter</kbd>
          </button>
        </Form>
        <Failure error={running.error} />
        {running.isBusy ? (
          <div className="row">
            <p className="about">Running… After 5 seconds, a script that has not written can be killed.</p>
            <button type="button" onClick={() => killing.run(() => root.script('KILL'))}>
              Kill
            </button>
            <Failure error={killing.error} />
          </div>
        ) : (
          !running.error && (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
            <output aria-label="Result" tabIndex={0}>
              {result ?? (
                <span className="about">
                  The reply appears here. Separate several keys or arguments with spaces.
                </span>
              )}
            </output>
          )
        )}
      </div>
    </>
  )
}
