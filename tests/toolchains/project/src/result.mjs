import * as full from 'minium'
import * as client from 'minium/client'
import * as lite from 'minium/lite'
import exercise from './exercise.cjs'

export const result = () => exercise(full, lite, client)
