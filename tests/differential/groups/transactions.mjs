const inScenes = (args) => ({ args, onlyInScenes: true })
const none = inScenes(() => [])

export const worksOnData = false

export const commands = {
  discard: () => [],
  exec: () => [],
  multi: none,
  unwatch: () => [],
  watch: inScenes((g) => g.times(g.int(1, 6), () => g.anyKey())),
}

export const weight = 0.1

/** What can change many keys at once, or another database's. */
const sweeping = (g) =>
  g.oneOf(['FLUSHDB'], ['SWAPDB', 0, g.oneOf(0, 1)], ['SELECT', g.oneOf(0, 1)], ['PEXPIREAT', g.anyKey(), 1])

export const scenarios = {
  async transaction(scene) {
    const { g } = scene
    const [owner, other] = [await scene.actor(), await scene.actor()]
    const own = () => scene.command(({ group }) => group === 'transactions')
    const blocking = () => scene.command(({ blocks }) => blocks)
    const queued = () =>
      g.weighted(
        [85, () => scene.dataCommands(1)[0]],
        [5, own],
        [5, blocking],
        [3, () => sweeping(g)],
        [2, ['NO-SUCH-COMMAND']],
      )
    for (let round = 0; round < 4; round++) {
      await owner.say(g.times(g.int(0, 2), () => scene.command(({ name }) => name === 'watch')))
      await g
        .oneOf(owner, other, other)
        .say([...scene.dataCommands(g.int(0, 6)), ...g.maybe(() => [sweeping(g)], 0.15)])
      // A blocking command that followed an early EXEC or DISCARD would block.
      const body = g.times(g.int(0, 6), queued).filter(([name]) => !/^(exec|discard)$/i.test(name))
      await owner.say([
        ['MULTI'],
        ...body,
        g.weighted([8, ['EXEC']], [1, ['DISCARD']], [1, ['EXEC', 1]]),
        ['DISCARD'],
      ])
    }
  },
}
