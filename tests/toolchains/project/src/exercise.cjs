/** Uses both engines, a timer, the event loop and text that is not ASCII. */
module.exports = async function exercise(full, lite) {
  const [db, small] = await Promise.all([full.open(), lite.open()])
  await db.set('name', 'Åda', 'EX', 60)
  await small.import(await db.export())
  const results = [await small.get('name'), await db.eval('return 6 * 7', 0), await db.blpop('none', 0.01)]
  await Promise.all([db.close(), small.close()])
  return results.map(String).join(' ')
}
