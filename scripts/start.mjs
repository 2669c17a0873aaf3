// npm start [-- Vite's options]: builds the package and serves the playground on loopback.
import { buildPackage, run } from './lib/system.mjs'

buildPackage()
run('npx', ['vite', 'www', ...process.argv.slice(2)])
