import { open } from 'minium'
import { open as openLite } from 'minium/lite'

window.openStore = open
window.openLiteStore = openLite
