// Finds the code samples of a page, and makes each a function that Node or a browser can run.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { transformSync } from 'esbuild'
import { root } from '../../scripts/lib/system.mjs'

export function samplesOf(page) {
  const text = readFileSync(join(root, page), 'utf8')
  return [...text.matchAll(/^```([jt]sx?)\n(.*?)^```/gms)].map(({ 1: loader, 2: code, index }) => ({
    name: `${page}:${text.slice(0, index).split('\n').length}`,
    loader,
    code,
  }))
}

/** An expression with its result in a comment, as a literal, an error's code or an ERR's message. Words may follow it. */
const CLAIM =
  /^((?:await|db\.|page\.items).*?)\s+\/\/ ([[{'\d].*?|null|true|false|[A-Z]{4,}|OOM|ERR .*)(?:[,:] [a-z][a-z ]+)?$/gm

function checkOf(_, expression, claim) {
  if (!/^[A-Z]/.test(claim)) return `claims.push([${expression}, ${claim.replaceAll('ReplyError', "'$&'")}])`
  const told = claim.startsWith('ERR ') ? 'message' : "message.split(' ')[0]"
  return `claims.push([await (async () => ${expression})().catch(({ message }) => ${told}), ${JSON.stringify(claim)}])`
}

/**
 * The source of an async function. It takes `load`, which imports a module, and resolves to the JSON of what each
 * commented expression gave, paired with what its comment says.
 */
export function compile({ code, loader }, { before, after }) {
  const body = code
    .replace(/^declare module .*?^}/gms, '')
    .replace(/^import (\w+)(?:, \{(.*?)\})? from/gm, 'import { default: $1, $2 } from')
    .replace(/^import (\{.*?\}) from ('.*?')/gm, 'const $1 = await load($2)')
    .replace(CLAIM, checkOf)
  const source = `async (load) => {
    const claims = []
    ${before}
    {
      ${body}
      ${after}
    }
    return JSON.stringify(claims, (_, value) => (value instanceof Error ? value.name : value))
  }`
  return transformSync(`export default ${source}`, { loader }).code.replace(/^export default |;\s*$/g, '')
}
