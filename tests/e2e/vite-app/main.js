import { open } from 'minium'

window.openStore = open
