import { open } from '../node_modules/minium/pkg/dist/web.js'
import { openCore } from './core.mjs'

openCore(open)
