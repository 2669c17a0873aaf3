// npm run docs: rewrites the command reference from the command table.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from './lib/system.mjs'
import { readTable } from './table/read.mjs'
import { renderReference } from './table/reference.mjs'

writeFileSync(join(root, 'docs/commands.md'), renderReference(readTable()))
