import { open } from 'minium'

open()
  .then((db) => db.pfadd('visitors', 'ada'))
  .then(postMessage, (error) => postMessage(String(error)))
