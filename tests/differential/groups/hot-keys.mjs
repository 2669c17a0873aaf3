const MEASURES = { test: 'tests/hot-keys.test.mjs', reason: 'What it starts and reports is a measurement.' }

export const coveredElsewhere = Object.fromEntries(
  ['', '|get', '|help', '|reset', '|start', '|stop'].map((subcommand) => [`hotkeys${subcommand}`, MEASURES]),
)
