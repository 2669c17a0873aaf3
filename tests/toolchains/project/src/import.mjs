import { result } from './result.mjs'

result().then(console.log)
