import minium = require('minium')

export async function read(): Promise<string | null> {
  const db = await minium.open()
  // @ts-expect-error: the key is missing
  await db.get()
  return db.get('k')
}
