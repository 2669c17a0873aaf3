// The commands that wait. A generator of any group that has `blocks` takes part in the scenario here.

const BAD_TIMEOUTS = ['-1', 'x', '', '1e30', 'nan', 'inf', ' 1', '9223372036854775807']

/** For ever, or for longer than any test. */
const timeout = (g) => (g.chance(0.95) ? g.oneOf(0, 0, 5000, '9000.5', '1e4') : g.oneOf(...BAD_TIMEOUTS))
const side = (g) => g.oneOf('LEFT', 'RIGHT')
const keys = (g, family) => g.times(g.int(1, 3), () => g.key(family))
const count = (g) => g.options(() => ['COUNT', g.integer(0, 4)])

/** A mistake must not put a short timeout where the long one was. */
const blocking = (args, timeoutAt = -1) => ({
  args,
  blocks: true,
  onlyInScenes: true,
  allowed: (words) =>
    !(Number(words.at(timeoutAt)) > -1 && Number(words.at(timeoutAt)) < 1000) || words.at(timeoutAt) === '0',
})
const pop = (family) => blocking((g) => [keys(g, family), timeout(g)])

export const commands = {
  blmove: blocking((g) => [g.key('list'), g.key('list'), side(g), side(g), timeout(g)]),
  blmpop: blocking((g) => [timeout(g), g.countedKeys(() => g.key('list')), side(g), count(g)], 1),
  blpop: pop('list'),
  brpop: pop('list'),
  brpoplpush: blocking((g) => [g.key('list'), g.key('list'), timeout(g)]),
  bzmpop: blocking(
    (g) => [timeout(g), g.countedKeys(() => g.key('zset')), g.oneOf('MIN', 'MAX'), count(g)],
    1,
  ),
  bzpopmax: pop('zset'),
  bzpopmin: pop('zset'),
  'client|unblock': {
    weight: 0.1,
    args: (g) => [g.oneOf(999_999_999, 'x', -1), g.maybe(() => g.oneOf('TIMEOUT', 'ERROR', 'BOGUS'))],
    worksOnData: false,
  },
}

const keysIn = (command) => [...new Set(command.filter((word) => /^[a-z]+:\d$/.test(word)))]

export const scenarios = {
  async blocking(scene) {
    const { g } = scene
    const writer = await scene.actor()
    const waits = g.times(g.int(1, 4), () => scene.command(({ blocks }) => blocks))
    const wanted = waits.flatMap(keysIn)
    const groups = ['generic', ...wanted.map((key) => key.split(':')[0].replace('zset', 'sorted-set'))]
    // Moved aside, so that the commands block, and so that RENAME can bring the values back.
    const emptied = wanted.filter((key) => !key.startsWith('stream') && g.chance(0.85))
    await writer.say(
      emptied.map((key) => g.oneOf(['DEL', key], ['RENAME', key, `old ${key}`], ['MOVE', key, 1])),
    )
    const waiters = []
    for (const command of waits) {
      waiters.push(await scene.actor())
      await waiters.at(-1).begin(command)
    }
    // Redis wakes the keys of a swapped database in the order of its hash table.
    const distinct = new Set(wanted).size
    const orderCanShow = distinct > 1 && distinct < wanted.length
    const waking = () =>
      g.weighted(
        [12, () => scene.dataCommands(1, groups)[0]],
        [2, () => ((key) => ['RENAME', `old ${key}`, key])(g.oneOf('', ...emptied))],
        [orderCanShow ? 0 : 1, ['SWAPDB', 0, 1]],
      )
    const writes = g.times(g.int(1, 15), waking)
    await writer.say(g.chance(0.3) ? [['MULTI'], ...writes, ['EXEC']] : writes)
    await writer.say(
      waiters.map(({ id }) => ['CLIENT', 'UNBLOCK', id, g.maybe(() => g.oneOf('TIMEOUT', 'ERROR'))]),
    )
    for (const waiter of waiters) await waiter.say()
  },
}
