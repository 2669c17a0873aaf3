// Each server writes its own encodings, so a dump is judged by what the other server makes of it.
import { isNullOrError, isShortLived, shape } from '../checks.mjs'
import { Difference } from '../link.mjs'

/** Redis's dump of the string `v`. */
const PAYLOAD = '\x00\x01v\x06\x00\x07\xe5\xa62\xecm\xb6]'
/** With no checksum: a string that is cut short, a set of `1` and `a`, an empty list, and a future version. */
const UNCHECKED = ['\x00\x25v\x06', '\x02\x02\xc0\x01\x01a\x06', '\x01\x00\x06', '\x00\x01v\x0f'].map(
  (start) => start + '\0'.repeat(9),
)

/** Each server restores the other's dump and the results must be equal. */
async function checkDump(link, args) {
  const [want, got] = await link.same(args, shape)
  if (isNullOrError(want)) return
  const restore = (dump) => ['RESTORE', 'restored', 0, dump.text, 'REPLACE']
  const replies = [await link.redis.call(...restore(got)), await link.askMinium(restore(want))]
  if (replies.some(({ text }) => text !== 'OK')) throw new Difference(args, replies[0].raw, replies[1].raw)
  await link.sameValue('restored')
  await link.same(['DEL', 'restored'])
}

export const weight = 0.5

export const commands = {
  dump: { args: (g) => [g.anyKey()], alone: true, check: checkDump },
  restore: {
    args: (g) => [
      g.anyKey(),
      g.oneOf(
        [0, g.oneOf(PAYLOAD, PAYLOAD, PAYLOAD.replace('v', 'w'), 'x', ...UNCHECKED)],
        [g.time('PX'), PAYLOAD],
        [g.time('PXAT'), PAYLOAD, 'ABSTTL'],
      ),
      g.options(
        'REPLACE',
        'REPLACE',
        () => ['IDLETIME', g.oneOf(0, -1, 'x')],
        () => ['FREQ', g.integer(-1, 256)],
      ),
    ],
    // Near the limit of 64 bits, the sum with the present time depends on the moment.
    allowed: (args) =>
      !isShortLived(args[2], 1) &&
      !(Number(args[2]) > 9e18) &&
      !args.some((arg, i) => /^idletime$/i.test(arg) && Number(args[i + 1]) > 0),
  },
}

const TRANSFER = { test: 'tests/e2e/transfer.test.mjs', reason: "it is Minium's own" }

export const coveredElsewhere = {
  minium: TRANSFER,
  ...Object.fromEntries(
    ['map', 'set', 'setup', 'read', 'write', 'read-part', 'write-part', 'drop'].map((step) => [
      `minium|shard-${step}`,
      { ...TRANSFER, test: 'tests/sharding/shard.test.mjs', through: 'addShard' },
    ]),
  ),
  'minium|edit': { test: 'tests/engine/values/undo.rs', reason: 'Redis has no such command.' },
  'minium|export': TRANSFER,
  'minium|link': { ...TRANSFER, test: 'tests/sync/support.mjs' },
  'minium|sync': { ...TRANSFER, test: 'tests/sync/support.mjs', through: 'syncWith' },
  'minium|pending': { ...TRANSFER, test: 'tests/sync/writes.test.mjs', through: 'isPending' },
  'minium|gateway': { ...TRANSFER, test: 'tests/sync/gateway.test.mjs', through: 'upstream' },
  'minium|upgrade': { ...TRANSFER, test: 'tests/app/upgrades.test.mjs' },
  'minium|token': { test: 'tests/access/tokens.test.mjs', reason: 'Redis has no such command' },
  'minium|split': { test: 'tests/administration.test.mjs', reason: 'Redis has no such command' },
  'minium|end-script': { test: 'tests/scripting.test.mjs', reason: 'Redis has no such command' },
  'minium|import-apply': { ...TRANSFER, through: 'import' },
  'minium|import-feed': { ...TRANSFER, through: 'import' },
  'minium|import-trim': { test: 'tests/app/redis-server.test.mjs', reason: TRANSFER.reason },
}
