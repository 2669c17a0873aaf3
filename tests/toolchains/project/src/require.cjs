require('./exercise.cjs')(require('minium'), require('minium/lite'), require('minium/client')).then(
  console.log,
)
