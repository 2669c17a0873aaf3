import * as minium from 'minium'

window.minium = minium
window.startWorker = () => new Worker(new URL('./worker.js', import.meta.url), { type: 'module' })
/** A call's reply, or the name of its error. */
window.outcomeOf = (call) => call.catch(({ name }) => name)
