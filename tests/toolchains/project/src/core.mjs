/** Uses only the core, and leaves the store for the test to ask for more. */
export async function openCore(open) {
  window.openStore = open
  window.db = await open({ name: 'app' })
  console.log(await window.db.set('name', 'Åda'))
}
