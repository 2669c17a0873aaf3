// Connects the page to the store.
import { open } from 'minium'
import { EXAMPLES } from './examples.ts'
import { complete, hintFor } from './hints.ts'
import { History } from './history.ts'
import { Session } from './session.ts'

const STORE_NAME = 'playground'
const MAX_TRANSCRIPT_BLOCKS = 600

const element = (id: string): HTMLElement => document.getElementById(id) as HTMLElement
const input = element('command') as HTMLInputElement
const transcript = element('transcript')

function setLine(line: string): void {
  input.value = line
  showHint()
}

function showHint(): void {
  const { syntax, summary } = hintFor(input.value)
  element('hint-syntax').textContent = syntax
  element('hint-summary').textContent = summary
}

function print(className: string, text: string): HTMLElement {
  const block = Object.assign(document.createElement('pre'), { className, textContent: text })
  transcript.append(block)
  if (transcript.childElementCount > MAX_TRANSCRIPT_BLOCKS) transcript.firstElementChild?.remove()
  transcript.scrollTop = transcript.scrollHeight
  return block
}

function showProblem(error: unknown): void {
  element('problem-text').textContent = `The store is not available. ${error}`
  element('problem').hidden = false
  Object.assign(element('status'), { className: '', textContent: 'Not open' })
  input.disabled = true
}

function startConsole(session: Session): void {
  const history = new History()
  // Lines run one after another, so that each reply is printed under its command.
  let queue = Promise.resolve()

  async function run(line: string): Promise<void> {
    if (/^\s*clear\s*$/i.test(line)) return transcript.replaceChildren()
    print('command', line).dataset.prompt = session.prompt
    const { text, isError } = await session.run(line)
    print(isError ? 'reply error' : 'reply', text)
    element('prompt').textContent = session.prompt
  }

  function enter(line: string): void {
    queue = queue.then(() => run(line)).catch(showProblem)
    history.add(line)
  }

  function lineAfterKey({ key, shiftKey }: KeyboardEvent): string | undefined {
    if (key === 'ArrowUp') return history.move(-1, input.value)
    if (key === 'ArrowDown') return history.move(1, input.value)
    return key === 'Tab' && !shiftKey ? complete(input.value) : undefined
  }

  element('form').addEventListener('submit', () => {
    if (input.value.trim()) enter(input.value)
    setLine('')
  })
  input.addEventListener('input', showHint)
  input.addEventListener('keydown', (event) => {
    const line = lineAfterKey(event)
    if (line === undefined) return
    event.preventDefault()
    setLine(line)
  })
  for (const [title, lines] of Object.entries(EXAMPLES)) {
    const button = Object.assign(document.createElement('button'), { type: 'button', textContent: title })
    button.addEventListener('click', () => lines.forEach(enter))
    element('examples').append(button)
  }

  element('prompt').textContent = session.prompt
  Object.assign(element('status'), { className: 'open', textContent: 'Saved in this browser' })
  input.disabled = false
  input.focus()
  showHint()
}

element('retry').addEventListener('click', () => location.reload())
element('form').addEventListener('submit', (event) => event.preventDefault())
open({ name: STORE_NAME })
  .then((db) => startConsole(new Session(db)))
  .catch(showProblem)
