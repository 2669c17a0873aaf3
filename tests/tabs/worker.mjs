// Joins a store from whichever kind of worker runs it, and runs the command that it is sent.
import { open } from '/pkg/dist/web.js'

let opened

async function run({ data: { name, words }, ports: [answer] }) {
  opened ??= open({ name })
  const db = await opened
  answer.postMessage({ reply: await db.call(...words), leads: db.isLeader })
}

self.onmessage = run
self.onconnect = ({ ports: [port] }) => {
  port.onmessage = run
}
