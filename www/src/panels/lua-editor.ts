import { autocompletion, type CompletionContext, closeBrackets } from '@codemirror/autocomplete'
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands'
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  StreamLanguage,
  syntaxHighlighting,
} from '@codemirror/language'
import { lua } from '@codemirror/legacy-modes/mode/lua'
import { setDiagnostics } from '@codemirror/lint'
import { EditorView, keymap, lineNumbers } from '@codemirror/view'
import { tags } from '@lezer/highlight'
import { commands } from '../console/table.ts'

const COLOURS = HighlightStyle.define([
  { tag: tags.keyword, color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--green)' },
  { tag: tags.number, color: 'var(--violet)' },
  { tag: tags.comment, color: 'var(--muted)' },
  { tag: tags.standard(tags.variableName), color: 'var(--blue)' },
])

const CALLABLE = commands
  .filter(({ name, flags }) => !name.includes(' ') && !flags.includes('noscript'))
  .map(({ name, summary }) => ({ label: name, info: summary }))

const LIBRARY =
  'redis.call redis.pcall redis.error_reply redis.status_reply redis.sha1hex cjson.encode cjson.decode KEYS ARGV tonumber tostring'
    .split(' ')
    .map((label) => ({ label }))

function completions(context: CompletionContext) {
  const isCommand = context.matchBefore(/redis\.p?call\(\s*['"]\w*/)
  const word = context.matchBefore(isCommand ? /\w*/ : /\b(?:(?:redis|cjson)\.\w*|KEY|ARG|ton\w*|tos\w*)/)
  return word && { from: word.from, options: isCommand ? CALLABLE : LIBRARY }
}

/** Tab is left to the browser, so that a keyboard can leave the editor. */
export function createEditor(
  parent: HTMLElement,
  doc: string,
  onRun: () => void,
  onEdit: (doc: string) => void,
) {
  const run = (): boolean => {
    onRun()
    return true
  }
  return new EditorView({
    parent,
    doc,
    extensions: [
      keymap.of([{ key: 'Mod-Enter', run }, ...defaultKeymap, ...historyKeymap]),
      lineNumbers(),
      history(),
      indentOnInput(),
      bracketMatching(),
      closeBrackets(),
      autocompletion({ override: [completions], icons: false }),
      StreamLanguage.define(lua),
      syntaxHighlighting(COLOURS),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ 'aria-label': 'Lua script', tabindex: '0' }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onEdit(state.doc.toString())),
    ],
  })
}

/** Marks the line that an error names, and gives its number. With no error it clears the mark. */
export function markError(editor: EditorView, message = ''): number | undefined {
  const { doc } = editor.state
  const named = /user_script:(\d+)/.exec(message)
  const line = named && doc.line(Math.min(Math.max(Number(named[1]), 1), doc.lines))
  const marks = line ? [{ from: line.from, to: line.to, severity: 'error' as const, message }] : []
  editor.dispatch(
    setDiagnostics(editor.state, marks),
    line ? { effects: EditorView.scrollIntoView(line.from) } : {},
  )
  return line?.number
}
