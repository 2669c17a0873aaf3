// Turns a difference into a short reproducer.
import { CLIENT_PROTOCOLS } from './script.mjs'

const SHRINK_BUDGET_MS = 10_000
const MAX_SHOWN_CHARACTERS = 400

/** Differences with one signature are probably one fault. */
export function signature({ args, want, got }) {
  const outline = (raw) => (raw.startsWith('-') ? raw.replace(/'.*'/s, '') : raw[0])
  const isEncoding = args[0].toUpperCase() === 'OBJECT'
  return [args[0].toUpperCase(), ...[want, got].map(isEncoding ? String : outline)].join(' ')
}

/** Leaves out ever smaller runs of steps for as long as the same kind of difference remains. */
export async function shrink(arena, script, found) {
  const deadline = Date.now() + SHRINK_BUDGET_MS
  const failedAt = script.indexOf(found.step)
  let steps = failedAt < 0 ? script : script.slice(0, failedAt + 1)
  let difference = found
  for (let size = steps.length; size >= 1; size = Math.floor(size / 2)) {
    for (let end = steps.length; end > 0 && Date.now() < deadline; end -= size) {
      const fewer = [...steps.slice(0, Math.max(end - size, 0)), ...steps.slice(end)]
      const again = await arena.play(fewer)
      if (again && signature(again) === signature(found)) [steps, difference] = [fewer, again]
    }
  }
  return { steps, difference }
}

const ESCAPES = { '\r': '\\r', '\n': '\\n', '"': '\\"', '\\': '\\\\' }

/** As redis-cli reads it, unless it is too long to show. */
function quote(text) {
  if (/^[\w:.+\-([\]*]{1,400}$/.test(text)) return text
  const hex = (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`
  const shown = text
    .slice(0, MAX_SHOWN_CHARACTERS)
    .replace(/[^ -~]|["\\]/g, (byte) => ESCAPES[byte] ?? hex(byte))
  return text.length > MAX_SHOWN_CHARACTERS ? `"${shown}"…(${text.length} bytes)` : `"${shown}"`
}

export function describe(rerun, { steps, difference }) {
  const { args, want, got, reopenedFrom, replicated, output, lines = [] } = difference
  const [wantLabel, gotLabel] = reopenedFrom || replicated ? ['before', 'after '] : ['Redis ', 'Minium']
  const command = (words) => words.map(quote).join(' ')
  return [
    `Difference${reopenedFrom ? ` after reopening from the ${reopenedFrom}` : ''}. To see it again: ${rerun}`,
    ...(replicated ? [`  after replicating ${replicated}`] : []),
    ...steps.map(
      ({ client, args }) => `  client ${client} (RESP${CLIENT_PROTOCOLS[client]})> ${command(args)}`,
    ),
    ...lines.map(({ actor, args }) => `    ${actor}> ${command(args)}`),
    `  in reply to ${command(args)}`,
    `    ${wantLabel} ${quote(want)}`,
    `    ${gotLabel} ${quote(got)}`,
    ...(output ? [`  Minium printed: ${output}`] : []),
  ].join('\n')
}
