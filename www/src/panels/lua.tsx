import type { EditorView } from '@codemirror/view'
import { useEffect, useRef, useState } from 'react'
import { formatReply } from '../console/format.ts'
import { endScript, fateOfWrites } from '../scripts.ts'
import type { Store } from '../stores.ts'
import { useAction } from '../ui/hooks.ts'
import { recall, remember } from '../ui/memory.ts'
import { Button, Failure, Field, Form } from '../ui/parts.tsx'
import { useWrite } from '../ui/writes.tsx'
import { splitWords } from '../words.ts'
import { useWorkspace, withConnection } from '../workspace.ts'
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

/** Its text outlasts a reload, as the script's does. */
function KeptField({ label, name, sample }: { label: string; name: string; sample: string }) {
  return (
    <Field
      {...{ label, name }}
      defaultValue={recall(`lua-${name}`, sample)}
      onChange={({ target }) => remember(`lua-${name}`, target.value)}
    />
  )
}

export default function Lua() {
  const { store } = useWorkspace()
  const frame = useRef<HTMLDivElement>(null)
  const runButton = useRef<HTMLButtonElement>(null)
  const editor = useRef<EditorView>(undefined)
  const [result, setResult] = useState<string>()
  const [running, ending] = [useWrite('Running the script'), useAction()]
  /** The store that has the script, until it has answered. */
  const runsOn = useRef<Store>(undefined)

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
    if (!view) return
    setResult(undefined)
    markError(view)
    const [keys, args] = [wordsIn('KEYS', fields.keys), wordsIn('ARGV', fields.args)]
    const source = view.state.doc.toString()
    runsOn.current = store
    try {
      setResult(formatReply(await withConnection((db) => db.evalBuffer(source, keys.length, keys, args))))
    } catch (error) {
      const { message } = error as Error
      const line = markError(view, message)
      const cause = message.replace(/^ERR (.*?user_script:\d+: )?| script: \w+, on @user_script:\d+\.$/g, '')
      throw line ? new Error(`Line ${line}: ${cause}`) : error
    } finally {
      runsOn.current = undefined
    }
  }

  const end = () =>
    ending.run(
      () =>
        runsOn.current &&
        endScript(runsOn.current, { mayLeaveWrites: true, isAwaited: () => Boolean(runsOn.current) }),
    )

  return (
    <>
      <div ref={frame} className="editor" />
      <div className="controls">
        <Form action={running} onSubmit={run}>
          <KeptField label="KEYS" name="keys" sample="demo:credits" />
          <KeptField label="ARGV" name="args" sample="30" />
          <button ref={runButton} type="submit" className="primary">
            Run script <kbd>Ctrl+Enter</kbd>
          </button>
        </Form>
        <Failure error={running.error} />
        {running.isBusy ? (
          <div className="row">
            <p className="about">
              {ending.isBusy
                ? 'Ending it, which the store allows once it has run for some seconds…'
                : `Running… ${fateOfWrites(store)}`}
            </p>
            <Button onPress={end}>End the script</Button>
            <Failure error={ending.error} />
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
