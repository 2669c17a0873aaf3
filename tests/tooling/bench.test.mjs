import assert from 'node:assert/strict'
import { test } from 'node:test'
import { medianRates } from '../../bench/rounds.mjs'
import { root } from '../../scripts/lib/system.mjs'
import { outputIn } from '../support/project.mjs'

test('a rate is the median of the rounds after the first', async () => {
  const rates = { a: [1000, 3, 1, 20], b: [0, 7, 9, 8] }
  const measurers = { a: async () => rates.a.shift(), b: async () => rates.b.shift() }
  assert.deepEqual(await medianRates(measurers, 3), { a: 3, b: 8 })
})

test('the benchmark gets a rate from every contender', () => {
  const options = ['--no-build', '--rounds', '1', '--ms', '5']
  const output = outputIn(root, process.execPath, 'bench/main.mjs', '^HGET, hash of 10$', ...options)
  assert.match(output, /^\| HGET, hash of 10 \|( [\d.,]+[KM]? \|){19}( [\d.,]+× \|){6}$/m)
})

test('the benchmark gives the size of a download', () => {
  const output = outputIn(root, process.execPath, 'bench/main.mjs', '^Download, minium/client$', '--no-build')
  assert.match(output, /^\| Download, minium\/client \|( \d+ \|){3}$/m)
})

test('a mock that lacks a command gets an empty cell', () => {
  const options = ['--no-build', '--rounds', '1', '--ms', '5', '--only', '^Minium$|ioredis-mock']
  const output = outputIn(root, process.execPath, 'bench/main.mjs', '^BITFIELD, bitmap of 10$', ...options)
  assert.match(output, /^\| BITFIELD, bitmap of 10 \| [\d.,]+[KM]? \|( {2}\|){7}$/m)
})
