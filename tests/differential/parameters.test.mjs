// CONFIG GET and SET of every parameter that Redis lists.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { Link } from './link.mjs'

/** Their defaults are Minium's own, or describe the server. */
const OWN_DEFAULTS = ['appendfsync', 'auto-aof-rewrite-min-size', 'dir', 'maxmemory', 'port']
/** Setting them would have Redis listen elsewhere, write files, change its process, or turn the test away. */
const LEFT_ALONE = /^(port|bind|tls-port|appendonly|requirepass|maxmemory|maxclients|oom-score-adj)$/
/** Minium reads them only at its start, and takes a URL as a node's address. */
const OWN_RULES = /^(tls-cert-file|tls-key-file|cluster-announce-ip)$/
const SAFEGUARDS = `bind-source-addr cluster-link-sendbuf-limit maxmemory-clients
  replica-ignore-maxmemory slave-ignore-maxmemory tls-auth-clients-user tls-ca-cert-dir tls-ca-cert-file tls-ciphers
  tls-ciphersuites tls-client-cert-file tls-client-key-file tls-client-key-file-pass tls-cluster tls-dh-params-file
  tls-key-file-pass tls-protocols tls-replication`.split(/\s+/)

const NUMBERS = ['-1', '0', '1', '2', '101', '300', '512', '65537', '2147483648', '-2147483649', '2mb', '1.5']
const WORDS = ['x y', 'YES', 'no', 'a.b', 'a_b', 'a,b', 'x'.repeat(256), '10%', '101%', '0%']
const SPECIAL = {
  'cluster-slot-stats-enabled': ['NET cpu', 'mem', 'no cpu'],
  'latency-tracking-info-percentiles': ['50.0 99.90 1e1 0.123456789', '50  1', '100'],
  'locale-collate': ['C', 'POSIX'],
  'oom-score-adj-values': ['1 2 3000', '1 2 x', '5 300 900'],
  'proc-title-template': ['{title} {port}', '{x}', '{', '{{ a'],
  'shutdown-on-sigint': ['save nosave', 'force NOW', 'default now'],
  'tls-auth-clients-user': ['CN'],
}

function valuesFor(name, standard) {
  // Redis asks the system about a locale, and a short timeout could end the connection.
  if (name === 'locale-collate') return ['x y', ...SPECIAL[name]]
  if (name === 'timeout') return ['x', '-1', '2147483648', '300']
  // Redis reads an empty size as 0, which would lift a limit in silence.
  return [...(/^-?\d+$/.test(standard) ? NUMBERS : ['']), ...WORDS, ...(SPECIAL[name] ?? [])]
}

async function parametersOf(client) {
  const { items } = await client.call('CONFIG', 'GET', '*')
  return new Map(items.flatMap(({ text }, i) => (i % 2 ? [] : [[text, items[i + 1].text]])))
}

test('every parameter has the default, the checks and the spelling that it has in Redis', async (t) => {
  const servers = { redis: await startRedis(), minium: await startMinium() }
  for (const server of Object.values(servers)) t.after(server.kill)
  const [link] = await Link.openAll(servers, [2])
  t.after(() => link.close())
  const [wanted, known] = [await parametersOf(link.redis), await parametersOf(link.minium)]
  assert.equal(wanted.size, 218)
  const differing = [...wanted.keys()].filter((name) => known.get(name) !== wanted.get(name))
  assert.deepEqual(differing.sort(), OWN_DEFAULTS)

  const [differences, refused] = [[], new Set()]
  for (const [name, standard] of wanted) {
    if (LEFT_ALONE.test(name) || OWN_RULES.test(name)) continue
    for (const value of valuesFor(name, standard)) {
      const got = await link.minium.call('CONFIG', 'SET', name, value)
      if (/Minium cannot honour it/.test(got.text)) {
        refused.add(name)
        continue
      }
      const want = await link.redis.call('CONFIG', 'SET', name, value)
      const [wantNow, gotNow] = await link.both(['CONFIG', 'GET', name])
      if (want.raw !== got.raw) differences.push([name, value, want.text, got.text])
      else if (want.text === 'OK' && wantNow.raw !== gotNow.raw)
        differences.push([name, value, wantNow.raw, gotNow.raw])
      await link.same(['CONFIG', 'SET', name, standard])
    }
  }
  assert.equal(differences.join('\n'), '')
  assert.deepEqual([...refused].sort(), SAFEGUARDS)
})
