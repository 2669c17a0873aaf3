require('./exercise.cjs')(require('minium'), require('minium/lite')).then(console.log)
