// npm run lint: formatters, linters and the type checker.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { installNpmPackages } from './lib/install.mjs'
import { buildPackage, root, run, stage } from './lib/system.mjs'
import { WASM_TARGET } from './lib/target-dir.mjs'
import { rustEnv } from './toolchain.mjs'

installNpmPackages()
const env = await rustEnv()
const clippy = ['clippy', '--locked', '--quiet', '--all-targets']

await stage('rustfmt', () => run('cargo', ['fmt', '--check'], env))
await stage('clippy', () => run('cargo', [...clippy, '--', '-D', 'warnings'], env))
await stage('clippy for wasm32', () =>
  run('cargo', [...clippy, '--target', WASM_TARGET, '--', '-D', 'warnings'], env),
)
for (const crate of ['fuzz', 'scripts/split']) {
  const manifest = ['--manifest-path', `${crate}/Cargo.toml`]
  await stage(crate, () => {
    run('cargo', ['fmt', '--check', ...manifest], env)
    run('cargo', [...clippy, ...manifest, '--', '-D', 'warnings'], env)
  })
}
await stage('Biome', () => run('npx', ['biome', 'check', '--error-on-warnings']))
// The source imports generated files, and the playground and the benchmark import the built package.
if (!existsSync(join(root, 'pkg/dist'))) buildPackage({ MINIUM_PROFILE: 'quick', ...process.env })
const { generateSources } = await import('./build/sources.mjs')
generateSources()
await stage('Layers', () => run('node', ['scripts/layers/check.mjs']))
await stage('tsc', () => run('npx', ['tsc']))
