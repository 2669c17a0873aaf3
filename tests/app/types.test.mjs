// `npm run test:toolchains` compiles the same file with the newest TypeScript.
import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { root } from '../../scripts/lib/system.mjs'
import { projectWithTarball, typeErrorsIn } from '../support/project.mjs'

test("an app's code compiles against the tarball", () => {
  assert.equal(typeErrorsIn(projectWithTarball(), process.execPath, join(root, 'node_modules/.bin/tsc')), '')
})
