/** Uses both engines, the client, a timer, the event loop and text that is not ASCII. */
module.exports = async function exercise(full, lite, client) {
  // No server is needed to see that the entry loads and runs.
  const refusal = await client.connect('no URL').catch((error) => error)
  if (!/must be a URL/.test(refusal.message)) throw refusal
  const [db, small] = await Promise.all([full.open(), lite.open()])
  await db.set('name', 'Åda', 'EX', 60)
  await small.import(await db.export())
  const results = [await small.get('name'), await db.eval('return 6 * 7', 0), await db.blpop('none', 0.01)]
  await Promise.all([db.close(), small.close()])
  return results.map(String).join(' ')
}
