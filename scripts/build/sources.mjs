// Generates pkg/src/generated and the command catalog. It needs no Rust.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from '../lib/system.mjs'
import { renderMethods, renderRoutings } from '../table/methods.mjs'
import { readParts, renderParts } from '../table/parts.mjs'
import { readTable } from '../table/read.mjs'
import { renderCatalog } from '../table/reference.mjs'
import { renderTypes } from '../table/types.mjs'
import { distDir, write } from './step.mjs'

/** Long enough for a UUID. */
const LONGEST_SHORT_TEXT = 40

/**
 * A decoder per length, which gives undefined unless the bytes are ASCII. String.fromCharCode is twice as fast with
 * its arguments written out as with apply.
 */
function renderAsciiDecoders() {
  const decoders = Array.from({ length: LONGEST_SHORT_TEXT + 1 }, (_, length) => {
    const names = [...'acdefghjklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'.slice(0, length)]
    // The last comes first, so that its check of the bounds serves for all.
    // The rest are in order, so that each decoder repeats the one before it, which gzip can use.
    const order = names.map((_, at) => (at + length - 1) % length)
    const reads = order.map((index, at) => `${names[at]} = b[i + ${index}]!`)
    const codes = [...names.slice(1), ...names.slice(0, 1)]
    const result = `(${['0', ...names].join(' | ')}) < 0x80 ? String.fromCharCode(${codes.join(', ')}) : undefined`
    return `  (b, i) => { ${length > 0 ? `const ${reads.join(', ')}; ` : ''}return ${result} },\n`
  })
  return `export const ASCII_DECODERS: ((bytes: Uint8Array, start: number) => string | undefined)[] = [\n${decoders.join('')}]\n`
}

export function generateSources() {
  const table = readTable()
  const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const generated = join(root, 'pkg/src/generated')
  write(join(generated, 'commands.ts'), renderTypes(table))
  write(join(generated, 'table.ts'), renderMethods(table))
  write(join(generated, 'routing.ts'), renderRoutings(table))
  write(join(generated, 'parts.ts'), renderParts(readParts()))
  write(join(generated, 'ascii.ts'), renderAsciiDecoders())
  write(join(generated, 'version.ts'), `export const VERSION = '${version}'\n`)
  write(join(distDir, 'commands.json'), renderCatalog(table))
}
