// The driver's side in the page. Ivya is Playwright's own search for elements, as a library.
import { Ivya } from 'ivya'
import { getAriaDisabled, isElementVisible } from 'ivya/utils'

const ivya = Ivya.create({ browser: navigator.userAgent.includes('Firefox') ? 'firefox' : 'webkit' })

/** The driver tries again after this error. */
class NotYet extends Error {}

function need(condition, otherwise) {
  if (!condition) throw new NotYet(otherwise)
}

const all = (selector) => ivya.querySelectorAll(ivya.parseSelector(selector), document)

/** It throws if several match. */
const find = (selector) => ivya.querySelector(ivya.parseSelector(selector), document, true)

function one(selector) {
  const element = find(selector)
  need(element, 'nothing matches')
  return element
}

function usable(selector) {
  const element = one(selector)
  need(isElementVisible(element), 'it is hidden')
  need(!getAriaDisabled(element), 'it is disabled')
  return element
}

/** Two clicks that are no further apart than this make a double click. */
const DOUBLE_CLICK_PX = 5
let lastClick = [-100, -100]

/** The element that the next click is meant for, and whether the pointer went down on another. */
let shot

// The page may change between the aim and the click. As in Playwright, it then never sees that click.
for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'dblclick'])
  addEventListener(type, stopStrayClick, { capture: true })

function stopStrayClick(event) {
  if (!shot || !event.isTrusted) return
  shot.hasMissed ??= !shot.target.contains(event.target)
  if (!shot.hasMissed) return
  event.preventDefault()
  event.stopImmediatePropagation()
}

function hasMissed() {
  const last = shot
  shot = undefined
  return last?.hasMissed === true
}

/** A point at which a click reaches the element, and does not count as the second of a double click. */
async function aim(selector) {
  const element = usable(selector)
  element.scrollIntoView({ block: 'nearest', inline: 'nearest' })
  const place = () => JSON.stringify(element.getBoundingClientRect())
  const before = place()
  await new Promise((resolve) => {
    requestAnimationFrame(resolve)
    // A window that is covered gets no frames.
    setTimeout(resolve, 50)
  })
  need(usable(selector) === element && place() === before, 'it is moving')
  const { left, right, top, bottom } = element.getBoundingClientRect()
  const middle = (from, to, most) => Math.round((Math.max(from, 0) + Math.min(to, most)) / 2)
  const [x, y] = [middle(left, right, innerWidth), middle(top, bottom, innerHeight)]
  const target = element.closest('button, a') ?? element
  const point = [0, DOUBLE_CLICK_PX + 1, -DOUBLE_CLICK_PX - 1]
    .map((offset) => [x + offset, y])
    .filter((point) => point.some((value, axis) => Math.abs(value - lastClick[axis]) > DOUBLE_CLICK_PX))
    .find((point) => target.contains(document.elementFromPoint(...point)))
  if (!point) element.scrollIntoView({ block: 'center' })
  need(point, `${document.elementFromPoint(x, y)?.cloneNode().outerHTML} covers it`)
  lastClick = point
  shot = { target }
  return point
}

/** As in Playwright, the text comes as from an input method: with real input events, and no key events. */
function fill(selector, text) {
  const element = usable(selector)
  need(!element.readOnly, 'it is read-only')
  element.focus()
  if (element.isContentEditable) getSelection().selectAllChildren(element)
  else element.select()
  document.execCommand(text === '' ? 'delete' : 'insertText', false, text)
}

function announceChange(element) {
  for (const type of ['input', 'change']) element.dispatchEvent(new Event(type, { bubbles: true }))
}

function selectOption(selector, wanted) {
  const element = usable(selector)
  const isWanted = (option) =>
    typeof wanted === 'string'
      ? [option.value, option.label].includes(wanted)
      : Object.entries(wanted).every(([name, value]) => option[name] === value)
  const option = [...element.options].find(isWanted)
  need(option, 'it has no such option')
  option.selected = true
  announceChange(element)
}

function setInputFiles(selector, files) {
  const [element, transfer] = [one(selector), new DataTransfer()]
  for (const { name, type, bytes } of files)
    transfer.items.add(new File([new Uint8Array(bytes)], name, { type }))
  element.files = transfer.files
  announceChange(element)
}

function isVisible(selector) {
  const element = find(selector)
  return element !== null && isElementVisible(element)
}

function expectState(selector, state) {
  const isThere = ['attached', 'detached'].includes(state) ? find(selector) !== null : isVisible(selector)
  need(isThere === ['attached', 'visible'].includes(state), `it is not ${state}`)
}

const tools = {
  need,
  all,
  one,
  aim,
  hasMissed,
  fill,
  selectOption,
  setInputFiles,
  isVisible,
  expectState,
  getAriaDisabled,
}

const uncaught = []
addEventListener('error', ({ message }) => uncaught.push(message))
addEventListener('unhandledrejection', ({ reason }) => uncaught.push(String(reason)))

/** Runs a function with the tools, and gives its outcome as JSON. */
globalThis.drive = async (action) => {
  const outcome = {}
  try {
    outcome.result = await action(tools)
  } catch (error) {
    outcome[error instanceof NotYet ? 'notYet' : 'failure'] = String(error?.message ?? error)
  }
  return JSON.stringify({ ...outcome, uncaught: uncaught.splice(0) })
}
