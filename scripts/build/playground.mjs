// Builds www into the package, from which `minium serve` serves it. It needs the bundles.
import { join } from 'node:path'
import { build } from 'vite'
import { root } from '../lib/system.mjs'
import { distDir, step } from './step.mjs'

const SOURCES = [
  'www/src',
  'www/index.html',
  'www/service-worker.js',
  'www/vite.config.mjs',
  'src/parts.toml',
  'package-lock.json',
]

export async function buildPlayground() {
  const outDir = join(distDir, 'playground')
  const inputs = [
    ...SOURCES.map((path) => join(root, path)),
    ...['web-portable.js', 'web-portable-chunks', 'parts', 'react.js', 'commands.json'].map((file) =>
      join(distDir, file),
    ),
  ]
  await step({ name: 'playground', inputs, outputs: [outDir] }, () =>
    build({ root: join(root, 'www'), logLevel: 'warn', build: { outDir, emptyOutDir: true } }),
  )
}
