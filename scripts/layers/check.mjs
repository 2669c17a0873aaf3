// Fails unless imports point down, in the crate and in pkg/src. It is a stage of `npm run lint`.
import { join } from 'node:path'
import { root } from '../lib/system.mjs'
import { findUpwardImports } from './rust.mjs'
import { readSources } from './sources.mjs'
import { findFolderCycles } from './typescript.mjs'

const project = process.argv[2] ?? root
const faults = [
  ...findUpwardImports(readSources(join(project, 'src'), '.rs')),
  ...findFolderCycles(readSources(join(project, 'pkg/src'), '.ts')),
]
for (const fault of faults) console.error(fault)
process.exitCode = faults.length > 0 ? 1 : 0
